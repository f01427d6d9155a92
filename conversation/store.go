// Package conversation keeps bounded transcripts, and lets the turns of each
// run one after another. A [Claim] is one turn's place in line:
//
//	store := conversation.New(conversation.Config{})
//	first := store.Start("ann")
//	first.Record(conversation.Turn{User: "What is 2+2?", Assistant: "4"})
//	first.Release()
//
//	next, err := store.Continue(first.ID(), "ann")
//	if err != nil {
//		return err // ErrNotFound or ErrForbidden
//	}
//	defer next.Release()
//	<-next.Ready() // earlier turns have ended
//	prompt := next.History().Prompt([]byte("And doubled?"))
//
// A claim that is released with nothing recorded leaves the transcript as it was.
package conversation

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"relay/internal/wire"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Errors of Store.Continue.
var (
	ErrNotFound  = errors.New("no such conversation")
	ErrForbidden = errors.New("the conversation belongs to another caller")
)

// Config bounds a Store. Zero values are the defaults.
type Config struct {
	// MaxConversations is how many are kept (1000).
	MaxConversations int
	// MaxHistoryBytes is how much each remembers (256 KiB).
	MaxHistoryBytes int
	// TTL is how long one is kept after its last use (an hour).
	TTL time.Duration
	// Node, if set, marks IDs as in conv_NODE.RANDOM.
	Node string
	// OnDrop, if set, hears of each that expires or is evicted. It must not call the store.
	OnDrop func(id string)
}

type conversation struct {
	id, owner string
	history   History
	lastUsed  time.Time
	// line holds the current turn's claim, then those that wait.
	line []*Claim
}

// Store is safe for concurrent use.
type Store struct {
	config Config

	mu sync.Mutex
	// A conversation with a claim on it moves from idle to active, out of
	// reach of expiry and eviction.
	idle   *simplelru.LRU[string, *conversation]
	active map[string]*conversation
}

// New returns an empty store.
func New(config Config) *Store {
	config.MaxConversations = cmp.Or(config.MaxConversations, 1000)
	config.MaxHistoryBytes = cmp.Or(config.MaxHistoryBytes, 256<<10)
	config.TTL = cmp.Or(config.TTL, time.Hour)
	idle, _ := simplelru.NewLRU[string, *conversation](math.MaxInt, nil) // trim does the evicting
	return &Store{config: config, idle: idle, active: map[string]*conversation{}}
}

// Start claims the first turn of a new conversation, which exists only once
// that turn is recorded.
func (s *Store) Start(owner string) *Claim {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.claim(&conversation{id: wire.NewID("conv_", s.config.Node), owner: owner})
}

// Continue claims the next turn of a conversation. One with no owner is open to
// whoever has its ID.
func (s *Store) Continue(id, owner string) (*Claim, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trim()
	c, found := s.active[id]
	if !found {
		c, found = s.idle.Peek(id)
	}
	switch {
	case !found:
		return nil, ErrNotFound
	case c.owner != owner && c.owner != "":
		return nil, ErrForbidden
	}
	s.idle.Remove(id)
	s.active[id] = c
	return s.claim(c), nil
}

// Len returns how many conversations there are.
func (s *Store) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.idle.Len() + len(s.active)
}

// Sweep frees expired conversations, which otherwise go when the store is next used.
func (s *Store) Sweep() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trim()
}

func (s *Store) claim(c *conversation) *Claim {
	claim := &Claim{store: s, conversation: c, ready: make(chan struct{})}
	if c.line = append(c.line, claim); len(c.line) == 1 {
		close(claim.ready)
	}
	return claim
}

func (s *Store) trim() {
	for {
		_, oldest, found := s.idle.GetOldest()
		// The newest always stays: its caller has only just been given its ID.
		crowded := s.idle.Len() > 1 && s.idle.Len()+len(s.active) > s.config.MaxConversations
		if !found || !crowded && max(time.Since(oldest.lastUsed), time.Since(oldest.lastUsed.Round(0))) < s.config.TTL {
			return
		}
		s.idle.RemoveOldest()
		if s.config.OnDrop != nil {
			s.config.OnDrop(oldest.id)
		}
	}
}

// Claim is a place in a conversation's line of turns. It must be released.
type Claim struct {
	store        *Store
	conversation *conversation
	ready        chan struct{}
}

// ID returns the conversation's ID.
func (c *Claim) ID() string { return c.conversation.id }

// Ready is closed once every earlier claim has been released.
func (c *Claim) Ready() <-chan struct{} { return c.ready }

// History returns what the conversation remembers now.
func (c *Claim) History() History {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	return c.conversation.history
}

// SetHistory replaces what the conversation remembers.
func (c *Claim) SetHistory(history History) {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	c.conversation.history = history
}

// Record adds the turn that this claim was for.
func (c *Claim) Record(turn Turn) {
	s := c.store
	s.mu.Lock()
	defer s.mu.Unlock()
	c.conversation.history = c.conversation.history.With(turn, s.config.MaxHistoryBytes)
	s.active[c.ID()] = c.conversation
}

// Release lets the next turn go. Further calls do nothing.
func (c *Claim) Release() {
	s, conversation := c.store, c.conversation
	s.mu.Lock()
	defer s.mu.Unlock()
	place := slices.Index(conversation.line, c)
	if place < 0 {
		return
	}
	conversation.line = slices.Delete(conversation.line, place, place+1)
	if len(conversation.line) > 0 {
		if place == 0 {
			close(conversation.line[0].ready)
		}
	} else if s.active[c.ID()] != nil {
		delete(s.active, c.ID())
		conversation.lastUsed = time.Now()
		s.idle.Add(c.ID(), conversation)
		s.trim()
	}
}
