package engine

import (
	"context"
	"os"
	"slices"
	"time"

	"relay/caller/api"
)

// Run is a run as one session sees it. It is for one goroutine at a time.
type Run struct {
	session Session
	run     *run
	// body, once it has been needed, stays in memory as long as this view.
	body *body
}

func (r *Run) loadBody() (err error) {
	if r.body == nil {
		r.body, err = r.run.loadBody(r.session.engine.journal)
	}
	return err
}

// ID never changes.
func (r *Run) ID() string { return r.run.record.ID }

// ConversationID is empty outside a conversation.
func (r *Run) ConversationID() string { return r.run.snapshot().Conversation }

// Summary returns the run's state without its result.
func (r *Run) Summary() api.Run { return r.run.summary() }

// Cancel stops the run, unless it has already ended.
func (r *Run) Cancel(why string) { r.run.cancel(why) }

// Wait returns once the run has its outcome and its processes are gone, or ctx
// ends. It fails only if the caller's key has stopped working.
func (r *Run) Wait(ctx context.Context) error {
	select {
	case <-r.run.done:
	case <-ctx.Done():
	case <-r.session.caller.Ended():
	}
	return r.session.caller.Revoked()
}

// View returns the run's state, with the outcome if there is one.
func (r *Run) View() (api.Run, error) {
	if err := r.session.caller.Revoked(); err != nil {
		return api.Run{}, err
	}
	if summary := r.Summary(); !summary.Finished() {
		return summary, nil
	} else if err := r.loadBody(); err != nil {
		return api.Run{}, err
	}
	return new(r.run.snapshot()).view(r.body), nil
}

// Deliver gives View to send. Once that reports an outcome sent, to a caller
// whose ctx had not ended, the run may be dropped early.
func (r *Run) Deliver(ctx context.Context, send func(api.Run) (sent bool)) error {
	view, err := r.View()
	present := ctx.Err() == nil // afterwards, a caller who has it all may already have hung up
	if err == nil && send(view) && view.Finished() && present {
		r.delivered("")
	}
	return err
}

// Watch gives send the events that follow event number after, in batches, up to
// the last, which it delivers. If quiet is set, send gets an empty batch after each such pause.
func (r *Run) Watch(ctx context.Context, after int, quiet time.Duration, send func([]api.Event) (sent bool)) error {
	if err := r.loadBody(); err != nil {
		return err
	}
	for ctx.Err() == nil && r.session.caller.Revoked() == nil {
		events, changed := r.run.events(r.body, after)
		if events == nil && changed == nil {
			break
		} else if events == nil && r.awaitChange(ctx, changed, quiet) {
			continue
		}
		if !send(events) {
			break
		}
		for _, event := range events {
			if after = event.ID; event.Type == api.EventDone {
				r.delivered("")
				return nil
			}
		}
	}
	return r.session.caller.Revoked()
}

// awaitChange reports false if it stayed quiet.
func (r *Run) awaitChange(ctx context.Context, changed <-chan struct{}, quiet time.Duration) bool {
	var pause <-chan time.Time
	if quiet > 0 {
		pause = time.After(quiet)
	}
	select {
	case <-changed:
	case <-ctx.Done():
	case <-r.session.caller.Ended():
	case <-pause:
		return false
	}
	return true
}

// DeliverFile gives an output file to send, which reports whether all of it went out.
func (r *Run) DeliverFile(name string, send func(*os.File, api.File) (sent bool)) error {
	if err := r.session.caller.Revoked(); err != nil {
		return err
	}
	record := r.run.snapshot()
	listed := record.files()
	if i := slices.IndexFunc(listed, func(file api.File) bool { return file.Name == name }); i >= 0 {
		if file, err := r.session.engine.config().Files.Folder(record.Folder).Open(i); err == nil {
			defer file.Close()
			if send(file, listed[i]) {
				r.delivered(name)
			}
			return nil
		}
	}
	return api.NotFound.Errorf("the run has no such file").WithHint("use a name from the files of the finished run")
}

func (r *Run) delivered(part string) {
	if !r.session.publisher {
		r.session.engine.noteDelivery(r.run, part)
	}
}

// Decide ends a run that waits for approval with refusal or, given nil, queues it.
func (r *Run) Decide(refusal error) error { return r.session.engine.decide(r.run, refusal) }
