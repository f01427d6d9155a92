package conversation

import (
	"slices"

	"relay/internal/text"
)

const (
	opening        = "This continues a conversation. Earlier turns come first; answer the last User message."
	userLabel      = "\n\nUser: "
	assistantLabel = "\n\nAssistant: "
	cutMark        = "\n[...]\n"

	// Labels count toward the limit, or empty turns could pile up for ever.
	turnOverhead = len(userLabel) + len(assistantLabel)
)

// Turn is one request and its answer.
type Turn struct {
	User, Assistant string
	// Thread, if set, tells whatever answered where its own record of the conversation is.
	Thread string
}

func (t Turn) size() int { return turnOverhead + len(t.User) + len(t.Assistant) }

// History is what a conversation remembers.
type History struct {
	Turns []Turn
	// Truncated says that earlier text was left out.
	Truncated bool
}

// Prompt returns input, preceded by the earlier turns if there are any.
func (h History) Prompt(input []byte) []byte {
	if len(h.Turns) == 0 {
		return input
	}
	prompt := make([]byte, 0, len(opening)+h.size()+len(userLabel)+len(input))
	prompt = append(prompt, opening...)
	for _, turn := range h.Turns {
		prompt = append(append(prompt, userLabel...), turn.User...)
		prompt = append(append(prompt, assistantLabel...), turn.Assistant...)
	}
	return append(append(prompt, userLabel...), input...)
}

// Thread returns that of the last turn.
func (h History) Thread() string {
	if len(h.Turns) == 0 {
		return ""
	}
	return h.Turns[len(h.Turns)-1].Thread
}

// WithoutThread returns the history with only its transcript to go on from.
func (h History) WithoutThread() History {
	if h.Thread() != "" {
		h.Turns = slices.Clone(h.Turns)
		h.Turns[len(h.Turns)-1].Thread = ""
	}
	return h
}

func (h History) size() int {
	size := 0
	for _, turn := range h.Turns {
		size += turn.size()
	}
	return size
}

// With returns the history after one more turn, within limit bytes. The oldest
// turns go whole; a turn that is too large by itself loses its middle.
func (h History) With(turn Turn, limit int) History {
	if turn.size() > limit {
		room := max(0, limit-turnOverhead)
		user := shorten(turn.User, max(room/2, room-len(turn.Assistant)))
		turn.User, turn.Assistant = user, shorten(turn.Assistant, room-len(user))
		h.Turns, h.Truncated = []Turn{turn}, true
		return h
	}
	for size := h.size() + turn.size(); size > limit; h.Turns = h.Turns[1:] {
		size -= h.Turns[0].size()
		h.Truncated = true
	}
	// A fresh array lets dropped text be freed, and leaves earlier copies as they were.
	h.Turns = slices.Concat(h.WithoutThread().Turns, []Turn{turn})
	return h
}

// shorten keeps both ends, where the instruction and the conclusion usually are.
func shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	if limit < len(cutMark) {
		return ""
	}
	head := text.Head(s, (limit-len(cutMark))/2)
	return head + cutMark + text.Tail(s, limit-len(cutMark)-len(head))
}
