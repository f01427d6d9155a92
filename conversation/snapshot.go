package conversation

import "time"

// Snapshot is a conversation in a form that can be saved.
type Snapshot struct {
	ID, Owner string
	History   History
	LastUsed  time.Time
}

// Snapshot returns the conversation as it would be with these turns recorded,
// so that it can be saved first. It is nil if that leaves no turn.
func (c *Claim) Snapshot(turns ...Turn) *Snapshot {
	history := c.History()
	for _, turn := range turns {
		history = history.With(turn, c.store.config.MaxHistoryBytes)
	}
	if len(history.Turns) == 0 {
		return nil
	}
	return &Snapshot{ID: c.ID(), Owner: c.conversation.owner, History: history, LastUsed: time.Now()}
}

// Restore adds a saved conversation, under this store's limits. Restore the
// least recently used first.
func (s *Store) Restore(saved Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	history := saved.History
	if last := len(history.Turns) - 1; last >= 0 {
		history.Turns = history.Turns[:last]
		history = history.With(saved.History.Turns[last], s.config.MaxHistoryBytes)
	}
	s.idle.Add(saved.ID, &conversation{id: saved.ID, owner: saved.Owner, history: history, lastUsed: saved.LastUsed})
	s.trim()
}
