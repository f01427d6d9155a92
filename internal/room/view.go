package room

import "cmp"

const (
	// shownAtOnce bounds the questions and contract changes on the owner's page.
	shownAtOnce     = 50
	maxLogEvents    = 1000
	maxLogPageBytes = 4 << 20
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
		if e.Type != typeRead && e.Type != typeRenew {
			log.Events, size = append(log.Events, e.Message), size+len(e.Body)
		}
	}
	log.More = log.Cursor < last
	return log, nil
}

// view is what the room's page draws, less the log and the contract.
func view(c *call) (any, error) {
	c.mu.Lock()
	open, last, version := c.open(Everyone), c.last, len(c.contracts)
	c.mu.Unlock()
	overview := c.overview()
	var err error
	overview.Questions, err = c.loadAll(open[:min(len(open), shownAtOnce)])
	return struct {
		Overview
		Stick   stickView `json:"stick"`
		Last    int       `json:"last"`
		Version int       `json:"version"`
	}{overview, c.stickView(), last, version}, err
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
