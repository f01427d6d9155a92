package room

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/store"
	"relay/internal/text"
	"relay/internal/wire"
)

const maxRoles = 128

// KeyName is the name of a role's key.
func KeyName(room, role string) string { return room + "/" + role }

var (
	ownerReadings = map[string]action{"log": showLog, "recent": showRecent, "message": showMessage, "view": view, "changes": showChanges}
	ownerChanges  = map[string]action{"invite": invite, "kick": kick, "task": setTask, "tell": post, "reply": reply, "close": closeRoom, "delete": deleteRoom}
)

// Manage does an action of the owner, and reports whether it is one that changes anything.
func (h *Host) Manage(ctx context.Context, name string, request Request) (result any, changes bool, err error) {
	if name == "list" {
		return h.list(), false, nil
	}
	actions := ownerReadings
	if changes = actions[name] == nil; changes {
		h.managing.Lock()
		defer h.managing.Unlock()
		actions = ownerChanges
	}
	if name == "create" {
		result, err = h.create(request)
		return result, true, err
	}
	c, do, err := h.prepare(ctx, request.Room, actions, name, request)
	if err == nil {
		result, err = do(c)
	}
	return result, changes, err
}

// Invitation has the links of a room's roles. They are shown only once.
type Invitation struct {
	Outcome
	Room  string            `json:"room"`
	Links map[string]string `json:"links"`
	// Link is that of the one role that was invited.
	Link string `json:"link,omitzero"`
	// Page is the link to the room's page. The owner's commands add it.
	Page string `json:"page,omitzero"`
}

func (h *Host) create(request Request) (any, error) {
	setup := cmp.Or(request.Setup, &Setup{})
	if err := cmp.Or(wire.CheckName("room", request.Room), h.checkSetup(setup), h.clean(&request), needText("the task", request.Text)); err != nil {
		return nil, err
	} else if h.room(request.Room) != nil {
		return nil, api.InvalidRequest.Errorf("there is already a room named %s", request.Room).WithHint("choose another name, or first run: relay room delete %s", request.Room)
	} else if len(h.all()) >= maxRooms {
		return nil, api.InvalidRequest.Errorf("there are %d rooms, which is the limit", maxRooms).WithHint("delete some")
	}
	r := h.newRoom(request.Room)
	invitation := Invitation{Outcome: Outcome{Status: waiting}, Room: r.name, Links: map[string]string{}}
	// Keys first: without their room they open nothing, and the next try replaces them.
	for _, role := range setup.Roles {
		if setup.Assigned[role] == "" {
			link, err := h.Invite(r.name, role)
			if invitation.Links[role] = link; err != nil {
				return nil, err
			}
		}
	}
	e := says(typeCreate, Operator, Everyone, request.Text)
	e.Setup = setup
	if _, err := r.commit(func() ([]event, error) { return []event{e}, nil }, store.Change{Bucket: namesBucket, Key: r.name, Value: []byte(r.name)}); err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.rooms[r.name] = r
	return invitation, nil
}

// checkSetup also fills in the defaults, and the roles that only Assigned names.
func (h *Host) checkSetup(setup *Setup) error {
	setup.LeaseSeconds, setup.OfferSeconds = cmp.Or(max(0, setup.LeaseSeconds), usualLease.Seconds()), cmp.Or(max(0, setup.OfferSeconds), usualOffer.Seconds())
	for _, role := range slices.Sorted(maps.Keys(setup.Assigned)) {
		if capability := setup.Assigned[role]; h.Engines()[capability] == nil {
			return api.NotFound.Errorf("there is no capability %.80q; this relay has: %s", capability, cmp.Or(strings.Join(slices.Sorted(maps.Keys(h.Engines())), ", "), "none")).WithHint("assign one that relay serve publishes")
		}
		if i := slices.IndexFunc(setup.Roles, func(listed string) bool { return strings.EqualFold(listed, role) }); i < 0 {
			setup.Roles = append(setup.Roles, role)
		} else {
			capability := setup.Assigned[role]
			delete(setup.Assigned, role)
			setup.Assigned[setup.Roles[i]] = capability
		}
	}
	if len(setup.Roles) == len(setup.Assigned) || len(setup.Roles) > maxRoles {
		return api.InvalidRequest.Errorf("a room has up to %d roles, and at least one that no capability holds", maxRoles).WithHint("name them as in --roles DEV,OPS")
	}
	taken := map[string]bool{Operator: true, Everyone: true, itself: true}
	for _, role := range setup.Roles {
		if err := wire.CheckName("role", role); err != nil {
			return err
		} else if taken[strings.ToUpper(role)] {
			return api.InvalidRequest.Errorf("the role %s is named twice, or is one of %s, %s and %s", role, Operator, Everyone, itself).WithHint("rename it; case does not count")
		}
		taken[strings.ToUpper(role)] = true
	}
	return nil
}

