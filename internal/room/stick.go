package room

import (
	"cmp"
	"slices"
	"time"

	"relay/caller/api"
)

const (
	usualLease = 45 * time.Minute
	usualOffer = time.Minute
	advisory   = "the stick is advisory: relay locks no files, so edit shared ones only while you hold it"
)

// stick is the right to edit shared files.
type stick struct {
	lease, patience time.Duration
	holder          *member
	turn            int
	renewed         time.Time
	handoff         *Handoff

	offeredTo *member
	offer     int
	offered   time.Time
}

func (s *stick) apply(e event, from, to *member) {
	switch e.Type {
	case typeWant:
		from.wants = e.ID
	case typeOffer:
		s.offeredTo, s.offer, s.offered = to, e.ID, e.Time
	case typeLapse:
		to.wants = 0
		s.endOffer()
	case typeGrant, typeTakeover:
		if e.Type == typeTakeover {
			s.handoff = noHandoff(to, s.turn, "went silent")
		}
		s.holder, s.turn, from.wants, from.held = from, e.Turn, 0, e.ID
		s.endOffer()
	case typeRelease:
		s.holder, s.handoff = nil, e.Handoff
	}
	if from != nil && from == s.holder {
		s.renewed = e.Time
	}
}

func (s *stick) endOffer() {
	if m := s.offeredTo; m != nil && s.offer > m.cursor {
		m.spared[s.offer] = true
	}
	s.offeredTo = nil
}

// line returns who waits for the stick: never held first, then longest since.
func (s *state) line() []*member {
	line := slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return m.wants == 0 })
	slices.SortFunc(line, func(a, b *member) int { return cmp.Or(a.held-b.held, a.wants-b.wants) })
	return line
}

// offerOn offers a stick that is about to be free to the first in line, other than leaving.
func (s *state) offerOn(leaving *member) []event {
	for _, m := range s.line() {
		if m != leaving {
			return []event{offerTo(m)}
		}
	}
	return nil
}

func offerTo(m *member) event {
	return says(typeOffer, itself, m.role, "The stick is offered to you. Claim it soon with: relay room stick take")
}

// withdraw passes on what a leaving member holds or is offered.
func (s *state) withdraw(m *member, why string) []event {
	e := says(typeLapse, itself, m.role, "")
	if s.stick.holder == m {
		e = release(*noHandoff(m, s.stick.turn, why))
	} else if s.stick.offeredTo != m {
		return nil
	}
	return append([]event{e}, s.offerOn(m)...)
}

func noHandoff(m *member, turn int, why string) *Handoff {
	return &Handoff{From: m.role, Turn: turn, Status: m.role + " " + why + ", and left no handoff", NextAction: "check the shared files for unfinished edits"}
}

func release(handoff Handoff) event {
	e := says(typeRelease, handoff.From, Everyone, handoff.Status)
	e.Turn, e.Handoff = handoff.Turn, &handoff
	return e
}

// watchOffer lets the standing offer lapse on time. It runs under mu.
func (r *room) watchOffer() {
	if r.lapse != nil && r.lapse.Stop() {
		r.host.working.Done()
	}
	if r.lapse = nil; r.stick.offeredTo == nil || r.life.Err() != nil {
		return
	}
	offer := r.stick.offer
	r.host.working.Add(1)
	r.lapse = time.AfterFunc(time.Until(r.stick.offered.Add(r.stick.patience)), func() {
		defer r.host.working.Done()
		// If this cannot be saved, the next event starts the timer again.
		_, _ = r.commit(func() ([]event, error) {
			if r.stick.offeredTo == nil || r.stick.offer != offer {
				return nil, nil
			}
			return r.withdraw(r.stick.offeredTo, ""), nil
		})
	})
}

// renewLease logs only now and then, so a crash costs a lease little.
func (c *call) renewLease() {
	if locked(c.room, func() bool {
		return c.stick.holder == c.me && !c.closed && time.Since(c.stick.renewed) > c.stick.lease/45
	}) {
		_, _ = c.add(says(typeRenew, c.me.role, "", ""))
	}
}

func (r *room) leaseEnd() time.Time {
	if here := r.presence[r.stick.holder]; here != nil && here.seen.After(r.stick.renewed) {
		return here.seen.Add(r.stick.lease)
	}
	return r.stick.renewed.Add(r.stick.lease)
}

