package a2a

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"relay/caller/api"
	"relay/internal/engine"
)

// maxHeldLineEnds bounds what each stream holds back.
const maxHeldLineEnds = 8 << 10

type events = iter.Seq2[a2a.Event, error]

// SendStreamingMessage starts a run that outlives the stream.
func (h *Handler) SendStreamingMessage(ctx context.Context, request *a2a.SendMessageRequest) events {
	started, err := h.submit(request, h.Session.Start)
	return h.stream(ctx, started, err)
}

// SubscribeToTask replays the output from its start. Only 0.3 allows that for a finished task.
func (h *Handler) SubscribeToTask(ctx context.Context, request *a2a.SubscribeToTaskRequest) events {
	found, err := h.find(request.ID)
	if err == nil && !h.speaks03 && new(found.Summary()).Finished() {
		err = h.refuse(a2a.ErrUnsupportedOperation, errFinished())
	}
	return h.stream(ctx, found, err)
}

func (h *Handler) stream(ctx context.Context, r *engine.Run, err error) events {
	return func(yield func(a2a.Event, error) bool) {
		if err != nil {
			yield(nil, err)
			return
		}
		state := r.Summary()
		if state.Finished() { // a client would stop at a task that is over
			state.Status, state.Error = api.StatusRunning, nil
		}
		t := translator{handler: h, run: r, task: h.taskOf(r, state)}
		open := yield(new(*t.task), nil)
		if !open {
			return
		}
		err = r.Watch(ctx, 0, 0, func(events []api.Event) bool {
			var updates []a2a.Event
			for i := range events {
				updates = append(updates, t.translate(events[i])...)
				events[i].Text, events[i].Base64 = "", nil // no copy stays while the caller reads
			}
			for _, update := range updates {
				if open = yield(update, nil); !open {
					return false
				}
			}
			return true
		})
		if err != nil && open {
			yield(nil, h.refuse(nil, err))
		}
	}
}

// translator turns a run's events into a task's.
type translator struct {
	handler *Handler
	run     *engine.Run
	task    *a2a.Task
	begun   bool
	// mediaType is that of output that is not text.
	mediaType string
	// lineEnds wait for more output, so that the chunks add up to the result.
	lineEnds []byte
}

func (t *translator) translate(event api.Event) []a2a.Event {
	switch {
	case event.Type == api.EventDone:
		return t.ending(event.Run)
	case event.Type == api.EventProgress:
		return []a2a.Event{a2a.NewStatusUpdateEvent(t.task, a2a.TaskStateWorking, say(t.task, t.handler.Replies.Text(event.Text)))}
	case event.Type == api.EventOutput:
		piece := append([]byte(event.Text), event.Base64...)
		body := bytes.TrimRight(piece, "\r\n")
		if len(t.lineEnds)+len(piece)-len(body) > maxHeldLineEnds {
			body = piece
		} else if len(body) == 0 {
			t.lineEnds = append(t.lineEnds, piece...)
			return nil
		}
		output := slices.Concat(t.lineEnds, body)
		t.lineEnds = bytes.Clone(piece[len(body):])
		return []a2a.Event{t.chunk(output, false)}
	case event.Status == api.StatusRunning && t.task.Status.State == a2a.TaskStateSubmitted:
		return []a2a.Event{a2a.NewStatusUpdateEvent(t.task, a2a.TaskStateWorking, nil)}
	}
	return nil
}

func (t *translator) chunk(output []byte, last bool) a2a.Event {
	var artifact *a2a.Artifact
	if utf8.Valid(output) {
		artifact = result(a2a.NewTextPart(t.handler.Replies.Text(string(output))))
	} else {
		if t.mediaType == "" {
			t.mediaType = mediaTypeOf("", output)
		}
		artifact = result(t.handler.rawPart(output, t.mediaType))
	}
	defer func() { t.begun = true }()
	return &a2a.TaskArtifactUpdateEvent{TaskID: t.task.ID, ContextID: t.task.ContextID, Artifact: artifact, Append: t.begun, LastChunk: last}
}

func (t *translator) ending(state api.Run) (updates []a2a.Event) {
	if state.Reply != nil {
		if state.ResultBase64 == nil {
			t.lineEnds = nil
		}
		updates = append(updates, t.chunk(t.lineEnds, true))
		for _, artifact := range t.handler.artifacts(t.run, state.Reply, maxInlineBytes)[1:] {
			updates = append(updates, &a2a.TaskArtifactUpdateEvent{TaskID: t.task.ID, ContextID: t.task.ContextID, Artifact: artifact, LastChunk: true})
		}
	}
	task := t.handler.taskOf(t.run, state)
	return append(updates, &a2a.TaskStatusUpdateEvent{TaskID: task.ID, ContextID: task.ContextID, Status: task.Status, Metadata: task.Metadata})
}
