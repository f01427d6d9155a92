package room

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"relay/caller/api"
)

const maxQuestionsPerRole = 64

// Answer is the state of a question.
type Answer struct {
	Outcome
	AskID int `json:"ask_id"`
	*Reply
}

// Reply is there once a question has one.
type Reply struct {
	From  string     `json:"from"`
	Reply string     `json:"reply"`
	Error *api.Error `json:"error,omitzero"`
}

// ask posts a question or rejoins it, by its text or its ID, and waits.
func ask(c *call) (any, error) {
	id := c.ID
	if id == 0 {
		var err error
		if id, err = c.pose(); err != nil {
			return nil, err
		}
	}
	asked, err := c.question(id)
	if err != nil || asked.From != c.me.role {
		return nil, errNoQuestion(id)
	}
	var replyID int
	if answered, err := c.await(c.ctx, c.until, func() bool { replyID = c.replies[id]; return replyID != 0 }); !answered {
		state := "has not answered yet"
		if m := c.member(asked.To); m != nil && locked(c.room, func() bool { return m.kicked }) {
			state = "was kicked, so only the owner or a newly invited agent can answer"
		}
		return Answer{Outcome: timedOut("%s %s, and the question stays open", asked.To, state), AskID: id}, err
	}
	e, err := c.load(replyID)
	answer := Answer{Outcome{Status: "answered"}, id, &Reply{e.From, e.Body, e.Error}}
	if e.Error != nil {
		answer.Status = api.StatusFailed
	}
	return answer, err
}

func (c *call) question(id int) (event, error) {
	e, err := c.load(id)
	if err != nil || e.Type != typeAsk {
		return e, errNoQuestion(id)
	}
	return e, nil
}

func errNoQuestion(id int) error {
	return api.NotFound.Errorf("%d is not a question that is yours to answer or await", id).WithHint("use the id of an ASK message")
}

func (c *call) pose() (id int, err error) {
	to := Operator
	if !strings.EqualFold(c.Role, Operator) {
		m, err := c.find(c.Role)
		if err != nil {
			return 0, err
		}
		if to = m.role; m == c.me {
			return 0, api.Deadlock.Errorf("you are %s, and would wait for yourself", to).WithHint("relay room who lists the others")
		}
	}
	if err := needText("the question", c.Text); err != nil {
		return 0, err
	}
	digest := sha256.Sum256([]byte(c.Text))
	posted, err := c.commit(func() ([]event, error) {
		if i := slices.IndexFunc(c.me.asks, func(q *question) bool { return q.to == to && q.digest == digest }); i >= 0 {
			id = c.me.asks[i].id
			return nil, nil
		}
		if chain := c.waitsFor(c.member(to), c.me, map[*member]bool{}); chain != nil {
			return nil, api.Deadlock.Errorf("asking %s would close a cycle of waiting: %s", to, strings.Join(append([]string{c.me.role}, chain...), " asks "))
		}
		if len(c.me.asks) >= maxQuestionsPerRole {
			return nil, api.Busy.Errorf("you have %d questions that are open or whose replies are unread, which is the limit", maxQuestionsPerRole).WithHint("read your mail with relay room wait")
		}
		return []event{says(typeAsk, c.me.role, to, c.Text)}, nil
	})
	return cmp.Or(id, posted), err
}

// waitsFor returns the chain of open questions that leads from one role to another, or nil.
func (s *state) waitsFor(from, to *member, visited map[*member]bool) []string {
	if from == to {
		return []string{to.role}
	} else if from == nil || visited[from] {
		return nil
	}
	visited[from] = true
	for _, q := range from.asks {
		if s.replies[q.id] == 0 {
			if rest := s.waitsFor(s.member(q.to), to, visited); rest != nil {
				return append([]string{fmt.Sprintf("%s (its question is %d)", from.role, q.id)}, rest...)
			}
		}
	}
	return nil
}

// reply takes the same answer twice, as the first receipt may have been lost.
func reply(c *call) (any, error) {
	asked, err := c.question(c.ID)
	if err != nil || c.me != nil && asked.To != c.me.role {
		return nil, errNoQuestion(c.ID)
	} else if err := needText("the reply", c.Text); err != nil {
		return nil, err
	}
	id, earlier, err := c.answer(asked, says(typeReply, c.speaker(), "", c.Text))
	if earlier != 0 {
		if given, _ := c.load(earlier); given.From != c.speaker() || given.Body != c.Text {
			return nil, api.AlreadyAnswered.Errorf("%s has already answered question %d", given.From, c.ID)
		}
	}
	return c.receipt(cmp.Or(earlier, id), err)
}

// answer commits a reply, unless there is an earlier one.
func (r *room) answer(asked, reply event) (id, earlier int, err error) {
	reply.To, reply.ReplyTo = asked.From, asked.ID
	id, err = r.commit(func() ([]event, error) {
		if earlier = r.replies[asked.ID]; earlier != 0 {
			return nil, nil
		}
		return []event{reply}, nil
	})
	return id, earlier, err
}