func (h *Host) list() any {
	type listed struct {
		Name   string   `json:"name"`
		Status string   `json:"status"`
		Task   string   `json:"task"`
		Roles  []string `json:"roles"`
	}
	var rooms []listed
	for _, r := range h.all() {
		rooms = append(rooms, locked(r, func() listed {
			return listed{r.name, r.status(), text.Head(r.task, 200), r.roles()}
		}))
	}
	return map[string][]listed{"rooms": rooms}
}

func invite(c *call) (any, error) {
	m, err := c.findLive(c.Role)
	if err == nil {
		_, err = c.add(says(typeInvite, Operator, m.role, ""))
	}
	if err != nil {
		return nil, err
	}
	link, err := c.host.Invite(c.name, m.role)
	return Invitation{Outcome: c.outcome(), Room: c.name, Links: map[string]string{m.role: link}, Link: link}, err
}

func kick(c *call) (any, error) {
	m, err := c.findLive(c.Role)
	if err == nil {
		err = c.host.Revoke(c.name, m.role)
	}
	if err != nil {
		return nil, err
	}
	return c.receipt(c.expel(m))
}

func (r *room) expel(m *member) (int, error) {
	return r.commit(func() ([]event, error) {
		if r.closed {
			return nil, nil
		}
		return append([]event{says(typeKick, Operator, m.role, "")}, r.withdraw(m, "was kicked")...), nil
	})
}

// KickKeyless kicks each role whose key has ended in some other way than by a kick.
func (h *Host) KickKeyless() {
	h.managing.Lock()
	defer h.managing.Unlock()
	keys := h.ActiveKeys()
	for _, r := range h.all() {
		for _, m := range r.members {
			if m.capability != "" || keys[KeyName(r.name, m.role)] || locked(r, func() bool { return m.kicked || r.closed }) {
				continue
			}
			if _, err := r.expel(m); err != nil {
				h.Log.Warn("cannot kick a role that has no key; try relay room kick", "room", r.name, "role", m.role, "error", err)
			}
		}
	}
}

// setTask only shows the task if it is given none.
func setTask(c *call) (any, error) {
	var err error
	if strings.TrimSpace(c.Text) != "" {
		_, err = c.add(says(typeTask, Operator, Everyone, c.Text))
	}
	return c.overview(), err
}

func closeRoom(c *call) (any, error) {
	if _, err := c.add(says(typeClose, Operator, Everyone, "")); err != nil && !errors.Is(err, api.RoomClosed) {
		return nil, err
	}
	return c.outcome(), nil
}

func deleteRoom(c *call) (any, error) {
	for _, m := range c.members {
		if err := c.host.Revoke(c.name, m.role); err != nil {
			return nil, err
		}
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if err := c.host.Store.Apply(store.Change{Bucket: namesBucket, Key: c.name}, store.Change{Bucket: c.bucket()}); err != nil {
		return nil, wire.Storage(err)
	}
	c.gone = errNoRoom(c.name)
	c.end(c.gone)
	c.forgetRuns()
	c.mu.Lock()
	c.watchOffer()
	c.mu.Unlock()
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	delete(c.host.rooms, c.name)
	return Outcome{Status: "deleted"}, nil
}
