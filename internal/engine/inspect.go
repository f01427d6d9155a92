package engine

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/redact"
	"relay/internal/wire"
)

// maxShownBytes bounds a caller's patch, and the text of their files together, in what the publisher is shown.
const maxShownBytes = 1 << 20

// Request returns what the caller asked. Its text is empty once that has made room for results.
func (r *Run) Request() wire.SentRequest {
	record := r.run.snapshot()
	return wire.SentRequest{Input: strings.ToValidUTF8(string(r.session.engine.inputOf(r.run)), "\ufffd"), Params: record.Params, Attached: record.Attached}
}

// Owned returns the run as the publisher sees it.
func (r *Run) Owned() wire.OwnedRun {
	config, record := r.session.engine.config(), r.run.snapshot()
	return wire.OwnedRun{Run: r.Summary(), Capability: config.Name, Caller: record.Caller, Address: record.Address, Params: MaskParams(record.Params, config.Secrets)}
}

// Inspect is Owned with the whole request and outcome, as far as they are kept.
func (r *Run) Inspect() wire.OwnedRun {
	owned, secrets, sent := r.Owned(), r.session.engine.config().Secrets, r.Request()
	owned.Input, owned.Attached = redact.String(sent.Input, secrets), sent.Attached
	owned.FollowsUp = r.run.snapshot().Continues != ""
	if view, err := r.View(); err == nil && view.Finished() {
		owned.Run, owned.Stderr = view, strings.ToValidUTF8(cmp.Or(r.body.Stderr, r.body.PrivateStderr), "\ufffd")
		return owned
	}
	request := r.run.pendingRequest()
	owned.ChangesBase, owned.OutputSchema = request.Base, MaskParams(request.OutputSchema, secrets)
	if patch, err := os.Open(request.Folder.ChangesFile()); err == nil {
		defer patch.Close()
		start, _ := io.ReadAll(io.LimitReader(patch, maxShownBytes))
		if owned.Patch = strings.ToValidUTF8(string(start), "\ufffd"); request.Folder.Changes.Size > maxShownBytes {
			owned.Patch = "[Only the start is shown. Until the run ends, all of it is in " + patch.Name() + "]\n" + owned.Patch
		}
	}
	if len(sent.Attached) > 0 && request.Folder != nil {
		owned.AttachedDir, owned.AttachedText = request.Folder.InputDir(), request.Folder.InputTexts(maxShownBytes)
		for name, content := range owned.AttachedText {
			owned.AttachedText[name] = redact.String(content, secrets)
		}
	}
	return owned
}

// OpenAttached opens one of the caller's files, which are kept until the run ends.
func (r *Run) OpenAttached(name string) (*os.File, api.File, error) {
	if folder := r.run.pendingRequest().Folder; folder != nil {
		if i := slices.IndexFunc(folder.Inputs, func(file api.File) bool { return file.Name == name }); i >= 0 {
			if file, err := folder.OpenInput(name); err == nil {
				return file, folder.Inputs[i], nil
			}
		}
	}
	return nil, api.File{}, api.NotFound.Errorf("the run has no such attached file").WithHint("attached files are kept only until the run ends")
}

func (r *run) pendingRequest() Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.request
}

func (e *Engine) inputOf(r *run) []byte {
	input := r.pendingRequest().Input
	if input == nil && e.journal != nil {
		return e.journal.loadRequest(r.record.ID)
	}
	return input
}
