package a2a

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-json-experiment/json/jsontext"

	"relay/internal/wire"
)

// writer03 words the library's replies as A2A 0.3. The library writes each reply, and each event's data, at once.
type writer03 struct{ http.ResponseWriter }

func (w writer03) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

func (w writer03) Write(p []byte) (int, error) {
	start := bytes.IndexByte(p, '{')
	end := bytes.LastIndexByte(p, '}') + 1
	if start < 0 || end < start { // an event's ID, or a keep-alive
		return w.ResponseWriter.Write(p)
	}
	var reply reply03
	if err := wire.Unmarshal(p[start:end], &reply); err != nil {
		return 0, err
	}
	reply.translate()
	if _, err := w.ResponseWriter.Write(slices.Concat(p[:start], wire.Marshal(reply), p[end:])); err != nil {
		return 0, err
	}
	return len(p), nil
}

// The types below have the fields of both versions. Each is read as 1.0, and translate moves what differs.

type reply03 struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Result  *result03      `json:"result,omitzero"`
	Error   *struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
		Data    any    `json:"data,omitzero"`
	} `json:"error,omitzero"`
}

func (r *reply03) translate() {
	if r.Result != nil {
		r.Result = r.Result.translate()
	} else if r.Error != nil {
		// The details were a list, which ends with the ErrorInfo.
		details, _ := r.Error.Data.([]any)
		for _, detail := range details {
			info, _ := detail.(map[string]any)
			r.Error.Data = info["metadata"]
		}
	}
}

// result03 is a task or an update of one.
type result03 struct {
	Task           *result03 `json:"task,omitzero"`
	StatusUpdate   *result03 `json:"statusUpdate,omitzero"`
	ArtifactUpdate *result03 `json:"artifactUpdate,omitzero"`

	Kind      string `json:"kind"`
	ID        string `json:"id,omitzero"`
	TaskID    string `json:"taskId,omitzero"`
	ContextID string `json:"contextId"`
	Status    *struct {
		State     string     `json:"state"`
		Message   *content03 `json:"message,omitzero"`
		Timestamp string     `json:"timestamp,omitzero"`
	} `json:"status,omitzero"`
	Final     *bool          `json:"final,omitzero"`
	Artifacts []*content03   `json:"artifacts,omitzero"`
	Artifact  *content03     `json:"artifact,omitzero"`
	Append    bool           `json:"append,omitzero"`
	LastChunk bool           `json:"lastChunk,omitzero"`
	Metadata  jsontext.Value `json:"metadata,omitzero"`
}

func (r *result03) translate() *result03 {
	inner := cmp.Or(r.Task, r.StatusUpdate, r.ArtifactUpdate, r)
	switch inner {
	case r.StatusUpdate:
		inner.Kind, inner.Final = "status-update", new(a2a.TaskState(inner.Status.State).Terminal())
	case r.ArtifactUpdate:
		inner.Kind = "artifact-update"
		inner.Artifact.translate()
	default:
		inner.Kind = "task"
	}
	if status := inner.Status; status != nil {
		if status.State = strings.ToLower(strings.TrimPrefix(status.State, "TASK_STATE_")); status.Message != nil {
			status.Message.Kind, status.Message.Role = "message", "agent"
			status.Message.translate()
		}
	}
	for _, artifact := range inner.Artifacts {
		artifact.translate()
	}
	return inner
}

// content03 is a message or an artifact.
type content03 struct {
	Kind       string    `json:"kind,omitzero"`
	MessageID  string    `json:"messageId,omitzero"`
	Role       string    `json:"role,omitzero"`
	TaskID     string    `json:"taskId,omitzero"`
	ContextID  string    `json:"contextId,omitzero"`
	ArtifactID string    `json:"artifactId,omitzero"`
	Name       string    `json:"name,omitzero"`
	Parts      []*part03 `json:"parts"`
}

type part03 struct {
	Raw       *string `json:"raw,omitzero"`
	URL       string  `json:"url,omitzero"`
	Filename  string  `json:"filename,omitzero"`
	MediaType string  `json:"mediaType,omitzero"`

	Kind     string          `json:"kind"`
	Text     *string         `json:"text,omitzero"`
	Data     jsontext.Value  `json:"data,omitzero"`
	File     *file03         `json:"file,omitzero"`
	Metadata map[string]bool `json:"metadata,omitzero"`
}

type file03 struct {
	Name     string  `json:"name,omitzero"`
	MimeType string  `json:"mimeType,omitzero"`
	Bytes    *string `json:"bytes,omitzero"`
	URI      string  `json:"uri,omitzero"`
}

func (c *content03) translate() {
	for _, p := range c.Parts {
		switch {
		case p.Text != nil:
			*p = part03{Kind: "text", Text: p.Text}
		case p.Data == nil:
			*p = part03{Kind: "file", File: &file03{Name: p.Filename, MimeType: p.MediaType, Bytes: p.Raw, URI: p.URL}}
		case p.Data.Kind() == '{':
			*p = part03{Kind: "data", Data: p.Data}
		default: // 0.3 has only objects, and this is how the official SDKs wrap the rest
			*p = part03{Kind: "data", Data: wire.Marshal(map[string]any{"value": p.Data}), Metadata: map[string]bool{"data_part_compat": true}}
		}
	}
}
