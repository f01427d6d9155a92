package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/wire"
)

// Everyone is every login, to be asked at once. Each gets its own key and no other.
type Everyone struct {
	folder               Logins
	names                []string
	capability, callerID string
}

// Outcome is what came of one login: a Reply, an Err, or the reason why it was Skipped.
type Outcome struct {
	Login   string
	Reply   *caller.Reply
	Err     error
	Skipped string
}

// Everyone uses only the options' Capability and CallerID. needsID is as for Open.
func (o Options) Everyone(needsID bool) (*Everyone, error) {
	folder, err := OpenLogins()
	if err != nil {
		return nil, err
	}
	e := &Everyone{folder: folder, names: folder.Names(), capability: strings.TrimSpace(o.Capability)}
	if len(e.names) == 0 {
		return nil, api.UsageError.Errorf("--all asks your logins, and you have none").WithHint("save a link with relay login")
	}
	if e.callerID = strings.TrimSpace(cmp.Or(o.CallerID, env("RELAY_CALLER_ID"))); e.callerID == "" {
		if e.callerID, err = savedCallerID(); err != nil && needsID {
			return nil, api.LocalError.Errorf("cannot keep a caller ID: %v", err).WithHint("set RELAY_CALLER_ID to a random value, and use the same one each time")
		}
	}
	return e, nil
}

// Ask sends request to every login, once complete has suited it to the card. It calls
// arrived with each outcome in turn, and returns them all in order of login.
// Ending ctx cancels every run.
func (e *Everyone) Ask(ctx context.Context, request caller.Request, complete func(*caller.Request, caller.Card) error, arrived func(Outcome)) []Outcome {
	finished := make(chan Outcome, len(e.names))
	for _, name := range e.names {
		go func() { finished <- e.askOne(ctx, name, request, complete) }()
	}
	outcomes := make([]Outcome, len(e.names))
	for i := range outcomes {
		outcomes[i] = <-finished
		arrived(outcomes[i])
	}
	slices.SortFunc(outcomes, func(a, b Outcome) int { return cmp.Compare(a.Login, b.Login) })
	return outcomes
}

func (e *Everyone) askOne(ctx context.Context, name string, request caller.Request, complete func(*caller.Request, caller.Card) error) Outcome {
	login, err := e.folder.load(name)
	if err != nil {
		return Outcome{Login: name, Err: err}
	}
	config, giveUp := configOf(login), time.Now().Add(request.RetryFor)
	config.CallerID = e.callerID
	card, grant, err := reach(ctx, &config, giveUp)
	if err != nil {
		return Outcome{Login: name, Err: err}
	}
	chosen, skipped := e.choose(card, grant)
	if skipped != "" {
		return Outcome{Login: name, Skipped: skipped}
	} else if len(card.Choices) > 0 {
		config.Capability = chosen
	}
	relay, err := caller.New(config)
	if err != nil {
		return Outcome{Login: name, Err: err}
	}
	defer relay.Close()
	if card, err = relay.Card(ctx); err != nil {
		return Outcome{Login: name, Err: err}
	} else if err := complete(&request, card); err != nil {
		return Outcome{Login: name, Err: err}
	}
	request.RetryFor = max(0, time.Until(giveUp))
	reply, err := relay.Ask(ctx, request)
	if err != nil {
		return Outcome{Login: name, Err: err}
	}
	return Outcome{Login: name, Reply: reply}
}

// reach inspects a relay, which gets cardTimeout for each try until giveUp.
func reach(ctx context.Context, config *caller.Config, giveUp time.Time) (caller.Card, wire.Grant, error) {
	silent := api.ConnectionError.Errorf("%s did not answer within %v", config.Target, cardTimeout).
		WithHint("its computer may be asleep or off this network; ask again later, or allow more time with --retry")
	silent.Retryable = true
	for {
		try, release := context.WithTimeoutCause(ctx, cardTimeout, silent)
		card, grant, err := inspect(try, config)
		if err != nil && try.Err() != nil && ctx.Err() == nil {
			err = silent
		}
		release()
		if err == nil || ctx.Err() != nil || !wire.AsError(err, api.LocalError).Retryable || time.Now().After(giveUp) {
			return card, grant, err
		}
		select {
		case <-time.After(min(time.Second, time.Until(giveUp))):
		case <-ctx.Done():
		}
	}
}

// choose returns the capability to ask, or else why there is none.
func (e *Everyone) choose(card caller.Card, grant wire.Grant) (chosen, skipped string) {
	usable := grant.Among(card.Offers())
	switch {
	case grant.Room != "":
		return "", "its key is for a room"
	case len(usable) == 0:
		return "", "its key is for none of the relay's capabilities"
	case slices.ContainsFunc(usable, func(offer api.Choice) bool { return offer.Name == e.capability }):
		return e.capability, ""
	case e.capability != "":
		return "", fmt.Sprintf("it does not offer you %s, only %s", e.capability, wire.ChoiceNames(usable))
	case len(usable) > 1:
		return "", fmt.Sprintf("it has several capabilities (%s); pick one with --capability", wire.ChoiceNames(usable))
	}
	return usable[0].Name, ""
}
