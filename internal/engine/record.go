package engine

import (
	"bytes"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/text"
)

// record is what stays in memory of a run. Its JSON is part of the state folder's format.
type record struct {
	ID    string `json:"id"`
	State state  `json:"state"`
	// CallerID is who may see it, and Share whose share it counts in.
	CallerID string `json:"owner"`
	Share    string `json:"share"`
	Preview  string `json:"preview"`
	// Params are the values that it runs with. They are dropped with the request.
	Params jsontext.Value `json:"params,omitzero"`
	// Caller and Address are for the publisher to see.
	Caller  string `json:"caller,omitzero"`
	Address string `json:"address,omitzero"`
	// Key is the hash of the caller's idempotency key, and Fingerprint that of the request.
	Key          string `json:"key,omitzero"`
	Fingerprint  string `json:"fingerprint,omitzero"`
	Conversation string `json:"conversation,omitzero"`
	// Continues is the conversation that the run is a later turn of.
	Continues string `json:"continues,omitzero"`
	// Follows is the run that its new conversation has for a first turn.
	Follows string `json:"follows,omitzero"`

	// Commit and Ref are those of its checkout.
	Commit string `json:"commit,omitzero"`
	Ref    string `json:"ref,omitzero"`
	// CallerChanges says that the request came with a patch.
	CallerChanges bool `json:"caller_changes,omitzero"`

	Created  time.Time `json:"created"`
	Started  time.Time `json:"started,omitzero"`
	Finished time.Time `json:"finished,omitzero"`

	// Failure and Reply lack the long text, which the body holds.
	Failure  *api.Error `json:"failure,omitzero"`
	Reply    *api.Reply `json:"reply,omitzero"`
	Folder   string     `json:"folder,omitzero"`
	Attached []api.File `json:"attached,omitempty"`
	// These are what the request and the body count for in the byte budget.
	RequestSize int `json:"request_size,omitzero"`
	BodySize    int `json:"body_size,omitzero"`
}

// body is what a run wrote. Once that is in the state folder, it is in memory only while someone reads it.
type body struct {
	Log eventLog `json:"log"`
	// Stderr is the end of it, if that is shared. If not, PrivateStderr is, for the publisher.
	Stderr        string `json:"stderr,omitzero"`
	PrivateStderr string `json:"private_stderr,omitzero"`
	// JSON is the value in the output, if the request had a schema.
	JSON string `json:"json,omitzero"`
}

func (b *body) size() int { return b.Log.size() + len(b.Stderr) + len(b.PrivateStderr) + len(b.JSON) }

func (r *record) files() []api.File {
	if r.Reply == nil {
		return nil
	}
	return r.Reply.Files
}

// fail gives the record its outcome.
func (r *record) fail(failure *api.Error) {
	r.Failure, failure.RunID = failure, r.ID
	if failure.Code == api.Cancelled {
		r.State.become(cancelled)
	} else {
		r.State.become(failed)
	}
}

// summary leaves out the result and other long text.
func (r *record) summary() api.Run {
	summary := api.Run{
		RunID: r.ID, Status: string(r.State), Preview: r.Preview, ConversationID: r.Conversation, Commit: r.Commit, Ref: r.Ref,
		CreatedAt: shown(r.Created), StartedAt: shown(r.Started), FinishedAt: shown(r.Finished),
	}
	if r.Failure != nil {
		summary.Error = new(*r.Failure)
	}
	return summary
}

func shown(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// view is the summary with the outcome, of a run that has finished.
func (r *record) view(b *body) api.Run {
	view, output := r.summary(), b.Log.Output
	if view.Error != nil {
		limit := tailBytes
		if view.Error.Code == api.SchemaMismatch {
			limit = mismatchBytes
		}
		view.Error.Output, view.Error.Stderr = string(text.Tail(output, limit)), b.Stderr
		return view
	}
	// The output no longer changes, so all who read it can share its bytes.
	result := resultOf(output)
	view.Reply = new(*r.Reply)
	view.Result, view.Stderr = unsafe.String(unsafe.SliceData(result), len(result)), b.Stderr
	if b.JSON != "" {
		view.JSON = []byte(b.JSON)
	}
	if !utf8.Valid(result) {
		view.Result, view.ResultBase64 = strings.ToValidUTF8(view.Result, "\ufffd"), output
	}
	return view
}

func resultOf(output []byte) []byte { return bytes.TrimRight(output, "\r\n") }
