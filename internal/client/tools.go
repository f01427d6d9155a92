package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"slices"
	"sync"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/guide"
	"relay/internal/protocol/mcp"
	"relay/internal/text"
	"relay/internal/wire"
)

const cardRetry = 5 * time.Second

// AddTools gives server a tool for each capability of the targets. Of a relay
// that is out of reach it tells note, and goes on trying.
func AddTools(ctx context.Context, server *mcp.Server, targets []Login, note func(string, ...any)) error {
	if len(targets) == 0 {
		return ErrNoTarget
	} else if !slices.ContainsFunc(targets, func(target Login) bool { return target.Key != "" }) {
		return errNoKey
	}
	found, failures := make([][]mcp.Capability, len(targets)), make([]error, len(targets))
	var asking sync.WaitGroup
	for i, target := range targets {
		asking.Go(func() { found[i], failures[i] = toolsAt(ctx, target) })
	}
	asking.Wait()
	names := newToolNames(targets, offersOf(targets, found, failures))
	for i, target := range targets {
		add := func(tools []mcp.Capability) {
			for _, tool := range tools {
				tool.Name = names.of(offer{i, tool.Name})
				server.Add(tool)
			}
		}
		add(found[i])
		if failures[i] != nil {
			note("relay: no tools from %s for now: %v; %s", cmp.Or(target.Name, target.URL), failures[i], wire.AsError(failures[i], api.LocalError).Hint)
			go addOnceReachable(ctx, add, target, failures[i])
		}
	}
	return nil
}

// offersOf names the capabilities of each target, even one that did not answer.
func offersOf(targets []Login, found [][]mcp.Capability, failures []error) [][]string {
	offers := make([][]string, len(targets))
	for i, tools := range found {
		for _, tool := range tools {
			offers[i] = append(offers[i], tool.Name)
		}
	}
	awake := slices.Concat(offers...)
	for i, target := range targets {
		if failures[i] != nil {
			offers[i] = offersWhileAsleep(target, awake)
		}
	}
	return offers
}

var errNoKey error = api.LocalError.Errorf("there is no access key").WithHint("use a link or a login as --target; RELAY_ACCESS_KEY counts only with a single target")

// addOnceReachable gives up on a refused key, or it would lock this address out.
func addOnceReachable(ctx context.Context, add func([]mcp.Capability), target Login, err error) {
	for pause := cardRetry; err != nil && !errors.Is(err, api.Unauthorized) && target.Key != ""; pause = min(2*pause, time.Minute) {
		time.Sleep(pause)
		var tools []mcp.Capability
		tools, err = toolsAt(ctx, target)
		add(tools)
	}
}

// toolsAt returns the capabilities of a relay that the target's key is for.
func toolsAt(ctx context.Context, target Login) (tools []mcp.Capability, err error) {
	if target.Key == "" {
		return nil, errNoKey
	}
	ctx, release := context.WithTimeout(ctx, cardTimeout)
	defer release()
	config := configOf(target)
	if config.CallerID = env("RELAY_CALLER_ID"); config.CallerID == "" {
		saved, _ := savedCallerID()
		config.CallerID = cmp.Or(saved, rand.Text())
	}
	root, grant, err := inspect(ctx, &config)
	if err != nil {
		return nil, err
	}
	rememberOffers(target, root, grant)
	for _, choice := range root.Offers() {
		if !grant.Allows(choice.Name) {
			continue
		}
		if len(root.Choices) > 0 {
			config.Capability = choice.Name
		}
		client, err := caller.New(config)
		if err != nil {
			return nil, err
		}
		card, err := client.Card(ctx)
		if err != nil {
			return nil, err
		}
		tool := mcp.Capability{Name: wire.PlainName(card.Name), Card: card, Runs: remoteRuns{client, card}, URL: target.URL, Flags: flagsFor(target), Login: target.Name}
		if len(root.Choices) > 0 {
			tool.URL += "/c/" + url.PathEscape(choice.Name)
			tool.Flags += " " + text.ShellWord("--capability="+choice.Name)
		} else if capabilityIn(target.URL) != "" { // the flags name the login, and the target may have been LOGIN/CAPABILITY
			tool.Flags += " " + text.ShellWord("--capability="+capabilityIn(target.URL))
		}
		tools = append(tools, tool)
	}
	return tools, nil
}

// flagsFor returns the flags with which another command reaches a target. They never hold its key.
func flagsFor(target Login) string {
	if target.Name != "" {
		return guide.Flags(target.Name, "")
	} else if target.Key == env("RELAY_ACCESS_KEY") {
		return guide.Flags(target.URL, target.Pin)
	} else if link, err := wire.ParseLink(env("RELAY_TARGET")); err == nil && link.Key == target.Key {
		return `--target "$RELAY_TARGET"`
	}
	return guide.Flags("THE_SAME_LINK", "")
}
