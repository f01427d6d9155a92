package engine

import (
	"strings"
	"time"
	"weak"

	"relay/caller/api"
	"relay/internal/wire"
)

// outcome is how a run ended.
type outcome struct {
	record record
	// conversation is nil unless the run changed one.
	conversation *turnOutcome
	// saved says that the state folder has the run's body.
	saved bool
}

// conclude saves the outcome. A success that cannot be saved is a failure.
func (e *Engine) conclude(r *run, answer answer, err error, stderr *stderrWriter) (end outcome) {
	var unfinished record
	var final body // watchers go on marking the run's own
	r.update(func() {
		r.body.Log.Output = fitted(r.body.Log.Output)
		r.body.Log.publish(len(r.body.Log.Output))
		r.body.Log.seen = len(r.body.Log.Entries)
		if r.config.ShareStderr {
			r.body.Stderr = stderr.String()
		} else if e.journal != nil { // without a state folder, only the log can show it
			r.body.PrivateStderr = strings.ToValidUTF8(stderr.String(), "\ufffd")
		}
		r.body.JSON = answer.json
		unfinished, final = r.record, *r.body
	})
	unfinished.Finished, unfinished.BodySize = time.Now(), final.size()
	var unsaved []byte
	if r.requestSaved != nil && <-r.requestSaved != nil {
		unsaved = r.request.Input
	}
	save := func() error {
		if err := e.journal.conclude(&end.record, unsaved, &final, end.conversation, r.ticket); err != nil {
			return failureOf(wire.Storage(err))
		}
		end.saved = e.journal != nil
		return nil
	}
	if err == nil {
		end = e.success(r, unfinished, answer, final.Log.Output)
		if err = save(); err == nil {
			return end
		}
	}
	r.request.Folder.Remove()
	end = outcome{}
	if r.turn != nil && answer.started {
		end.conversation = r.turn.abandoned(!answer.untouched)
	}
	fail := func(err error) {
		end.record = unfinished
		end.record.fail(wire.AsError(err, api.Cancelled))
		end.record.Failure.Usage = answer.usage
	}
	fail(err)
	if err := save(); err != nil {
		fail(err)
	}
	return end
}

func (e *Engine) success(r *run, unfinished record, answer answer, output []byte) outcome {
	end := outcome{record: unfinished}
	end.record.Reply = answer.reply
	end.record.State.become(succeeded)
	if folder := r.request.Folder; len(answer.reply.Files) > 0 {
		folder.Finish()
		end.record.Folder = folder.Name
	} else {
		folder.Remove()
	}
	if r.turn != nil {
		latest := savedTurn{RunID: unfinished.ID, At: unfinished.Finished, User: string(r.request.Input), Assistant: string(resultOf(output))}
		end.conversation = r.turn.answered(latest, answer.thread, r.config.MaxHistoryBytes)
		end.conversation.Saved, end.conversation.Commit, end.conversation.Ref = answer.saved, answer.reply.Commit, answer.reply.Ref
	}
	return end
}

// retire frees all that the run held before it publishes the outcome, so the
// caller's next request is not refused as BUSY.
func (e *Engine) retire(r *run, end outcome) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if after := end.conversation; after != nil {
		e.updateConversation(r.turn.target, after.savedConversation, after.turns)
		e.adopt(r.turn.seed, r.turn.target)
	}
	e.release(r)
	r.update(func() {
		// Field by field, as others read those that never change without a lock.
		r.record.State.become(end.record.State)
		r.record.Finished, r.record.Reply, r.record.Failure = end.record.Finished, end.record.Reply, end.record.Failure
		r.record.Folder, r.record.BodySize = end.record.Folder, end.record.BodySize
		input := r.request.Input
		if r.request, r.turn = (Request{}), nil; end.saved {
			r.body, r.shared = nil, weak.Make(r.body)
		} else {
			r.request.Input = input
		}
	})
	e.keep(r, false)
	close(r.done)
}
