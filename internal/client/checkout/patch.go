package checkout

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"relay/caller/api"
)

// Patch is everything that a conversation had changed at the end of one turn.
type Patch struct {
	Content []byte
	// Applied says that Apply once put it into this checkout.
	Applied bool
}

// section is the part of a patch that is about one file.
type section struct {
	content []byte
	// from and to differ in a rename or a copy.
	from, to string
	created  bool
	// before is as much as the patch says of the file that it started from.
	before entry
}

var (
	sectionStart = lazyRegexp(`(?m)^diff --git `)
	headerEnd    = lazyRegexp(`(?m)^(--- |@@ |GIT binary patch)`)
	indexLine    = lazyRegexp(`(?m)^index ([0-9a-f]{40,64})\.\.[0-9a-f]+(?: (\d+))?$`)
	modeLine     = lazyRegexp(`(?m)^(old|new|new file|deleted file) mode (\d+)$`)
)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// sections splits a patch. The names come from git, so they are the ones that git would use.
func (s *scratch) sections(ctx context.Context, patch []byte) ([]section, error) {
	if len(patch) == 0 {
		return nil, nil
	}
	to, err := s.list(ctx, patch, "apply", "--numstat", "-z", "--whitespace=nowarn")
	if err != nil {
		return nil, api.InvalidResponse.Errorf("the patch cannot be read: %v", err)
	}
	from, err := s.list(ctx, patch, "apply", "--numstat", "-z", "--whitespace=nowarn", "--reverse")
	slices.Reverse(from)
	starts := append(sectionStart().FindAllIndex(patch, -1), []int{len(patch)})
	if err != nil || len(from) != len(to) || len(starts)-1 != len(to) {
		return nil, api.InvalidResponse.Errorf("the patch is not one that git diff writes")
	}
	name := func(numstat string) string { return strings.SplitN(numstat, "\t", 3)[2] }
	all := make([]section, len(to))
	for i := range all {
		all[i] = section{content: patch[starts[i][0]:starts[i+1][0]], from: name(from[i]), to: name(to[i])}
		if err := cmp.Or(checkName(all[i].from), checkName(all[i].to), all[i].readHeader()); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s *section) readHeader() error {
	header := s.content
	if end := headerEnd().FindIndex(header); end != nil {
		header = header[:end[0]]
	}
	if index := indexLine().FindSubmatch(header); index != nil {
		s.before = entry{mode: string(index[2]), blob: string(index[1])}
	}
	submodule := s.before.mode == modeSubmodule
	for _, line := range modeLine().FindAllSubmatch(header, -1) {
		submodule = submodule || bytes.Equal(line[2], []byte(modeSubmodule))
		switch string(line[1]) {
		case "new file":
			s.created = true
		case "old", "deleted file":
			s.before.mode = string(line[2])
		}
	}
	if submodule {
		return refusal(s.to, "is a submodule")
	}
	return nil
}
