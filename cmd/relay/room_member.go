package main

import (
	"strings"

	"relay/internal/room"
)

type roomJoin struct {
	Scope       []string `sep:"none" placeholder:"GLOB" help:"Files that you look after. Repeatable."`
	Description string   `placeholder:"TEXT" help:"What you can be asked about."`
	blockingFlags
}

func (c *roomJoin) run(out *output) error {
	return c.do(out, "join", room.Request{Scope: c.Scope, Description: c.Description})
}

type roomWho struct {
	Words []string `arg:"" optional:"" help:"Words or paths to look for."`
	memberFlags
}

func (c *roomWho) run(out *output) error {
	return c.do(out, "who", room.Request{Text: strings.Join(c.Words, " ")})
}

type roomWait struct {
	Stream bool `help:"Print each message as a JSON line, until --wait is up or the room closes."`
	blockingFlags
}

func (c *roomWait) run(out *output) error {
	if out.lines = c.Stream; !c.Stream {
		return c.do(out, "wait", room.Request{})
	}
	return c.stream(out)
}

type roomInbox struct {
	Since *int `placeholder:"N" help:"Read again from after this id, and leave the cursor alone."`
	memberFlags
}

func (c *roomInbox) run(out *output) error { return c.do(out, "inbox", room.Request{Since: c.Since}) }

type textArgument struct {
	Text string `arg:"" help:"The text, or - for stdin."`
}

type roomPost struct {
	textArgument
	To     string   `placeholder:"ROLE" help:"Only this role, or OPERATOR."`
	Hold   bool     `help:"Type it as HOLD: do not touch this."`
	Urgent bool     `help:"Mark it as urgent."`
	Ref    []string `sep:"none" placeholder:"PATH" help:"A file that it is about. Repeatable."`
	memberFlags
}

func (c *roomPost) run(out *output) error {
	return c.do(out, "post", room.Request{Text: c.Text, Role: c.To, Hold: c.Hold, Urgent: c.Urgent, Refs: c.Ref})
}

type roomAsk struct {
	Role string `arg:"" help:"Who to ask; OPERATOR is the room's owner."`
	textArgument
	blockingFlags
}

func (c *roomAsk) run(out *output) error {
	return c.do(out, "ask", room.Request{Role: c.Role, Text: c.Text})
}

type roomReply struct {
	ID int `arg:"" help:"The question's id."`
	textArgument
	memberFlags
}

func (c *roomReply) run(out *output) error {
	return c.do(out, "reply", room.Request{ID: c.ID, Text: c.Text})
}

type roomDone struct {
	Summary string `arg:"" help:"What you did, or - for stdin."`
	memberFlags
}

func (c *roomDone) run(out *output) error { return c.do(out, "done", room.Request{Text: c.Summary}) }

type roomContract struct{ memberFlags }

func (c *roomContract) run(out *output) error { return c.do(out, "contract", room.Request{}) }

type roomContractSet struct {
	File      string `arg:"" help:"The whole new contract, or - for stdin."`
	IfVersion count  `required:"" placeholder:"N" help:"The version that you changed; 0 at first."`
	memberFlags
}

func (c *roomContractSet) run(out *output) error {
	content, err := readRoomText(c.File, out)
	if err != nil {
		return err
	}
	return c.do(out, "contract-set", room.Request{Text: content, IfVersion: int(c.IfVersion)})
}

type roomNoteAdd struct {
	textArgument
	Ref []string `sep:"none" placeholder:"PATH" help:"A file that it is about. Repeatable."`
	memberFlags
}

func (c *roomNoteAdd) run(out *output) error {
	return c.do(out, "note-add", room.Request{Text: c.Text, Refs: c.Ref})
}

type roomNoteList struct{ memberFlags }

func (c *roomNoteList) run(out *output) error { return c.do(out, "note-list", room.Request{}) }

type roomNoteResolve struct {
	ID int `arg:"" help:"The note's id."`
	memberFlags
}

func (c *roomNoteResolve) run(out *output) error {
	return c.do(out, "note-resolve", room.Request{ID: c.ID})
}

type roomStick struct{ memberFlags }

func (c *roomStick) run(out *output) error { return c.do(out, "stick", room.Request{}) }

type roomStickTake struct{ blockingFlags }

func (c *roomStickTake) run(out *output) error { return c.do(out, "stick-take", room.Request{}) }

type roomStickRelease struct {
	Turn       int      `required:"" placeholder:"N" help:"The turn that stick take gave you."`
	Status     string   `required:"" placeholder:"TEXT" help:"Where the work stands."`
	NextAction string   `required:"" placeholder:"TEXT" help:"What should happen next."`
	Ref        []string `sep:"none" placeholder:"PATH" help:"A file to look at. Repeatable."`
	Question   []string `sep:"none" placeholder:"TEXT" help:"Something still open. Repeatable."`
	DoNot      []string `sep:"none" placeholder:"TEXT" help:"Something to leave alone. Repeatable."`
	To         string   `placeholder:"ROLE" help:"Offer it to this role (default: the first in line)."`
	memberFlags
}

func (c *roomStickRelease) run(out *output) error {
	return c.do(out, "stick-release", room.Request{Turn: c.Turn, Status: c.Status, NextAction: c.NextAction, Refs: c.Ref, Questions: c.Question, DoNot: c.DoNot, Role: c.To})
}

type roomStickTakeover struct {
	Reason string `required:"" placeholder:"TEXT" help:"Why; the holder is told."`
	memberFlags
}

func (c *roomStickTakeover) run(out *output) error {
	return c.do(out, "stick-takeover", room.Request{Text: c.Reason})
}
