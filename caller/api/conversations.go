package api

import (
	"encoding/json"
	"time"
)

// Conversation is one of a caller's conversations, as a list shows it.
type Conversation struct {
	ConversationID string `json:"conversation_id"`
	// Title is the start of its first request.
	Title string `json:"title"`
	// Turns counts those that are kept, and those under way.
	Turns int `json:"turns"`
	// Running says that a turn is under way.
	Running   bool      `json:"running,omitzero"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Transcript is a conversation with its turns, oldest first.
type Transcript struct {
	ConversationID string    `json:"conversation_id"`
	Title          string    `json:"title"`
	CreatedAt      time.Time `json:"created_at"`
	UpdatedAt      time.Time `json:"updated_at"`
	// HistoryTruncated says that earlier text is no longer kept.
	HistoryTruncated bool   `json:"history_truncated,omitzero"`
	Turns            []Turn `json:"turns"`
	// Commit and Ref are where its private checkout began, if it has one.
	Commit string `json:"commit,omitzero"`
	Ref    string `json:"ref,omitzero"`
}

// Turn is a request and its answer. Bytes that are not UTF-8 show as U+FFFD.
type Turn struct {
	RunID string `json:"run_id,omitzero"`
	// Status is [StatusSucceeded], or that of a run under way. A turn that failed is not kept.
	Status string `json:"status"`
	Input  string `json:"input"`
	// Params are the values that the turn ran with, if the capability has parameters.
	Params     *json.RawMessage `json:"params,omitzero"`
	Result     string           `json:"result"`
	FinishedAt time.Time        `json:"finished_at,omitzero"`
}
