package a2a

import (
	"cmp"
	"context"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/wire"
)

const (
	resultArtifact = "result"
	jsonArtifact   = "json"
	// maxInlineBytes keeps a reply within what clients take in one event.
	maxInlineBytes = 4 << 20
)

var states = map[string]a2a.TaskState{
	api.StatusPendingApproval: a2a.TaskStateSubmitted,
	api.StatusQueued:          a2a.TaskStateSubmitted,
	api.StatusRunning:         a2a.TaskStateWorking,
	api.StatusSucceeded:       a2a.TaskStateCompleted,
	api.StatusFailed:          a2a.TaskStateFailed,
	api.StatusCancelled:       a2a.TaskStateCanceled,
}

// taskOf describes a run in the given state, without artifacts.
func (h *Handler) taskOf(r *engine.Run, state api.Run) *a2a.Task {
	task := &a2a.Task{ID: a2a.TaskID(r.ID()), ContextID: cmp.Or(h.contextID, r.ConversationName())}
	task.Status = a2a.TaskStatus{State: states[state.Status], Timestamp: new(cmp.Or(state.FinishedAt, state.StartedAt, state.CreatedAt))}
	switch {
	case state.Error != nil:
		task.Status.Message = say(task, state.Error.Message+"; "+state.Error.Hint)
		if task.SetMeta("error", metadataOf(state.Error)); state.Error.Code == api.Denied {
			task.Status.State = a2a.TaskStateRejected
		}
	case state.Reply != nil:
		rest := *state.Reply
		rest.Result, rest.ResultBase64, rest.JSON = "", nil, nil
		task.Metadata = metadataOf(rest)
		if delete(task.Metadata, "result"); rest.AnswerTruncated {
			task.Status.Message = say(task, wire.TruncatedWarning)
		}
	case state.Status == api.StatusPendingApproval:
		task.Status.Message = say(task, "waiting for the publisher's approval")
	}
	return task
}

func say(task *a2a.Task, text string) *a2a.Message {
	return a2a.NewMessageForTask(a2a.MessageRoleAgent, task, a2a.NewTextPart(text))
}

// deliver returns the whole task, which the engine may then drop early.
func (h *Handler) deliver(ctx context.Context, r *engine.Run) (task *a2a.Task, err error) {
	if err := r.Deliver(ctx, func(state api.Run) bool {
		task = h.taskOf(r, state)
		task.Artifacts = h.artifacts(r, state.Reply, maxInlineBytes)
		return true
	}); err != nil {
		return nil, h.refuse(nil, err)
	}
	return task, nil
}

// artifacts are the result, its value if a schema was given, then the files: inline while there is room, and else by URL.
func (h *Handler) artifacts(r *engine.Run, reply *api.Reply, room int64) []*a2a.Artifact {
	if reply == nil {
		return nil
	}
	var all []*a2a.Artifact
	if raw := reply.ResultBase64; raw != nil {
		all = append(all, result(h.rawPart(raw, mediaTypeOf("", raw))))
	} else {
		all = append(all, result(a2a.NewTextPart(h.Replies.Text(reply.Result))))
	}
	if reply.JSON != nil {
		value := a2a.NewDataPart(reply.JSON)
		value.MediaType = "application/json"
		all = append(all, &a2a.Artifact{ID: jsonArtifact, Name: jsonArtifact, Parts: a2a.ContentParts{value}})
	}
	reply.Result, reply.ResultBase64 = "", nil // no copy stays while the caller reads
	for _, file := range reply.Files {
		part := a2a.NewFileURLPart(a2a.URL(h.URL+wire.RunsPath+"/"+r.ID()+"/files/"+url.PathEscape(file.Name)), "")
		if file.Size < room {
			// One that cannot be read stays a URL.
			_ = r.DeliverFile(file.Name, func(opened *os.File, _ api.File) bool {
				content, err := h.Replies.File(opened, file.Size)
				if err == nil {
					part, room = a2a.NewRawPart(content), room-file.Size
				}
				return err == nil
			})
		}
		part.Filename, part.MediaType = file.Name, mediaTypeOf(file.Name, nil)
		all = append(all, &a2a.Artifact{ID: a2a.ArtifactID("file:" + file.Name), Name: file.Name, Parts: a2a.ContentParts{part}})
	}
	return all
}

func (h *Handler) rawPart(content []byte, mediaType string) *a2a.Part {
	part := a2a.NewRawPart(h.Replies.Bytes(content))
	part.MediaType = mediaType
	return part
}

// mediaTypeOf goes by a file's name, or else by how its content starts.
func mediaTypeOf(name string, content []byte) string {
	found := mime.TypeByExtension(path.Ext(name))
	if found == "" && len(content) > 0 {
		if sniffed := http.DetectContentType(content); !strings.HasPrefix(sniffed, "text/") { // it is known not to be UTF-8
			found = sniffed
		}
	}
	found, _, _ = strings.Cut(found, ";")
	return cmp.Or(found, "application/octet-stream")
}

func result(part *a2a.Part) *a2a.Artifact {
	return &a2a.Artifact{ID: resultArtifact, Name: resultArtifact, Parts: a2a.ContentParts{part}}
}
