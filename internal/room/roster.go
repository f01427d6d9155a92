package room

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// recently is how long a role counts as active after a command.
const recently = 5 * time.Minute

// Listing is a role in the roster.
type Listing struct {
	Role        string   `json:"role"`
	Description string   `json:"description"`
	Scope       []string `json:"scope"`
	Capability  string   `json:"capability,omitzero"`
	Joined      bool     `json:"joined"`
	Done        bool     `json:"done"`
	// Liveness is "present" (in a command now, or a capability), "active", "away" or "kicked".
	Liveness string    `json:"liveness"`
	LastSeen time.Time `json:"last_seen,omitzero"`
}

// Overview is a room and who is in it.
type Overview struct {
	Outcome
	Room string `json:"room"`
	// Role is the asker's.
	Role   string    `json:"role,omitzero"`
	Task   string    `json:"task"`
	Roster []Listing `json:"roster"`
	// Questions are open ones, which an earlier agent in the role may have read.
	Questions []Message `json:"questions,omitempty"`
}

func (c *call) overview() Overview {
	c.mu.Lock()
	defer c.mu.Unlock()
	view := Overview{Outcome: Outcome{Status: c.status()}, Room: c.name, Task: c.task}
	if c.me != nil {
		view.Role = c.me.role
	}
	for _, m := range c.members {
		listed := Listing{Role: m.role, Description: m.description, Scope: m.scope, Capability: m.capability, Joined: m.joined, Done: m.done, Liveness: "away"}
		here := cmp.Or(c.presence[m], &presence{})
		switch listed.LastSeen = here.seen.UTC().Truncate(time.Second); {
		case m.capability != "":
			listed.Liveness, listed.Joined, listed.Description = "present", true, "The capability "+m.capability+". It only answers ask."
		case m.kicked:
			listed.Liveness = "kicked"
		case here.calls > 0:
			listed.Liveness = "present"
		case time.Since(here.seen) < recently:
			listed.Liveness = "active"
		}
		view.Roster = append(view.Roster, listed)
	}
	return view
}

// attend marks the member as present until leave, and renews its lease.
func (c *call) attend() (leave func()) {
	note := func(calls int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		here := cmp.Or(c.presence[c.me], &presence{})
		c.presence[c.me], here.seen, here.calls = here, time.Now().Round(0), here.calls+calls
	}
	note(1)
	c.renewLease()
	return func() { note(-1) }
}

func join(c *call) (any, error) {
	_, err := c.commit(func() ([]event, error) {
		e := says(typeJoin, c.me.role, Everyone, cmp.Or(c.Description, c.me.description))
		if e.Scope = c.Scope; e.Scope == nil {
			e.Scope = c.me.scope
		}
		if c.me.joined && !c.closed && e.Body == c.me.description && slices.Equal(e.Scope, c.me.scope) {
			return nil, nil
		}
		return []event{e}, nil
	})
	if err != nil {
		return nil, err
	}
	started, err := c.await(c.ctx, c.until, func() bool { return c.started })
	if err != nil {
		return nil, err
	}
	view := c.overview()
	view.Questions, _, err = c.page(locked(c.room, func() []int { return c.open(c.me.role) }))
	if !started {
		var missing []string
		for _, listed := range view.Roster {
			if !listed.Joined && listed.Liveness != "kicked" {
				missing = append(missing, listed.Role)
			}
		}
		view.Outcome = timedOut("you have joined, and the room waits for %s", strings.Join(missing, ", "))
	}
	return view, err
}

// who keeps the roles that match any of the words, best first.
func who(c *call) (any, error) {
	view, words := c.overview(), strings.Fields(strings.ToLower(c.Text))
	if len(c.Text) > maxDetailBytes {
		return nil, tooLong("the search", maxDetailBytes)
	} else if len(words) == 0 {
		return view, nil
	}
	score := map[string]int{}
	for _, listed := range view.Roster {
		about := strings.ToLower(fmt.Sprint(listed.Role, " ", listed.Description, " ", listed.Scope))
		for _, word := range words {
			if strings.Contains(about, word) || slices.ContainsFunc(listed.Scope, func(glob string) bool { return covers(strings.ToLower(glob), word) }) {
				score[listed.Role]++
			}
		}
	}
	view.Roster = slices.DeleteFunc(view.Roster, func(listed Listing) bool { return score[listed.Role] == 0 })
	slices.SortStableFunc(view.Roster, func(a, b Listing) int { return score[b.Role] - score[a.Role] })
	return view, nil
}

func covers(glob, file string) bool {
	folder, _, deep := strings.Cut(glob, "**")
	matches, _ := path.Match(glob, file)
	return matches || deep && folder != "" && strings.HasPrefix(file, folder)
}

// done gives up the stick too, or the others would wait out its lease.
func done(c *call) (any, error) {
	if err := needText("the summary", c.Text); err != nil {
		return nil, err
	}
	return c.receipt(c.commit(func() ([]event, error) {
		return append([]event{says(typeDone, c.me.role, Everyone, c.Text)}, c.withdraw(c.me, "is done")...), nil
	}))
}
