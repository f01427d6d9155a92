package room

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"
)

// Statuses of a room.
const (
	waiting  = "waiting"
	active   = "active"
	complete = "complete"
	// Closed is a room's last status.
	Closed = "closed"
)

// state is a room's log, folded. It holds no message's text, which stays on disk.
type state struct {
	last int
	// identity differs from that of any earlier room of the same name.
	identity        string
	task            string
	started, closed bool
	members         []*member
	byRole          map[string]*member // in upper case

	broadcasts []broadcast
	// questions are kept until their reply has been delivered.
	questions map[int]*question
	// replies gives the reply to each question that has one.
	replies map[int]int
	// contracts has the event of each version.
	contracts []int
	notes     []int
	stick     stick
}

type member struct {
	role, capability, conversation string
	description                    string
	scope                          []string
	joined, done, kicked           bool

	cursor int
	direct []int
	// spared is mail past the cursor that the role no longer needs.
	spared map[int]bool
	// asks are its entries of state.questions.
	asks []*question

	// wants and held are the events at which it asked for the stick, and last got it.
	wants, held int
}

type broadcast struct {
	id   int
	from *member
}

type question struct {
	id     int
	from   *member
	to     string
	digest [sha256.Size]byte
}

func (s *state) member(role string) *member { return s.byRole[strings.ToUpper(role)] }

func (s *state) roles() (roles []string) {
	for _, m := range s.members {
		roles = append(roles, m.role)
	}
	return roles
}

func (s *state) status() string {
	switch {
	case s.closed:
		return Closed
	case !s.started:
		return waiting
	case s.all(func(m *member) bool { return m.done }):
		return complete
	}
	return active
}

// all reports whether there are live members, and holds is true of each.
func (s *state) all(holds func(*member) bool) (some bool) {
	for _, m := range s.members {
		if m.capability == "" && !m.kicked {
			if some = true; !holds(m) {
				return false
			}
		}
	}
	return some
}

func (s *state) apply(e event) {
	s.last = e.ID
	from, to := s.member(e.From), s.member(e.To)
	switch e.Type {
	case typeCreate:
		s.create(e)
	case typeJoin:
		from.joined, from.description, from.scope = true, e.Body, e.Scope
	case typeInvite:
		to.kicked = false
	case typeKick:
		to.kicked, to.joined, to.done, to.wants = true, false, false, 0
		s.forget(to, func(*question) bool { return true })
	case typeClose:
		s.closed = true
	case typeTask:
		s.task = e.Body
		for _, m := range s.members {
			m.done = false
		}
	case typeDone:
		from.joined, from.done, from.wants = true, true, 0
		// It waits for nobody now. A late reply still reaches its mail.
		s.forget(from, func(q *question) bool { return s.replies[q.id] == 0 })
	case typeAsk:
		asked := &question{e.ID, from, e.To, sha256.Sum256([]byte(e.Body))}
		s.questions[e.ID], from.asks = asked, append(from.asks, asked)
	case typeReply:
		if s.replies[e.ReplyTo] = e.ID; e.Conversation != "" {
			from.conversation = e.Conversation
		}
	case typeContract:
		s.contracts = append(s.contracts, e.ID)
		for _, m := range s.members {
			m.done = m.done && (m == from || !e.Reopens)
		}
	case typeNote:
		s.notes = append(s.notes, e.ID)
	case typeResolve:
		s.notes = slices.DeleteFunc(s.notes, func(id int) bool { return id == e.ReplyTo })
	case typeRead:
		for _, read := range e.Reads {
			s.markRead(read)
		}
	}
	s.started = s.started || s.all(func(m *member) bool { return m.joined })
	s.stick.apply(e, from, to)
	s.route(e, from, to)
}

func (s *state) create(e event) {
	s.task, s.identity = e.Body, fmt.Sprint(e.Time.UnixNano())
	s.byRole, s.questions, s.replies = map[string]*member{}, map[int]*question{}, map[int]int{}
	s.stick.lease, s.stick.patience = seconds(e.Setup.LeaseSeconds), seconds(e.Setup.OfferSeconds)
	for _, role := range e.Setup.Roles {
		m := &member{role: role, capability: e.Setup.Assigned[role], spared: map[int]bool{}}
		s.members, s.byRole[strings.ToUpper(role)] = append(s.members, m), m
	}
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// route puts an event in the mail of those it is for.
func (s *state) route(e event, from, to *member) {
	switch e.Type {
	case typePost, typeHold, typeOperator, typeAsk, typeReply, typeContract, typeTask, typeDone, typeOffer, typeTakeover:
		if to != nil {
			to.direct = append(to.direct, e.ID)
		} else if e.To == Everyone {
			s.broadcasts = append(s.broadcasts, broadcast{e.ID, from})
		}
	}
	// Or a role that only talks would have ever more of its own words to skip.
	if e.To == Everyone && from != nil && !s.hasMail(from) {
		s.markRead(read{Role: from.role, Cursor: e.ID})
	}
}

// mail yields, in order, the IDs of a role's messages after since.
func (s *state) mail(m *member, since int) iter.Seq[int] {
	return func(yield func(int) bool) {
		direct := m.direct[sort.Search(len(m.direct), func(i int) bool { return m.direct[i] > since }):]
		shared := s.broadcasts[sort.Search(len(s.broadcasts), func(i int) bool { return s.broadcasts[i].id > since }):]
		for going := true; going && len(direct)+len(shared) > 0; {
			if len(shared) == 0 || len(direct) > 0 && direct[0] < shared[0].id {
				going, direct = yield(direct[0]), direct[1:]
			} else {
				going, shared = shared[0].from == m || yield(shared[0].id), shared[1:]
			}
		}
	}
}

func (s *state) hasMail(m *member) bool {
	for id := range s.mail(m, m.cursor) {
		if !m.spared[id] {
			return true
		}
	}
	return false
}

func (s *state) markRead(read read) {
	m := s.member(read.Role)
	m.cursor = max(m.cursor, read.Cursor)
	s.forget(m, func(q *question) bool {
		reply := s.replies[q.id]
		if reply != 0 && q.id == read.AskID {
			m.spared[reply] = true
		}
		return reply != 0 && (q.id == read.AskID || reply <= m.cursor)
	})
	maps.DeleteFunc(m.spared, func(id int, _ bool) bool { return id <= m.cursor })
}

func (s *state) forget(asker *member, over func(*question) bool) {
	asker.asks = slices.DeleteFunc(asker.asks, func(q *question) bool {
		if over(q) {
			delete(s.questions, q.id)
		}
		return s.questions[q.id] == nil
	})
}

// open returns the IDs of the unanswered questions to a role, or to anyone, oldest first.
func (s *state) open(to string) (ids []int) {
	for id, q := range s.questions {
		if s.replies[id] == 0 && (to == Everyone || q.to == to) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}
