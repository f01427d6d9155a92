package api

import "time"

// Statuses of a run.
const (
	StatusPendingApproval = "pending_approval"
	StatusQueued          = "queued"
	StatusRunning         = "running"
	StatusSucceeded       = "succeeded"
	StatusFailed          = "failed"
	StatusCancelled       = "cancelled"
)

// Run is the state of a run.
type Run struct {
	RunID string `json:"run_id,omitzero"`
	// Status is one of the Status constants, such as [StatusRunning].
	Status string `json:"status,omitzero"`
	// Position is its place in the queue, from 1, while it is queued.
	Position   int       `json:"position,omitzero"`
	CreatedAt  time.Time `json:"created_at,omitzero"`
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	// Preview is the start of the request.
	Preview string `json:"preview,omitzero"`
	// ConversationID is empty outside a conversation. One whose first turn fails is not kept.
	ConversationID string `json:"conversation_id,omitzero"`
	// Commit and Ref are those of its private checkout, once it has one.
	Commit string `json:"commit,omitzero"`
	Ref    string `json:"ref,omitzero"`
	// Reply is set once it has succeeded, and Error once it has ended otherwise.
	*Reply
	Error *Error `json:"error,omitzero"`
}

// Finished reports whether the run has its outcome.
func (r *Run) Finished() bool {
	return r.Status == StatusSucceeded || r.Status == StatusFailed || r.Status == StatusCancelled
}

// Types of event.
const (
	EventStatus   = "status"
	EventOutput   = "output"
	EventProgress = "progress"
	EventDraft    = "draft"
	EventDone     = "done"
)

// Event is one entry in a run's log.
type Event struct {
	// Type is one of the Event constants, such as [EventOutput]. Ignore any other.
	Type string `json:"type"`
	ID   int    `json:"id,omitzero"`
	// Text is output, a line of progress, or the next piece of a draft. Output that is not UTF-8 is in Base64.
	Text   string `json:"text,omitzero"`
	Base64 []byte `json:"base64,omitzero"`
	// Run has the Status and Position of a status event, and all of a finished run.
	Run
}
