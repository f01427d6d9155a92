package wire

import "relay/caller/api"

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
