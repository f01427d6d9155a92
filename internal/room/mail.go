package room

import (
	"cmp"
	"slices"
	"strings"
)

// addressee returns who a message is for: everyone, the owner or a live role.
func (c *call) addressee() (string, error) {
	switch role := strings.ToUpper(c.Role); role {
	case "", Everyone, Operator:
		return cmp.Or(role, Everyone), nil
	}
	m, err := c.findLive(c.Role)
	if err != nil {
		return "", err
	}
	return m.role, nil
}

func post(c *call) (any, error) {
	to, err := c.addressee()
	if err := cmp.Or(err, needText("the message", c.Text)); err != nil {
		return nil, err
	}
	e := says(typePost, c.speaker(), to, c.Text)
	if e.Urgent, e.Refs = c.Urgent, c.Refs; c.me == nil {
		e.Type = typeOperator
	} else if c.Hold {
		e.Type = typeHold
	}
	return c.receipt(c.add(e))
}

// Mail is a page of messages.
type Mail struct {
	Outcome
	Messages []Message `json:"messages"`
	More     bool      `json:"more,omitzero"`
	// Cursor is what to acknowledge, or to give as since, after these.
	Cursor int `json:"cursor"`
	// Unanswered has the IDs of questions to the role that it has read before.
	Unanswered   []int `json:"unanswered,omitempty"`
	StickOffered bool  `json:"stick_offered,omitzero"`
}

func inbox(c *call) (any, error) { return c.readMail() }

func (c *call) readMail() (mail Mail, err error) {
	var ids []int
	c.mu.Lock()
	mail.Status, mail.Cursor, mail.StickOffered = c.status(), *cmp.Or(c.Since, &c.me.cursor), c.stick.offeredTo == c.me
	mail.Unanswered = slices.DeleteFunc(c.open(c.me.role), func(id int) bool { return id > c.me.cursor })
	for id := range c.mail(c.me, mail.Cursor) {
		if c.Since != nil || !c.me.spared[id] {
			if ids = append(ids, id); len(ids) > maxPageMessages {
				break
			}
		}
	}
	c.mu.Unlock()
	if mail.Messages, mail.More, err = c.page(ids); len(mail.Messages) > 0 {
		mail.Cursor = mail.Messages[len(mail.Messages)-1].ID
	}
	if mail.StickOffered {
		mail.Hint = "the stick is offered to you: claim it with relay room stick take"
	}
	return mail, err
}

func wait(c *call) (any, error) {
	c.Since = nil
	wasComplete := c.outcome().Status == complete
	woken, err := c.await(c.ctx, c.until, func() bool {
		return c.closed || c.hasMail(c.me) || !c.OnlyMail && (c.stick.offeredTo == c.me || !wasComplete && c.status() == complete)
	})
	if err != nil {
		return nil, err
	}
	mail, err := c.readMail()
	if !woken && len(mail.Messages) == 0 {
		if mail.Outcome = timedOut("nothing came"); wasComplete {
			mail.Hint = "nothing came, and every role is done; you can stop waiting"
		}
	}
	return mail, err
}

// ack moves the cursor, or notes that the reply to a question has been taken.
func ack(c *call) (any, error) {
	c.mu.Lock()
	q := c.questions[c.ID]
	if cursor := min(c.Cursor, c.last); cursor > c.me.cursor && c.hasMail(c.me) || q != nil && q.from == c.me && c.replies[q.id] != 0 {
		c.unsaved = append(c.unsaved, read{c.me.role, cursor, c.ID})
	}
	c.mu.Unlock()
	// Many members read one broadcast at once. The first to get here saves for all.
	_, err := c.commit(func() ([]event, error) { return nil, nil })
	return c.outcome(), err
}
