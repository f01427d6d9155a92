package engine

import (
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"relay/internal/files"
)

// minHistoryBudget is the least that a caller's conversations may hold in memory, in all.
const minHistoryBudget = 96 << 20

// savedConversation is all of a conversation but its turns. Its JSON is part of the state folder's format.
type savedConversation struct {
	// Params are those of the last turn that succeeded.
	Params jsontext.Value `json:"params,omitzero"`

	ID       string `json:"id"`
	CallerID string `json:"owner"`
	Share    string `json:"share"`
	Title    string `json:"title"`
	// Name is what the caller calls it, if anything.
	Name string `json:"name,omitzero"`
	// Family is the ID of the conversation that it was first forked from, or its own.
	Family string `json:"family"`
	// Thread tells an agent where its own record is.
	Thread string `json:"thread,omitzero"`
	// Saved is the executor's own.
	Saved string `json:"saved,omitzero"`
	// Commit and Ref are where its checkout began, if it has one.
	Commit string `json:"commit,omitzero"`
	Ref    string `json:"ref,omitzero"`
	// The turns that are kept are numbered from First up to Next, and hold Size bytes.
	First     int       `json:"first"`
	Next      int       `json:"next"`
	Size      int       `json:"size"`
	Truncated bool      `json:"truncated,omitzero"`
	Created   time.Time `json:"created"`
	LastUsed  time.Time `json:"last_used"`
}

// openConversation is a conversation that the engine has. It can be
// continued once its first turn is recorded. The engine's lock guards it.
type openConversation struct {
	savedConversation
	// turns is empty if they are in the state folder.
	turns []savedTurn
	// line holds the run whose turn it is, then those that wait.
	line      []*run
	forgotten bool
}

// conversations bounds those of an engine. Idle ones are spare.
type conversations struct {
	retention[*openConversation]
	all   map[string]*openConversation
	named map[conversationName]*openConversation
	// latest has, by caller ID, the conversation that the latest request was in.
	latest map[string]*openConversation
	// bytes counts only the turns that are in memory.
	count, bytes budget
	families     map[string]int
}

func newConversations(config Config) conversations {
	return conversations{
		all: map[string]*openConversation{}, latest: map[string]*openConversation{}, families: map[string]int{},
		named: map[conversationName]*openConversation{},
		count: budget{Shares: sharesOf(config.MaxConversations), single: true},
		bytes: budget{Shares: sharesOf(max(minHistoryBudget, int64(config.MaxConversations)*int64(config.MaxHistoryBytes)/3))},
	}
}

func (s *conversations) add(c *openConversation) {
	s.all[c.ID] = c
	s.families[c.Family]++
	if c.Name != "" {
		s.named[c.key()] = c
	}
}

// weigh adds a conversation to the budgets or, with -1, takes it out.
func (s *conversations) weigh(c *openConversation, sign int64) {
	if c.Next > 0 {
		s.count.Add(c.Share, sign)
	}
	if len(c.turns) > 0 {
		s.bytes.Add(c.Share, sign*int64(c.Size))
	}
}

func (e *Engine) findConversation(id string) *openConversation {
	if c := e.conversations.all[id]; c != nil && c.Next > 0 && !c.forgotten && !e.expireConversation(c) {
		return c
	}
	return nil
}

// expireConversation drops a conversation if its time is up, and reports whether it did.
func (e *Engine) expireConversation(c *openConversation) bool {
	expired := len(c.line) == 0 && age(c.LastUsed) >= e.config().ConversationTTL
	if expired {
		e.dropConversation(c)
	}
	return expired
}

// updateConversation records what a turn has saved. A turn is never refused for room: idle conversations go.
func (e *Engine) updateConversation(c *openConversation, saved savedConversation, turns []savedTurn) {
	s := &e.conversations
	if c.Next == 0 {
		s.makeRoom(c.Share, e.dropConversation, &s.count)
	}
	s.weigh(c, -1)
	if c.savedConversation = saved; e.journal == nil {
		s.makeRoom(c.Share, e.dropConversation, &s.bytes)
		c.turns = turns
	}
	s.weigh(c, 1)
}

// dropConversation removes an idle conversation.
func (e *Engine) dropConversation(c *openConversation) {
	s := &e.conversations
	delete(s.all, c.ID)
	if s.named[c.key()] == c {
		delete(s.named, c.key())
	}
	if s.latest[c.CallerID] == c {
		e.noteLatest(c.CallerID, nil)
	}
	s.weigh(c, -1)
	s.withdraw(c.Share, c)
	e.journal.dropConversation(&c.savedConversation)
	if keeper, keeps := e.config().Executor.(Keeper); keeps {
		e.removing.Go(func() { keeper.Forget(c.ID) })
	}
	if s.families[c.Family]--; s.families[c.Family] == 0 {
		delete(s.families, c.Family)
		if home := e.homeOf(c); home != "" {
			e.removing.Go(func() { files.RemoveAll(home) })
		}
	}
}

func (e *Engine) homeOf(c *openConversation) string {
	if e.config().Homes == "" {
		return ""
	}
	return filepath.Join(e.config().Homes, c.Family)
}
