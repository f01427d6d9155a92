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

// programs notes a caveat if there are hooks or plugins to list.
func (l *caveatList) programs(names []string, message, fix string) {
	if l.name(names, true, message, fix); len(names) > 0 {
		(*l)[len(*l)-1].runsPrograms = true
	}
}
