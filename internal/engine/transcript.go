package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"relay/caller/api"
	"relay/internal/wire"
)

// pageBytes is the text after which a page of turns ends.
const pageBytes = 256 << 10

// Conversations returns a page of the caller's own conversations, newest first.
func (s Session) Conversations(page wire.Page) (list wire.ConversationList, err error) {
	var from int64
	began, fromID, _ := strings.Cut(page.Cursor, "-")
	if page.Cursor != "" {
		if from, err = strconv.ParseInt(began, 10, 64); err != nil {
			return list, errBadCursor()
		}
	}
	// order is negative if c is listed before the conversation that began then.
	order := func(c *openConversation, began int64, id string) int {
		return cmp.Or(cmp.Compare(began, c.Created.UnixNano()), cmp.Compare(id, c.ID))
	}
	e := s.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	var own []*openConversation
	for _, c := range e.conversations.all {
		if s.owns(c.CallerID) && e.isShown(c) && (page.Cursor == "" || order(c, from, fromID) >= 0) {
			own = append(own, c)
		}
	}
	slices.SortFunc(own, func(a, b *openConversation) int { return order(a, b.Created.UnixNano(), b.ID) })
	for _, c := range own {
		if len(list.Conversations) == page.Limit {
			list.Next = cursorAt(&c.savedConversation)
			break
		}
		list.Conversations = append(list.Conversations, c.summary())
	}
	return list, s.caller.Revoked()
}

func cursorAt(c *savedConversation) string { return fmt.Sprintf("%d-%s", c.Created.UnixNano(), c.ID) }

// Transcript returns one of the caller's conversations, with a page of its turns.
func (s Session) Transcript(id string, page wire.Page) (reply wire.TranscriptPage, err error) {
	from, err := strconv.Atoi(cmp.Or(page.Cursor, "0"))
	if err != nil {
		return reply, errBadCursor()
	}
	c, err := s.copyConversation(id)
	if err != nil {
		return reply, err
	}
	reply.Transcript = api.Transcript{
		ConversationID: id, Title: c.Title, CreatedAt: c.summary.CreatedAt, UpdatedAt: c.summary.UpdatedAt, HistoryTruncated: c.Truncated,
		Commit: c.Commit, Ref: c.Ref,
	}
	size := 0
	for number := max(from, c.First); number < c.Next+len(c.underWay); number++ {
		if len(reply.Turns) == page.Limit || size >= pageBytes {
			reply.Next = strconv.Itoa(number)
			break
		}
		// One that cannot be read is damaged, or has just made room for a newer one.
		turn, err := c.turn(number, s.engine)
		if err != nil {
			reply.HistoryTruncated = true
			continue
		}
		turn.Input, turn.Result = strings.ToValidUTF8(turn.Input, "\ufffd"), strings.ToValidUTF8(turn.Result, "\ufffd")
		if reply.Turns, size = append(reply.Turns, turn), size+len(turn.Input)+len(turn.Result); turn.Params != nil {
			size += len(*turn.Params)
		}
	}
	return reply, nil
}

func errBadCursor() error {
	return api.InvalidRequest.Errorf("the cursor is not one of this route's").WithHint("send the next_cursor of the page before, or leave it out")
}

// conversationCopy can be read without the engine's lock.
type conversationCopy struct {
	savedConversation
	summary  api.Conversation
	turns    []savedTurn
	underWay []*run
}

func (s Session) copyConversation(id string) (*conversationCopy, error) {
	e := s.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	c := e.conversations.all[id]
	if err := s.caller.Revoked(); err != nil {
		return nil, err
	} else if c == nil || !e.isShown(c) {
		return nil, errNoConversation()
	} else if !s.mayAccess(c.CallerID) {
		return nil, api.ConversationForbidden.Errorf("the conversation belongs to another caller")
	}
	return &conversationCopy{c.savedConversation, c.summary(), c.turns, c.underWay()}, nil
}

func (c *conversationCopy) turn(number int, e *Engine) (_ api.Turn, err error) {
	var saved savedTurn
	switch {
	case number >= c.Next:
		r := c.underWay[number-c.Next]
		status := r.summary().Status
		if status == api.StatusSucceeded { // since the copy, which lacks its answer
			status = api.StatusRunning
		}
		return api.Turn{RunID: r.record.ID, Status: status, Input: string(e.inputOf(r)), Params: shownParams(r.snapshot().Params)}, nil
	case e.journal == nil:
		saved = c.turns[number-c.First]
	default:
		saved, err = e.journal.loadTurn(c.ID, number)
	}
	return api.Turn{RunID: saved.RunID, Status: api.StatusSucceeded, Input: saved.User, Params: shownParams(saved.Params), Result: saved.Assistant, FinishedAt: shown(saved.At)}, err
}

func shownParams(values []byte) *json.RawMessage {
	if len(values) == 0 {
		return nil
	}
	return new(json.RawMessage(values))
}

// isShown includes a conversation whose first turn is under way.
func (e *Engine) isShown(c *openConversation) bool {
	return !c.forgotten && (c.Next > 0 || len(c.underWay()) > 0) && !e.expireConversation(c)
}

// underWay leaves out the runs that only fork the conversation.
func (c *openConversation) underWay() (runs []*run) {
	for _, r := range c.line {
		if r.published && r.turn.target == c {
			runs = append(runs, r)
		}
	}
	return runs
}

func (c *openConversation) summary() api.Conversation {
	underWay, updated := c.underWay(), c.LastUsed
	for _, r := range underWay {
		if r.record.Created.After(updated) {
			updated = r.record.Created
		}
	}
	return api.Conversation{
		ConversationID: c.ID, Title: c.Title, Turns: c.Next - c.First + len(underWay), Running: len(underWay) > 0,
		CreatedAt: shown(c.Created), UpdatedAt: shown(updated),
	}
}