type stickView struct {
	Outcome
	Holder       string    `json:"holder,omitzero"`
	Turn         int       `json:"turn"`
	LeaseEndsAt  time.Time `json:"lease_ends_at,omitzero"`
	LeaseExpired bool      `json:"lease_expired,omitzero"`
	OfferedTo    string    `json:"offered_to,omitzero"`
	Waiting      []string  `json:"waiting"`
	Handoff      *Handoff  `json:"handoff"`
	Notes        []Message `json:"notes,omitempty"`
}

func (r *room) stickView() stickView {
	r.mu.Lock()
	defer r.mu.Unlock()
	view := stickView{Outcome: Outcome{"free", advisory}, Turn: r.stick.turn, Handoff: r.stick.handoff}
	if m := r.stick.holder; m != nil {
		view.Status, view.Holder, view.LeaseEndsAt, view.LeaseExpired = "held", m.role, r.leaseEnd().UTC().Truncate(time.Second), time.Now().After(r.leaseEnd())
	} else if m := r.stick.offeredTo; m != nil {
		view.Status, view.OfferedTo = "offered", m.role
	}
	for _, m := range r.line() {
		view.Waiting = append(view.Waiting, m.role)
	}
	return view
}

func showStick(c *call) (any, error) { return c.stickView(), nil }

func (c *call) grant(kind, to, reason string) []event {
	e := says(kind, c.me.role, to, reason)
	e.Turn = c.stick.turn + 1
	return []event{e}
}

func (c *call) granted() (any, error) {
	view := c.stickView()
	if view.Holder != c.me.role {
		return nil, api.StaleTurn.Errorf("the stick has already moved on")
	}
	notes, err := c.openNotes()
	view.Status, view.Notes = "granted", notes
	return view, err
}

func takeStick(c *call) (any, error) {
	mine := func() bool {
		return c.stick.holder == c.me || c.stick.offeredTo == c.me || c.stick.holder == nil && c.stick.offeredTo == nil
	}
	for {
		var got bool
		_, err := c.commit(func() ([]event, error) {
			switch got = mine(); {
			case c.closed:
				return nil, c.errClosed()
			case got && c.stick.holder != c.me:
				return c.grant(typeGrant, Everyone, ""), nil
			case !got && c.me.wants == 0:
				return []event{says(typeWant, c.me.role, Everyone, "")}, nil
			}
			return nil, nil
		})
		if err != nil {
			return nil, err
		} else if got {
			return c.granted()
		}
		if due, err := c.await(c.ctx, c.until, mine); !due {
			view := c.stickView()
			if view.Outcome = timedOut("it is %s's turn, and you keep your place", cmp.Or(view.Holder, view.OfferedTo)); view.LeaseExpired {
				view.Hint += ", or, as that lease has run out, use relay room stick takeover --reason TEXT"
			}
			return view, err
		}
	}
}

func releaseStick(c *call) (any, error) {
	var next *member
	err := cmp.Or(needText("--status", c.Status), needText("--next-action", c.NextAction))
	if err == nil && c.Role != "" {
		next, err = c.findLive(c.Role)
	}
	if err != nil {
		return nil, err
	}
	_, err = c.commit(func() ([]event, error) {
		if c.stick.holder != c.me || c.stick.turn != c.Turn {
			return nil, api.StaleTurn.Errorf("turn %d is over, or is not yours; the latest turn is %d", c.Turn, c.stick.turn)
		} else if next == c.me || next != nil && next.kicked {
			return nil, api.InvalidRequest.Errorf("the stick cannot go to %s, which is you or was kicked", next.role).WithHint("name another role, or leave out --to")
		}
		events := []event{release(Handoff{c.me.role, c.Turn, c.Status, c.NextAction, c.Refs, c.Questions, c.DoNot})}
		if next != nil {
			return append(events, offerTo(next)), nil
		}
		return append(events, c.offerOn(c.me)...), nil
	})
	view := c.stickView()
	view.Status = "released"
	return view, err
}

func takeOverStick(c *call) (any, error) {
	if err := needText("--reason", c.Text); err != nil {
		return nil, err
	}
	_, err := c.commit(func() ([]event, error) {
		switch holder := c.stick.holder; {
		case holder == c.me:
			return nil, nil
		case holder == nil:
			return nil, api.InvalidRequest.Errorf("nobody holds the stick").WithHint("use relay room stick take")
		case !time.Now().After(c.leaseEnd()):
			return nil, api.StickHeld.Errorf("the lease of %s has %v to run", holder.role, time.Until(c.leaseEnd()).Round(time.Second))
		}
		return c.grant(typeTakeover, c.stick.holder.role, c.Text), nil
	})
	if err != nil {
		return nil, err
	}
	return c.granted()
}
