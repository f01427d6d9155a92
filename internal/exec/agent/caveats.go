package agent

import (
	"slices"
	"strings"
)

// caveatList gathers the caveats of one review.
type caveatList []Caveat

func (l *caveatList) note(applies, writes bool, message, fix string) {
	if applies {
		*l = append(*l, Caveat{Message: message, Fix: fix, Writes: writes})
	}
}

// name notes a caveat if there are names to list. A workspace chooses them, and they reach a terminal.
func (l *caveatList) name(names []string, writes bool, message, fix string) {
	list := strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
	l.note(len(names) > 0, writes, message+": "+oneLine(list, maxCause), fix)
}
