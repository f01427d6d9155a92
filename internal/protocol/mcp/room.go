package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"relay/caller/api"
	"relay/internal/room"
	"relay/internal/wire"
)

const (
	// roomGrace is how long a relay may take to answer, beyond any wait.
	roomGrace = 5 * time.Second
	// roomAckTimeout holds up the next call. With the usual wait and the grace, it is under a minute.
	roomAckTimeout = 3 * time.Second
	maxRoomPages   = 64
)

// Member is a room as one of its roles reaches it.
type Member interface {
	Call(ctx context.Context, action string, request room.Request) (room.Result, error)
	Await(ctx context.Context, action string, request room.Request, until time.Time) (room.Result, error)
	Acknowledge(context.Context, room.Result) error
}

// Rooms offers the member commands as one set of tools, however many rooms there are.
type Rooms struct {
	server  *Server
	wording *strings.Replacer
	pages   *lru.Cache[string, roomReply]
	// acknowledging is held for reading from a reply until its room has been told of it.
	acknowledging sync.RWMutex

	mu sync.Mutex
	// members has nil for a login that may yet turn out to be a room's.
	members map[string]Member
}

// roomReply is what is left to deliver of a room's reply.
type roomReply struct {
	fields map[string]any
	// acknowledge is nil if delivering it marks nothing as read.
	acknowledge func(context.Context) error
}

// NewRooms offers no tools until a room is added.
func NewRooms(server *Server) *Rooms {
	r := &Rooms{server: server, wording: toolWording(), members: map[string]Member{}}
	r.pages, _ = lru.New[string, roomReply](maxRoomPages)
	return r
}

// Expect notes a login that may be a room's. Until it is added or dropped, no other room is the default.
func (r *Rooms) Expect(name string) { r.change(func() { r.members[name] = nil }) }

// Drop notes that an expected login is not a room's.
func (r *Rooms) Drop(name string) { r.change(func() { delete(r.members, name) }) }

// Add offers a room under a name.
func (r *Rooms) Add(name string, member Member) { r.change(func() { r.members[name] = member }) }

// Settle returns once the rooms have been told of all that was delivered.
func (r *Rooms) Settle() {
	r.acknowledging.Lock()
	defer r.acknowledging.Unlock()
}

func (r *Rooms) change(edit func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit()
	known := r.known()
	if len(known) == 0 {
		return
	} else if len(r.members) == 1 {
		known = nil
	}
	for _, command := range roomCommands() {
		r.offer(command.tool(known), func(ctx context.Context, arguments []byte) (roomReply, error) { return r.do(ctx, command, arguments) })
	}
	r.offer(&mcp.Tool{
		Name: roomMoreTool, Description: "Read on in a room's reply that has next_page.",
		InputSchema: jsontext.Value(`{"type":"object","required":["page"],"properties":{"page":{"type":"string","description":"The reply's next_page."}}}`),
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)},
	}, r.readOn)
}

func (r *Rooms) known() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.members)), func(name string) bool { return r.members[name] == nil })
}

func (r *Rooms) member(name string) (Member, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.known()
	if name = strings.TrimSpace(name); name == "" && len(r.members) == 1 {
		name = known[0]
	}
	failure := api.InvalidRequest.Errorf("there is no room login %.80q, or its relay has not been reached yet", name)
	if member := r.members[name]; member != nil {
		return member, nil
	} else if name == "" {
		failure = api.InvalidRequest.Errorf("the call does not say which room it is for")
	}
	return nil, failure.WithHint(`set "room" to one of: %s`, strings.Join(known, ", "))
}

func (r *Rooms) offer(tool *mcp.Tool, do func(context.Context, []byte) (roomReply, error)) {
	r.server.AddTool(tool, func(call context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		ctx, end := context.WithCancel(call)
		defer end()
		defer context.AfterFunc(r.server.life, end)()
		r.Settle()
		reply, err := do(ctx, request.Params.Arguments)
		if err != nil {
			failure := *wire.AsError(err, api.LocalError)
			failure.Message, failure.Hint = r.wording.Replace(failure.Message), r.wording.Replace(failure.Hint)
			return roomResult(map[string]any{"error": failure}, true), nil
		}
		page, last := r.firstPage(reply)
		if last && reply.acknowledge != nil && ctx.Err() == nil {
			r.acknowledgeAfter(call, reply)
		}
		return roomResult(page, false), nil
	})
}

