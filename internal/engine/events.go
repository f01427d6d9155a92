package engine

import (
	"unicode/utf8"

	"relay/caller/api"
	"relay/internal/text"
)

const (
	maxEventBytes    = 32 << 10
	maxProgressLine  = 2 << 10
	maxProgressBytes = 1 << 20
	maxDraftBytes    = 1 << 20
	// entrySize is what an entry counts for in budgets.
	entrySize = 40
)

// entry is an event, less its text.
type entry struct {
	// Kind is "output", "progress", "draft", or the status that the run took.
	Kind string `json:"k"`
	// Start and End bound its text in Output or Notes. For a status, Start is
	// the position in the queue.
	Start int `json:"s,omitzero"`
	End   int `json:"e,omitzero"`
}

// eventLog is every event of a run but the last. Watchers keep only a number,
// so a slow one costs nothing.
type eventLog struct {
	Output  []byte  `json:"-"`
	Notes   []byte  `json:"notes,omitempty"`
	Entries []entry `json:"entries"`

	// seen counts the entries that a watcher may have. Later ones can still
	// merge, which keeps the log short and replay exact.
	seen int
	// published is how much of Output has entries.
	published               int
	progressSize, draftSize int
}

func (l *eventLog) unseenLast(kind string) *entry {
	if last := len(l.Entries) - 1; last >= l.seen && l.Entries[last].Kind == kind {
		return &l.Entries[last]
	}
	return nil
}

func (l *eventLog) addStatus(status string, position int) {
	if last := l.unseenLast(status); last != nil {
		last.Start = position
	} else {
		l.Entries = append(l.Entries, entry{Kind: status, Start: position})
	}
}

// publish gives entries to Output up to end.
func (l *eventLog) publish(end int) {
	for l.published < end {
		last := l.unseenLast(api.EventOutput)
		if last == nil || last.End-last.Start > maxEventBytes-utf8.UTFMax {
			l.Entries = append(l.Entries, entry{Kind: api.EventOutput, Start: l.published})
			last = &l.Entries[len(l.Entries)-1]
		}
		last.End = last.Start + len(text.Head(l.Output[last.Start:end], maxEventBytes))
		l.published = last.End
	}
}

func (l *eventLog) addProgress(line string) {
	if l.progressSize > maxProgressBytes {
		return
	}
	line = text.Head(line, maxProgressLine)
	if l.progressSize += len(line) + entrySize; l.progressSize > maxProgressBytes {
		line = "(further progress is left out)"
	}
	l.Entries = append(l.Entries, entry{Kind: api.EventProgress, Start: len(l.Notes), End: len(l.Notes) + len(line)})
	l.Notes = append(l.Notes, line...)
}

// addDraft has a budget of its own, so that a wordy agent cannot crowd out its progress.
func (l *eventLog) addDraft(words []byte) {
	for len(words) > 0 && l.draftSize <= maxDraftBytes {
		piece, last := text.Head(words, maxEventBytes), l.unseenLast(api.EventDraft)
		if last == nil || last.End-last.Start+len(piece) > maxEventBytes {
			l.Entries = append(l.Entries, entry{Kind: api.EventDraft, Start: len(l.Notes)})
			last, l.draftSize = &l.Entries[len(l.Entries)-1], l.draftSize+entrySize
		}
		l.Notes, words = append(l.Notes, piece...), words[len(piece):]
		if last.End, l.draftSize = len(l.Notes), l.draftSize+len(piece); l.draftSize > maxDraftBytes {
			l.addProgress("(further drafts are left out)")
		}
	}
}

// after returns a bounded batch of the events that follow event number id.
func (l *eventLog) after(id int) (events []api.Event) {
	for size := 0; id < len(l.Entries) && size < maxEventBytes; id++ {
		e := l.Entries[id]
		event := api.Event{Type: e.Kind, ID: id + 1}
		switch {
		case e.Kind == api.EventProgress || e.Kind == api.EventDraft:
			event.Text = string(l.Notes[e.Start:e.End])
		case e.Kind != api.EventOutput:
			event.Type, event.Status, event.Position = api.EventStatus, e.Kind, e.Start
		case utf8.Valid(l.Output[e.Start:e.End]):
			event.Text = string(l.Output[e.Start:e.End])
		default:
			event.Base64 = l.Output[e.Start:e.End]
		}
		events = append(events, event)
		size += len(event.Text) + len(event.Base64) + entrySize
		l.seen = max(l.seen, event.ID)
	}
	return events
}

func (l *eventLog) size() int { return len(l.Output) + len(l.Notes) + len(l.Entries)*entrySize }
