package api

import "encoding/json"

// Reply is the answer of a run that succeeded.
type Reply struct {
	Capability string `json:"capability"`
	// Result is the command's stdout without its trailing line ends.
	Result string `json:"result"`
	// JSON is the answer as a value, if the request had an output schema.
	JSON json.RawMessage `json:"json,omitzero"`
	// ResultBase64 is the exact stdout, set only if that is not UTF-8.
	ResultBase64   []byte `json:"result_base64,omitzero"`
	RunID          string `json:"run_id,omitzero"`
	ConversationID string `json:"conversation_id,omitzero"`
	// HistoryTruncated says that the command did not see all earlier turns.
	HistoryTruncated bool `json:"history_truncated,omitzero"`
	// AnswerTruncated says that the model cut its answer short.
	AnswerTruncated bool `json:"answer_truncated,omitzero"`
	// ThreadRestarted says that the agent went on from relay's transcript, in a new thread.
	ThreadRestarted bool   `json:"thread_restarted,omitzero"`
	Usage           *Usage `json:"usage,omitzero"`
	// Commit is where a private checkout began, and Ref the published ref that it is on.
	Commit string `json:"commit,omitzero"`
	Ref    string `json:"ref,omitzero"`
	// Changes sums up the output file changes.patch, which is absent if nothing has changed.
	Changes *Changes `json:"changes,omitzero"`
	// Files lists what the command left in its output folder.
	Files []File `json:"files,omitempty"`
	// Stderr is the end of the command's stderr, if the publisher shares it.
	Stderr string `json:"stderr,omitzero"`
}

// Changes is what a conversation has changed in its checkout so far.
type Changes struct {
	Files      int `json:"files"`
	Insertions int `json:"insertions"`
	Deletions  int `json:"deletions"`
}

// Usage is what one run spent at its model.
type Usage struct {
	// InputTokens includes those read from a cache.
	InputTokens  int64 `json:"input_tokens"`
	OutputTokens int64 `json:"output_tokens"`
	// CostUSD is the agent's own estimate, or 0 if it gives none.
	CostUSD float64 `json:"cost_usd,omitzero"`
}

// Add adds other to the usage.
func (u *Usage) Add(other Usage) {
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.CostUSD += other.CostUSD
}

// File describes a file of a run.
type File struct {
	// Name is relative, with slashes between folders.
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}
