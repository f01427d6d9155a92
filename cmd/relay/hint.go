package main

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/text"
)

// withTargetInHint makes the commands in a failure's hint reach the same relay,
// as the same caller. The relay that wrote the hint cannot know those flags.
func withTargetInHint(chosen command, err error) error {
	calling, calls := chosen.(interface{ repeated() []string })
	failure, failed := errors.AsType[*api.Error](err)
	if !calls || !failed {
		return err
	}
	var flags string
	for _, word := range slices.DeleteFunc(calling.repeated(), func(word string) bool { return word == "--json" }) {
		flags += " " + text.ShellWord(word)
	}
	if strings.Contains(failure.Hint, flags) || strings.Contains(failure.Hint, "--target") {
		return err
	}
	mended := *failure
	commands := regexp.MustCompile(`\brelay (?:result|cancel|forget|runs|conversations|list)\b(?: (?:ID\b|run_\w+|conv_\w+))?`)
	mended.Hint = commands.ReplaceAllStringFunc(failure.Hint, func(command string) string { return command + flags })
	return errors.Join(&mended, err)
}
