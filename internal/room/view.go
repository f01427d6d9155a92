package room

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"relay/internal/text"
)

const (
	// shownAtOnce bounds the questions and contract changes on the owner's page.
	shownAtOnce     = 50
	maxLogEvents    = 1000
	maxLogPageBytes = 4 << 20
	maxExcerpts     = 200
	excerptBytes    = 2 << 10
)

func showLog(c *call) (any, error) {
	var log struct {
		Events []Message `json:"events"`
		More   bool      `json:"more,omitzero"`
		Cursor int       `json:"cursor"`
	}
	last := locked(c.room, func() int { return c.last })
	log.Cursor = max(0, *cmp.Or(c.Since, new(0)))
	for size := 0; log.Cursor < last && len(log.Events) < maxLogEvents && size < maxLogPageBytes; log.Cursor++ {
		e, err := c.load(log.Cursor + 1)
		if err != nil {
			return nil, err
		}
		if !e.isBookkeeping() {
			log.Events, size = append(log.Events, e.Message), size+len(e.Body)
		}
	}
	log.More = log.Cursor < last
	return log, nil
}

// excerpt is a message, of which a long text has only its start.
type excerpt struct {
	Message
	// Size is that of the whole text, if it has been cut.
	Size int `json:"size,omitzero"`
}

// showRecent returns the last messages after Since, and before the one with the ID, if that is given.
func showRecent(c *call) (any, error) {
	var recent struct {
		Events []excerpt `json:"events"`
		// More says that there are earlier ones.
		More bool `json:"more,omitzero"`
	}
	id, floor := locked(c.room, func() int { return c.last }), max(0, *cmp.Or(c.Since, new(0)))
	if c.ID > 0 {
		id = min(id, c.ID-1)
	}
	for ; id > floor && len(recent.Events) < maxExcerpts; id-- {
		e, err := c.load(id)
		if err != nil {
			return nil, err
		} else if e.isBookkeeping() {
			continue
		}
		shown := excerpt{Message: e.Message}
		if len(e.Body) > excerptBytes {
			shown.Body, shown.Size = strings.Clone(text.Head(e.Body, excerptBytes)), len(e.Body)
		}
		recent.Events = append(recent.Events, shown)
	}
	slices.Reverse(recent.Events)
	recent.More = id > floor
	return recent, nil
}

func showMessage(c *call) (any, error) {
	e, err := c.load(c.ID)
	return e.Message, err
}

func (e event) isBookkeeping() bool { return e.Type == typeRead || e.Type == typeRenew }

// view is what the room's page draws, less the log and the contract.
func view(c *call) (any, error) {
	c.mu.Lock()
	open, last, version := c.open(Everyone), c.last, len(c.contracts)
	c.mu.Unlock()
	overview := c.overview()
	first, err := c.load(1)
	if err != nil {
		return nil, err
	}
	notes, notesErr := c.openNotes()
	overview.Questions, err = c.loadAll(open[:min(len(open), shownAtOnce)])
	return struct {
		Overview
		Stick   stickView `json:"stick"`
		Last    int       `json:"last"`
		Version int       `json:"version"`
		Notes   []Message `json:"notes"`
		// CreatedAt tells a room from an earlier one of its name.
		CreatedAt time.Time `json:"created_at"`
	}{overview, c.stickView(), last, version, notes, first.Time}, cmp.Or(err, notesErr)
}

func showChanges(c *call) (any, error) {
	current, err := c.contract()
	if err != nil {
		return nil, err
	}
	changes, err := c.loadAll(locked(c.room, func() []int { return c.contracts[max(0, current.Version-shownAtOnce):current.Version] }))
	return struct {
		contract
		Changes []Message `json:"changes"`
	}{current, changes}, err
}
