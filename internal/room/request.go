package room

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
)

const (
	// MaxTextBytes bounds a message, a task or the contract.
	MaxTextBytes = 256 << 10
	// maxDetailBytes bounds a note, and all of a request's other text together.
	maxDetailBytes = 16 << 10
	// MaxRequestBytes allows for text in which every byte is escaped.
	MaxRequestBytes = 6*(MaxTextBytes+maxDetailBytes) + 64<<10
	maxWait         = 5 * time.Minute
	// TimedOut is the status of a blocking action whose wait ran out.
	TimedOut = "timeout"
)

// Request has the arguments of every action. Each reads the ones it needs.
type Request struct {
	// Room is for the owner, as a member's key fixes it.
	Room  string `json:"room,omitzero"`
	Setup *Setup `json:"setup,omitzero"`

	// Role is the one that is addressed or acted on.
	Role string `json:"role,omitzero"`
	Text string `json:"text,omitzero"`
	// ID is that of a question or a note.
	ID     int      `json:"id,omitzero"`
	Hold   bool     `json:"hold,omitzero"`
	Urgent bool     `json:"urgent,omitzero"`
	Refs   []string `json:"refs,omitempty"`

	Description string   `json:"description,omitzero"`
	Scope       []string `json:"scope,omitempty"`
	Since       *int     `json:"since,omitzero"`
	// OnlyMail keeps a standing offer of the stick from ending a wait.
	OnlyMail  bool `json:"only_mail,omitzero"`
	Cursor    int  `json:"cursor,omitzero"`
	IfVersion int  `json:"if_version,omitzero"`

	Turn       int      `json:"turn,omitzero"`
	Status     string   `json:"status,omitzero"`
	NextAction string   `json:"next_action,omitzero"`
	Questions  []string `json:"questions,omitempty"`
	DoNot      []string `json:"do_not,omitempty"`

	WaitSeconds float64 `json:"wait_seconds,omitzero"`
}

// Details returns every text but Text.
func (q *Request) Details() []*string {
	details := []*string{&q.Description, &q.Status, &q.NextAction}
	for _, list := range [][]string{q.Refs, q.Scope, q.Questions, q.DoNot} {
		for i := range list {
			details = append(details, &list[i])
		}
	}
	return details
}

// Check refuses text that is too long, or that JSON would alter.
func (q *Request) Check() error {
	size, valid := 0, utf8.ValidString(q.Text)
	for _, detail := range q.Details() {
		size, valid = size+len(*detail)+1, valid && utf8.ValidString(*detail)
	}
	switch {
	case len(q.Text) > MaxTextBytes:
		return tooLong("the text", MaxTextBytes)
	case size > maxDetailBytes:
		return tooLong("the text of the flags, together,", maxDetailBytes)
	case !valid:
		return api.InvalidRequest.Errorf("the text is not UTF-8").WithHint("convert it to UTF-8")
	}
	return nil
}

func tooLong(what string, limit int) error {
	return api.RequestTooLarge.Errorf("%s is longer than the limit of %d bytes", what, limit).WithHint("nothing was sent; shorten it, or put it in a shared file and name that")
}

func needText(what, text string) error {
	if strings.TrimSpace(text) == "" {
		return api.InvalidRequest.Errorf("%s is empty", what).WithHint("give some text, or - to read it from stdin")
	}
	return nil
}

// call is one action under way.
type call struct {
	*room
	Request
	ctx context.Context
	// me is nil for the owner.
	me    *member
	until time.Time
}

func (c *call) speaker() string {
	if c.me == nil {
		return Operator
	}
	return c.me.role
}

// Outcome is in every reply.
type Outcome struct {
	// Status is the room's, unless the action has its own.
	Status string `json:"status"`
	Hint   string `json:"hint,omitzero"`
}

func (c *call) outcome() Outcome { return Outcome{Status: locked(c.room, c.status)} }

func timedOut(format string, args ...any) Outcome {
	return Outcome{TimedOut, fmt.Sprintf(format, args...) + "; run the same command again"}
}

// Result is any action's reply as a member gets it, with the fields that steer what follows.
type Result struct {
	Raw jsontext.Value `json:"-"`
	Mail
	AskID int `json:"ask_id"`
}

type receipt struct {
	Outcome
	ID int `json:"id,omitzero"`
}

func (c *call) receipt(id int, err error) (any, error) { return receipt{c.outcome(), id}, err }
