package client

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/client/checkout"
	"relay/internal/protocol/mcp"
	"relay/internal/text"
	"relay/internal/wire"
)

// remoteRuns implements mcp.Runs and mcp.Disk.
type remoteRuns struct {
	*caller.Client
	card caller.Card
}

var _ mcp.Disk = remoteRuns{}

func requestOf(asked wire.Request) caller.Request {
	request := caller.Request{
		Input: asked.Input, NewConversation: asked.NewConversation, ConversationID: asked.ConversationID, Fork: asked.ForkID,
		OutputSchema: asked.OutputSchema, Params: map[string]any{},
	}
	var params map[string]jsontext.Value
	_ = wire.Unmarshal(asked.Params, &params) // there may be none
	for name, value := range params {
		request.Params[name] = value
	}
	return request
}

func (r remoteRuns) Start(ctx context.Context, asked wire.Request) (api.Run, error) {
	return r.start(ctx, requestOf(asked))
}

func (r remoteRuns) start(ctx context.Context, request caller.Request) (api.Run, error) {
	if r.card.Has(api.FeatureRuns) {
		return r.Client.Start(ctx, request)
	}
	reply, err := r.Ask(ctx, request)
	if err != nil {
		return api.Run{}, err
	}
	return api.Run{Status: api.StatusSucceeded, Reply: reply}, nil
}

func (r remoteRuns) StartWith(ctx context.Context, asked wire.Request, paths mcp.Paths) (run api.Run, note string, err error) {
	allowed, err := foldersOf(paths.Roots)
	if err == nil && paths.OutputDir != "" {
		_, err = allowed.destination(paths.OutputDir)
	}
	if err != nil {
		return run, "", err
	}
	request := requestOf(asked)
	if len(paths.Files) > 0 {
		if !r.card.Has(api.FeatureFiles) {
			return run, "", api.Unsupported.Errorf("this capability takes no files").WithHint("put the text in input, or ask the publisher to pass --files")
		}
		scratch, err := os.MkdirTemp("", "relay-files-")
		if err != nil {
			return run, "", err
		}
		defer os.RemoveAll(scratch)
		if request.Files, err = allowed.copyFiles(paths.Files, scratch, r.card.Limits); err != nil {
			return run, "", err
		}
	}
	if paths.WithChanges {
		if note, err = r.addChanges(ctx, &request, allowed); err != nil {
			return run, "", err
		}
	}
	if run, err = r.start(ctx, request); err != nil {
		return run, "", err
	}
	return run, note, nil
}

func (r remoteRuns) addChanges(ctx context.Context, request *caller.Request, allowed folders) (note string, err error) {
	if !r.card.Has(api.FeatureWorktree) {
		return "", api.Unsupported.Errorf("with_changes needs a relay that gives each conversation a checkout").WithHint("leave it out, or ask the publisher to pass --worktree")
	} else if request.ConversationID+request.Fork != "" {
		return "", api.InvalidRequest.Errorf("a conversation keeps the files that it began with, so with_changes is not for a follow-up or fork").WithHint("leave it out, or use new_conversation")
	}
	own, err := checkout.Open(ctx, allowed[0])
	if err != nil {
		return "", err
	}
	commits, err := own.History(ctx, wire.MaxBaseCommits)
	if err != nil {
		return "", err
	}
	if request.ChangesBase, err = r.FindBase(ctx, commits); err != nil {
		return "", err
	}
	changes, err := own.Changes(ctx, request.ChangesBase)
	if err != nil {
		return "", err
	}
	for _, name := range changes.Files {
		if _, found := allowed.holding(filepath.Join(own.Top, name)); !found {
			return "", api.LocalError.Errorf("the checkout has changed %s, which is outside %s", checkout.Names([]string{name}), checkout.Names(allowed)).
				WithHint("start the agent at the top of the checkout, or leave with_changes out")
		}
	}
	request.Changes, note = changes.Patch, "Your checkout has no changes to send."
	if len(changes.Files) > 0 {
		note = "Sent your changes to: " + text.Head(checkout.Names(changes.Files), 500)
	}
	if len(changes.LeftOut) > 0 {
		note += "\nSubmodules and other repositories are not sent: " + text.Head(checkout.Names(changes.LeftOut), 200)
	}
	return note, nil
}

func (r remoteRuns) Save(ctx context.Context, run api.Run, paths mcp.Paths) (string, error) {
	allowed, err := foldersOf(paths.Roots)
	if err != nil {
		return "", err
	}
	dir, err := allowed.destination(paths.OutputDir)
	if err != nil {
		return "", err
	}
	for _, file := range run.Files {
		if _, err := allowed.destination(filepath.Join(dir, file.Name)); err != nil {
			return "", err
		}
	}
	return dir, Download{Dir: dir, OnProgress: func(_, _ int64) {}}.Save(ctx, r.Client, run)
}

func (r remoteRuns) ReadFile(ctx context.Context, run api.Run, file api.File, read func(io.Reader) error) error {
	var content bytes.Buffer
	if err := r.Download(ctx, run.RunID, file, &content); err != nil {
		return err
	}
	if patch, _ := wire.PatchOf(run.Reply); patch == file && run.ConversationID != "" {
		_, _ = PatchesOf(run.ConversationID).Keep(content.Bytes()) // the client may apply it by itself
	}
	return read(&content)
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
