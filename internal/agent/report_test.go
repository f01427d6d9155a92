package agent

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"testing"
)

func readEvents(a adapter, pieces iter.Seq[[]byte]) *report {
	said := &report{maxAnswer: 100, onThread: func(string) {}, progress: func(string) {}}
	events := &eventWriter{adapter: a, report: said}
	for piece := range pieces {
		_, _ = events.Write(piece)
	}
	events.endLine()
	return said
}

func FuzzEvents(f *testing.F) {
	f.Add([]byte(`{"type":"item.completed","item":{"type":"agent_message","text":"a"}}`+"\n"+`{"type":"result","result":"b","status":"success"}`), uint8(4))
	f.Add([]byte(`{"type":"text","sessionID":"s","part":{"text":"c"}}`+"\r\nnull\n"+`{"type":"error"}`), uint8(0))
	f.Fuzz(func(t *testing.T, stdout []byte, step uint8) {
		for name, a := range adapters {
			whole, split := readEvents(a, bytes.Lines(stdout)), readEvents(a, slices.Chunk(stdout, int(step)+1))
			if !bytes.Equal(whole.answer, split.answer) || whole.thread != split.thread || whole.failure != split.failure || whole.finished != split.finished {
				t.Errorf("%s: by lines %+v, in pieces %+v", name, whole, split)
			}
		}
	})
}

func TestAHugeToolResultDoesNotCostTheAnswer(t *testing.T) {
	stdout := `{"type":"tool_result","output":"` + strings.Repeat("x", 9<<20) + `"}` + "\n" + `{"type":"message","role":"assistant","content":"fine"}`
	if said := readEvents(gemini{}, slices.Chunk([]byte(stdout), 64<<10)); said.lostLine || string(said.answer) != "fine" {
		t.Errorf("got %+v", said)
	}
}
