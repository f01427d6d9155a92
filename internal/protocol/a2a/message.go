package a2a

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/wire"
)

// submit starts the run that a message asks for.
func (h *Handler) submit(sent *a2a.SendMessageRequest, start func(engine.Request) (*engine.Run, error)) (*engine.Run, error) {
	message := sent.Message
	switch err := h.checkVersion(); {
	case err != nil:
		return nil, err
	case message == nil || message.ID == "" || message.Role != a2a.MessageRoleUser || len(message.Parts) == 0 || slices.Contains(message.Parts, nil):
		return nil, h.refuse(nil, api.InvalidRequest.Errorf("the message is incomplete").WithHint(`send {"messageId":"1","role":"ROLE_USER","parts":[{"text":"hello"}]}`))
	case sent.Config != nil && sent.Config.PushConfig != nil:
		return nil, a2a.ErrPushNotificationNotSupported
	case message.TaskID != "":
		if _, err := h.find(message.TaskID); err != nil {
			return nil, err
		}
		return nil, h.refuse(a2a.ErrUnsupportedOperation, api.InvalidRequest.Errorf("a task takes only one message").WithHint("follow up with its contextId, and no taskId"))
	}
	request := engine.Request{IdempotencyKey: h.idempotencyKey}
	request.ConversationID, request.NewConversation = message.ContextID, message.ContextID == ""
	if err := h.readParts(message.Parts, &request); err != nil {
		request.Folder.Remove()
		return nil, err
	}
	started, err := start(request)
	if errors.Is(err, api.ConversationNotFound) {
		err = api.ConversationNotFound.Errorf("there is no such context: its first task has not completed, or it has expired").WithHint("send no contextId to start one")
	}
	if err != nil {
		return nil, h.refuse(nil, err)
	}
	return started, nil
}

// readParts joins text and data by blank lines, and saves files.
func (h *Handler) readParts(parts a2a.ContentParts, into *engine.Request) error {
	var blocks [][]byte
	for i, part := range parts {
		switch content := part.Content.(type) {
		case a2a.Text:
			blocks = append(blocks, []byte(content))
		case a2a.Data:
			blocks = append(blocks, h.dataOf(i, content))
		case a2a.Raw:
			if err := h.receive(cmp.Or(part.Filename, fmt.Sprint("part-", i+1)), content, into); err != nil {
				return err
			}
		default:
			return h.refuse(a2a.ErrUnsupportedContentType, api.InvalidRequest.Errorf("a relay never fetches a URL").WithHint("send the file's bytes in a raw part"))
		}
	}
	into.Input = bytes.Join(blocks, []byte("\n\n"))
	return nil
}

// dataOf returns a part's JSON as it was sent, as the library rounds large numbers.
func (h *Handler) dataOf(part int, decoded a2a.Data) []byte {
	if sent := h.envelope.Params.Message.Parts; part < len(sent) && sent[part].Data != nil {
		return sent[part].Data
	}
	return wire.Marshal(decoded.Value)
}

func (h *Handler) receive(name string, content []byte, into *engine.Request) (err error) {
	if h.Files == nil {
		return h.refuse(a2a.ErrUnsupportedContentType, wire.TakesNoFiles())
	}
	if into.Folder == nil {
		into.Folder, err = h.Files.New()
	}
	if err == nil {
		err = into.Folder.Receive(name, bytes.NewReader(content))
	}
	if err != nil {
		return h.refuse(nil, err)
	}
	return nil
}