// acknowledgeAfter waits for the call's context, which ends once its result has been written.
func (r *Rooms) acknowledgeAfter(call context.Context, reply roomReply) {
	r.acknowledging.RLock()
	context.AfterFunc(call, func() {
		defer r.acknowledging.RUnlock()
		if !errors.Is(context.Cause(call), context.Canceled) {
			return // the connection ended first
		}
		ctx, release := context.WithTimeout(context.WithoutCancel(call), roomAckTimeout)
		defer release()
		_ = reply.acknowledge(ctx) // if this is lost, it is delivered again
	})
}

func (r *Rooms) do(ctx context.Context, command roomCommand, arguments []byte) (reply roomReply, err error) {
	patience := r.server.config.Patience
	request := room.Request{WaitSeconds: patience.Seconds()}
	if err := command.read(arguments, &request); err != nil {
		return reply, err
	}
	member, err := r.member(request.Room)
	if err != nil {
		return reply, err
	}
	wait := time.Duration(min(max(0, request.WaitSeconds), patience.Seconds()) * float64(time.Second))
	request.Room, request.WaitSeconds = "", 0
	bounded, release := context.WithTimeout(ctx, wait+roomGrace)
	defer release()
	var result room.Result
	if command.blocks {
		result, err = member.Await(bounded, command.action, request, time.Now().Add(wait))
	} else {
		result, err = member.Call(bounded, command.action, request)
	}
	if err != nil && bounded.Err() != nil {
		err = api.ConnectionError.Errorf("the room's relay did not answer in time").WithHint("its computer may be asleep; try again later, though a post or a note may then come twice")
	}
	if err != nil {
		return reply, err
	}
	fitMail(&result)
	if request.Since == nil && result.Status != room.TimedOut {
		reply.acknowledge = func(ctx context.Context) error { return member.Acknowledge(ctx, result) }
	}
	err = wire.Unmarshal(result.Raw, &reply.fields)
	if result.Hint != "" {
		reply.fields["hint"] = r.wording.Replace(result.Hint)
	}
	return reply, err
}

// firstPage keeps the rest under a name that cannot be guessed, so no page is skipped.
func (r *Rooms) firstPage(reply roomReply) (page map[string]any, last bool) {
	head, rest := splitJSON(reply.fields, roomPageBytes)
	page, cut := head.(map[string]any)
	if reply.fields, _ = rest.(map[string]any); !cut {
		return reply.fields, true // no room sends such a shape
	} else if rest == nil {
		return page, true
	}
	next := rand.Text()
	r.pages.Add(next, reply)
	page["next_page"] = next
	page["next_page_hint"] = "This reply is not whole. Call " + roomMoreTool + " with next_page as page: its texts and lists go on from where these stop. It counts as unread until its last page."
	return page, false
}

func (r *Rooms) readOn(_ context.Context, arguments []byte) (roomReply, error) {
	var asked struct {
		Page string `json:"page"`
	}
	_ = wire.Unmarshal(arguments, &asked) // a wrong one is not found
	reply, found := r.pages.Get(strings.TrimSpace(asked.Page))
	if !found {
		return reply, api.NotFound.Errorf("there is no such page, or it is no longer kept").WithHint("pass a reply's next_page as page, or make the first call again: nothing was marked as read")
	}
	return reply, nil
}

func roomResult(fields map[string]any, failed bool) *mcp.CallToolResult {
	encoded, _ := json.Marshal(fields, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return &mcp.CallToolResult{IsError: failed, StructuredContent: jsontext.Value(encoded), Content: []mcp.Content{&mcp.TextContent{Text: string(encoded)}}}
}
