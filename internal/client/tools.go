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
	uses := map[string]int{}
	for _, tool := range slices.Concat(found...) {
		uses[tool.Name]++
	}
	for i, target := range targets {
		for _, tool := range found[i] {
			if uses[tool.Name] > 1 && target.Name != "" && target.Name != tool.Name {
				tool.Name = text.Head(target.Name, 20) + "_" + tool.Name
			}
			server.Add(tool)
		}
		if failures[i] != nil {
			note("relay: no tools from %s for now: %v; %s", cmp.Or(target.Name, target.URL), failures[i], wire.AsError(failures[i], api.LocalError).Hint)
			go addOnceReachable(ctx, server, target, failures[i])
		}
	}
	return nil
}

var errNoKey error = api.LocalError.Errorf("there is no access key").WithHint("use a link or a login as --target; RELAY_ACCESS_KEY counts only with a single target")

// addOnceReachable gives up on a refused key, or it would lock this address out.
func addOnceReachable(ctx context.Context, server *mcp.Server, target Login, err error) {
	for pause := cardRetry; err != nil && !errors.Is(err, api.Unauthorized) && target.Key != ""; pause = min(2*pause, time.Minute) {
		time.Sleep(pause)
		var tools []mcp.Capability
		tools, err = toolsAt(ctx, target)
		for _, tool := range tools {
			server.Add(tool)
		}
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
		tool := mcp.Capability{Name: wire.PlainName(card.Name), Card: card, Runs: remoteRuns{client, card}, URL: target.URL, Flags: flagsFor(target)}
		if len(root.Choices) > 0 {
			tool.URL += "/c/" + url.PathEscape(choice.Name)
			tool.Flags += " " + text.ShellWord("--capability="+choice.Name)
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

// remoteRuns implements mcp.Runs.
type remoteRuns struct {
	*caller.Client
	card caller.Card
}

func (r remoteRuns) Start(ctx context.Context, asked wire.Request) (api.Run, error) {
	request := caller.Request{Input: asked.Input, NewConversation: asked.NewConversation, ConversationID: asked.ConversationID, Fork: asked.ForkID}
	if r.card.Has(api.FeatureRuns) {
		return r.Client.Start(ctx, request)
	}
	reply, err := r.Ask(ctx, request)
	if err != nil {
		return api.Run{}, err
	}
	return api.Run{Status: api.StatusSucceeded, Reply: reply}, nil
}

func (r remoteRuns) Patch(ctx context.Context, run api.Run) ([]byte, error) {
	patch, err := FetchPatch(ctx, r.Client, run)
	if err == nil && run.ConversationID != "" {
		_, _ = PatchesOf(run.ConversationID).Keep(patch) // the client may apply it by itself
	}
	return patch, err
}

func (r remoteRuns) Wait(ctx context.Context, id string, until time.Time, onEvent func(api.Event)) (api.Run, error) {
	how := caller.Waiting{Until: until}
	if onEvent != nil {
		how.OnEvent = func(event api.Event) error {
			onEvent(event)
			return nil
		}
	}
	return r.Client.Wait(ctx, api.Run{RunID: id}, how)
}
