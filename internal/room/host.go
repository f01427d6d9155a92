package room

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/redact"
	"relay/internal/store"
)

const (
	namesBucket = "rooms"
	maxRooms    = 256
)

// Config is what rooms need of their relay.
type Config struct {
	Store *store.DB
	// Engines returns the capabilities that can hold a role just now.
	Engines func() map[string]*engine.Engine
	// Invite replaces a role's key and returns its link. Revoke ends it, if there is one.
	Invite func(room, role string) (link string, err error)
	Revoke func(room, role string) error
	// ActiveKeys returns the names of the keys that work.
	ActiveKeys func() map[string]bool
	// Secrets are masked in what members say.
	Secrets []string
	Log     *slog.Logger
}

// Host holds a relay's rooms.
type Host struct {
	Config
	life    context.Context
	end     context.CancelCauseFunc
	opened  time.Time
	working sync.WaitGroup
	// managing keeps the owner's changes, which also touch keys, apart.
	managing sync.Mutex

	mu    sync.Mutex
	rooms map[string]*room
}

// Open replays every room's log. The host must be closed.
func Open(config Config) (*Host, error) {
	h := &Host{Config: config, opened: time.Now(), rooms: map[string]*room{}}
	h.life, h.end = context.WithCancelCause(context.Background())
	names, err := h.Store.Keys(namesBucket)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		r := h.newRoom(name)
		if h.rooms[name] = r; !r.replay() {
			h.Log.Warn("a room's log is damaged, so the room is closed; relay room log shows what is left", "room", name, "event", r.last+1)
			r.closed, r.damaged = true, true
			r.gone = r.errDamaged()
		}
	}
	for _, r := range h.rooms {
		r.mu.Lock()
		r.followUp()
		r.mu.Unlock()
	}
	return h, nil
}

// Close ends every wait, and returns once nothing more will be written.
func (h *Host) Close() {
	h.end(api.ShuttingDown.Errorf("the relay is shutting down"))
	for _, r := range h.all() {
		r.mu.Lock() // whoever holds it may not have seen the end
		r.watchOffer()
		r.mu.Unlock()
	}
	h.working.Wait()
}

func (h *Host) all() []*room {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.SortedFunc(maps.Values(h.rooms), func(a, b *room) int { return cmp.Compare(a.name, b.name) })
}

func (h *Host) room(name string) *room {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.rooms[name]
}

func errNoRoom(name string) error {
	return api.NotFound.Errorf("there is no room named %.80q", name).WithHint("its owner's relay room list shows them")
}

type action func(*call) (any, error)

var memberActions = map[string]action{
	"join": join, "who": who, "post": post, "ask": ask, "reply": reply, "done": done,
	"wait": wait, "inbox": inbox, "ack": ack,
	"contract": showContract, "contract-set": setContract,
	"note-add": addNote, "note-list": listNotes, "note-resolve": resolveNote,
	"stick": showStick, "stick-take": takeStick, "stick-release": releaseStick, "stick-takeover": takeOverStick,
}

// Act does a member's action. A blocking one also ends with ctx.
func (h *Host) Act(ctx context.Context, room, role, name string, request Request) (any, error) {
	c, do, err := h.prepare(ctx, room, memberActions, name, request)
	if err == nil && c.damaged {
		err = c.errDamaged()
	} else if err == nil {
		c.me, err = c.findLive(role)
	}
	if err != nil {
		return nil, err
	}
	defer c.attend()()
	return do(c)
}

func (h *Host) prepare(ctx context.Context, room string, actions map[string]action, name string, request Request) (*call, action, error) {
	do, r := actions[name], h.room(room)
	if do == nil {
		return nil, nil, api.NotFound.Errorf("there is no such action").WithHint("use one of: %s", strings.Join(slices.Sorted(maps.Keys(actions)), ", "))
	} else if r == nil {
		return nil, nil, errNoRoom(room)
	}
	err := h.clean(&request)
	until := time.Now().Add(seconds(min(max(request.WaitSeconds, 0), maxWait.Seconds())))
	return &call{room: r, Request: request, ctx: ctx, until: until}, do, err
}

func (h *Host) clean(request *Request) error {
	if err := request.Check(); err != nil {
		return err
	}
	for _, text := range append(request.Details(), &request.Text) {
		*text = redact.String(*text, h.Secrets)
	}
	return nil
}
