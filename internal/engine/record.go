package engine

import (
	"bytes"
	"strings"
	"time"
	"unicode/utf8"

	"relay/caller/api"
)

// record is all that is kept of a run. Its JSON is part of the state folder's format.
type record struct {
	ID      string `json:"id"`
	Owner   string `json:"owner"`
	Preview string `json:"preview"`
	// Caller and Address are for the relay's owner to see.
	Caller  string `json:"caller,omitzero"`
	Address string `json:"address,omitzero"`
	Pending bool   `json:"pending,omitzero"`
	// Key is the hash of the owner's idempotency key, and Fingerprint that of the request.
	Key          string `json:"key,omitzero"`
	Fingerprint  string `json:"fingerprint,omitzero"`
	Conversation string `json:"conversation,omitzero"`
	// Continues is the conversation that the run is a later turn of.
	Continues string `json:"continues,omitzero"`

	Created  time.Time `json:"created"`
	Started  time.Time `json:"started,omitzero"`
	Finished time.Time `json:"finished,omitzero"`

	Log     eventLog   `json:"log"`
	Failure *api.Error `json:"failure,omitzero"`
	// Reply lacks the result, which Log holds.
	Reply  *api.Reply `json:"reply,omitzero"`
	Folder string     `json:"folder,omitzero"`
}

func (r *record) status() string {
	switch {
	case r.Reply != nil:
		return api.StatusSucceeded
	case r.Failure != nil && r.Failure.Code == api.Cancelled:
		return api.StatusCancelled
	case r.Failure != nil:
		return api.StatusFailed
	case r.Pending:
		return api.StatusPendingApproval
	case r.Started.IsZero():
		return api.StatusQueued
	}
	return api.StatusRunning
}

func (r *record) files() []api.File {
	if r.Reply == nil {
		return nil
	}
	return r.Reply.Files
}

// size is what a finished run counts for in the byte budget.
func (r *record) size() int64 {
	size := r.Log.size()
	if r.Failure != nil {
		size += len(r.Failure.Output) + len(r.Failure.Stderr)
	}
	return int64(size)
}

// summary leaves out the result and other long text.
func (r *record) summary() api.Run {
	shown := func(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
	summary := api.Run{
		RunID: r.ID, Status: r.status(), Preview: r.Preview,
		CreatedAt: shown(r.Created), StartedAt: shown(r.Started), FinishedAt: shown(r.Finished),
	}
	if r.Failure != nil {
		summary.Error = new(*r.Failure)
		summary.Error.Output, summary.Error.Stderr = "", ""
	}
	return summary
}

func (r *record) reply() *api.Reply {
	if r.Reply == nil {
		return nil
	}
	reply := *r.Reply
	reply.Result = resultOf(r.Log.Output)
	if !utf8.ValidString(reply.Result) {
		reply.Result, reply.ResultBase64 = strings.ToValidUTF8(reply.Result, "\ufffd"), r.Log.Output
	}
	return &reply
}

func resultOf(output []byte) string { return string(bytes.TrimRight(output, "\r\n")) }
