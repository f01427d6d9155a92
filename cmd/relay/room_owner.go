package main

import (
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/room"
	"relay/internal/wire"
)

// roomArgument is the room that one of the owner's commands is about.
type roomArgument struct {
	Name string `arg:"" help:"The room."`
	ownerFlags
}

func (a *roomArgument) call(out *output, action string, request room.Request, reply any) error {
	if err := readTexts(&request, out); err != nil {
		return err
	}
	request.Room = a.Name
	return a.manage(http.MethodPost, wire.RoomsPath+action, request, reply)
}

func (a *roomArgument) do(out *output, action string, request room.Request) error {
	var reply jsontext.Value
	if err := a.call(out, action, request, &reply); err != nil {
		return err
	}
	return out.object(reply)
}

func (a *roomArgument) invite(out *output, action string, request room.Request) error {
	var invitation room.Invitation
	if err := a.call(out, action, request, &invitation); err != nil {
		return err
	}
	for _, link := range invitation.Links {
		warnOfLoopback(out, link)
		break
	}
	if action == "create" {
		invitation.Page, _ = a.page("/room?name=" + a.Name) // the links matter more
	}
	return out.object(invitation)
}

type roomCreate struct {
	roomArgument
	Roles        []string  `required:"" placeholder:"DEV,OPS" help:"Its roles."`
	Task         string    `required:"" placeholder:"TEXT" help:"What they are to finish, or - for stdin."`
	Assign       []string  `placeholder:"ROLE=CAPABILITY" help:"Let one of the relay's capabilities hold a role. Repeatable."`
	Lease        timeLimit `placeholder:"45m" help:"How long a silent holder keeps the stick."`
	OfferTimeout timeLimit `placeholder:"60s" help:"How long an offer of the stick stands."`
}

func (c *roomCreate) run(out *output) error {
	setup := &room.Setup{Assigned: map[string]string{}, LeaseSeconds: time.Duration(c.Lease).Seconds(), OfferSeconds: time.Duration(c.OfferTimeout).Seconds()}
	for _, role := range c.Roles {
		setup.Roles = append(setup.Roles, strings.TrimSpace(role))
	}
	for _, pair := range c.Assign {
		role, capability, found := strings.Cut(pair, "=")
		if !found {
			return api.UsageError.Errorf("--assign %s names no capability", pair).WithHint("write it as in --assign REVIEW=reviewer")
		}
		setup.Assigned[strings.TrimSpace(role)] = strings.TrimSpace(capability)
	}
	return c.invite(out, "create", room.Request{Setup: setup, Text: c.Task})
}

type roomInvite struct {
	roomArgument
	Role string `arg:"" help:"The role."`
}

func (c *roomInvite) run(out *output) error {
	return c.invite(out, "invite", room.Request{Role: c.Role})
}

type roomKick struct {
	roomArgument
	Role string `arg:"" help:"The role."`
}

func (c *roomKick) run(out *output) error { return c.do(out, "kick", room.Request{Role: c.Role}) }

type roomTask struct {
	roomArgument
	Text string `arg:"" optional:"" help:"The new task, or - for stdin. Nobody is done any more."`
}

func (c *roomTask) run(out *output) error { return c.do(out, "task", room.Request{Text: c.Text}) }

type roomTell struct {
	roomArgument
	textArgument
	To     string `placeholder:"ROLE" help:"Only this role."`
	Answer int    `placeholder:"ID" help:"Make it the reply to this question."`
}

func (c *roomTell) run(out *output) error {
	if c.Answer != 0 {
		return c.do(out, "reply", room.Request{Text: c.Text, ID: c.Answer})
	}
	return c.do(out, "tell", room.Request{Text: c.Text, Role: c.To})
}

type roomClose struct{ roomArgument }

func (c *roomClose) run(out *output) error { return c.do(out, "close", room.Request{}) }

type roomDelete struct{ roomArgument }

func (c *roomDelete) run(out *output) error { return c.do(out, "delete", room.Request{}) }

type roomList struct{ ownerFlags }

func (c *roomList) run(out *output) error {
	return (&roomArgument{ownerFlags: c.ownerFlags}).do(out, "list", room.Request{})
}

type roomLog struct {
	roomArgument
	Since int `placeholder:"N" help:"Start after this id: the cursor of a page that said more."`
}

func (c *roomLog) run(out *output) error { return c.do(out, "log", room.Request{Since: &c.Since}) }
