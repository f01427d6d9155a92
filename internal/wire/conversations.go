package wire

import (
	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
)

// ConversationsPath lists a caller's conversations.
const ConversationsPath = "/v1/conversations"

// MaxPageItems is the most conversations or turns in one reply.
const MaxPageItems = 100

// Page asks for up to Limit items, from where an earlier reply's Next points.
type Page struct {
	Cursor string
	Limit  int
}

// ConversationList is a page of conversations.
type ConversationList struct {
	Conversations []api.Conversation `json:"conversations"`
	Next          string             `json:"next_cursor,omitzero"`
}

// TranscriptPage is a conversation with a page of its turns.
type TranscriptPage struct {
	api.Transcript
	Next string `json:"next_cursor,omitzero"`
}

// SentRequest is what a run was asked. Bytes that are not UTF-8 show as U+FFFD.
type SentRequest struct {
	Input    string         `json:"input"`
	Params   jsontext.Value `json:"params,omitzero"`
	Attached []api.File     `json:"attached,omitempty"`
}
