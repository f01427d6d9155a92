package agent

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"testing"

	"relay/caller/api"
	"relay/internal/redact"
	"relay/internal/wire"
)

// heardTurn is a report, with what it passed on to the caller.
type heardTurn struct {
	*report
	notes   []string
	drafted strings.Builder
	refused bool
}

func readEvents(a adapter, pieces iter.Seq[[]byte]) *heardTurn {
	heard := &heardTurn{}
	heard.report = &report{
		maxAnswer: 100, onThread: func(string) {}, onRefused: func() { heard.refused = true },
		progress: func(line string) { heard.notes = append(heard.notes, line) }, drafts: redact.NewWriter(&heard.drafted, nil),
	}
	reader := a.newReader()
	events, log := eventsOf(reader, heard.report), logOf(reader, heard.report)
	var all []byte
	for piece := range pieces {
		_, _ = events.Write(piece)
		all = append(all, piece...)
	}
	events.endLine()
	_, _ = log.Write(all)
	log.endLine()
	heard.endDraft()
	return heard
}

// fuzzEvents checks that no stream panics a reader, depends on how it is split, or gives a usage that cannot be sent.
func fuzzEvents(f *testing.F, a adapter, seeds ...string) {
	for i, seed := range append(seeds, "null\n{}\r\n[", `x{"type":7}`) {
		f.Add([]byte(seed), uint8(i))
	}
	f.Fuzz(func(t *testing.T, stdout []byte, step uint8) {
		whole, split := readEvents(a, bytes.Lines(stdout)), readEvents(a, slices.Chunk(stdout, int(step)+1))
		if !bytes.Equal(whole.answer, split.answer) || whole.thread != split.thread || whole.failure != split.failure ||
			whole.finished != split.finished || whole.lost != split.lost || whole.drafted.String() != split.drafted.String() {
			t.Errorf("by lines %+v, in pieces %+v", whole.report, split.report)
		}
		if usage := (&Executor{adapter: a}).usageOfTurn(whole.usage, api.Usage{}); usage != nil && (bytes.Contains(wire.Marshal(usage), []byte(":-")) || usage.CostUSD > maxCostUSD) {
			t.Errorf("the usage is %+v", usage)
		}
	})
}

func TestAHugeToolResultDoesNotCostTheAnswer(t *testing.T) {
	stdout := `{"type":"tool_result","output":"` + strings.Repeat("x", 9<<20) + `"}` + "\n" + `{"type":"message","role":"assistant","content":"fine"}`
	if said := readEvents(gemini{}, slices.Chunk([]byte(stdout), 64<<10)); said.lost != 0 || string(said.answer) != "fine" {
		t.Errorf("got %+v", said.report)
	}
}
