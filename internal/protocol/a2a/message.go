package a2a

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-json-experiment/json/jsontext"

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
		example := `{"messageId":"1","role":"ROLE_USER","parts":[{"text":"hello"}]}`
		if h.speaks03 {
			example = `{"kind":"message","messageId":"1","role":"user","parts":[{"kind":"text","text":"hello"}]}`
		}
		return nil, h.refuse(nil, api.InvalidRequest.Errorf("the message is incomplete").WithHint("send %s", example))
	case sent.Config != nil && sent.Config.PushConfig != nil:
		return nil, a2a.ErrPushNotificationNotSupported
	case message.TaskID != "":
		if _, err := h.find(message.TaskID); err != nil {
			return nil, err
		}
		return nil, h.refuse(a2a.ErrUnsupportedOperation, api.InvalidRequest.Errorf("a task takes only one message").WithHint("follow up with its contextId, and no taskId"))
	}
	request := engine.Request{IdempotencyKey: h.idempotencyKey}
	request.OutputSchema, h.contextID = h.outputSchema, message.ContextID
	if err := h.Session.Address(&request, message.ContextID); err != nil {
		return nil, h.refuse(nil, err)
	}
	if err := h.readParts(message.Parts, &request); err != nil {
		request.Folder.Remove()
		return nil, err
	}
	started, err := start(request)
	if errors.Is(err, api.ConversationNotFound) && !request.NewConversation {
		err = api.ConversationNotFound.Errorf("there is no such context: its first task has not completed, or it has expired").WithHint("send no contextId to start one")
	}
	if err != nil {
		return nil, h.refuse(nil, err)
	}
	return started, nil
}

// readParts joins text and data by blank lines, and saves files. The first data part may be the parameters.
func (h *Handler) readParts(parts a2a.ContentParts, into *engine.Request) error {
	defer h.message.Release()
	var blocks [][]byte
	for i, part := range parts {
		switch content := part.Content.(type) {
		case a2a.Text:
			blocks = append(blocks, h.textOf(i, content))
		case a2a.Data:
			if h.TakesParams && into.Params == nil {
				into.Params = h.dataOf(i, content)
			} else {
				blocks = append(blocks, h.dataOf(i, content))
			}
		case a2a.Raw:
			if err := h.receive(cmp.Or(part.Filename, nameFor(i, part.MediaType)), h.rawOf(i, content), into); err != nil {
				return err
			}
		default:
			return h.refuse(a2a.ErrUnsupportedContentType, api.InvalidRequest.Errorf("a relay never fetches a URL").WithHint("send the file's bytes in the part"))
		}
	}
	if len(blocks) == 1 {
		into.Input = blocks[0]
	} else {
		into.Input = bytes.Join(blocks, []byte("\n\n"))
	}
	return nil
}

// nameFor names a file that came without one. Agents tell an image by its extension.
func nameFor(part int, mediaType string) string {
	name := fmt.Sprint("part-", part+1)
	switch mediaType {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return name + "." + path.Base(mediaType)
	}
	return name
}

// lifted returns a field of a part as it was sent. It is nil if the name was in
// another case, which only the library takes.
func (h *Handler) lifted(part int, field string) jsontext.Value {
	return h.message.Content[pointerTo(part, field)]
}

func (h *Handler) textOf(part int, decoded a2a.Text) []byte {
	if sent := h.lifted(part, "text"); sent != nil {
		return unquote(sent)
	}
	return []byte(decoded)
}

// dataOf keeps the JSON as it was sent, as the library rounds large numbers.
func (h *Handler) dataOf(part int, decoded a2a.Data) []byte {
	if sent := h.lifted(part, "data"); sent != nil {
		return bytes.Clone(sent)
	}
	return wire.Marshal(decoded.Value)
}

func (h *Handler) rawOf(part int, decoded a2a.Raw) io.Reader {
	switch sent := h.lifted(part, "raw"); {
	case sent == nil:
		return bytes.NewReader(decoded)
	case bytes.IndexByte(sent, '\\') >= 0:
		return base64.NewDecoder(base64.StdEncoding, bytes.NewReader(unquote(sent)))
	default:
		return base64.NewDecoder(base64.StdEncoding, bytes.NewReader(sent[1:len(sent)-1]))
	}
}

func unquote(quoted jsontext.Value) []byte {
	plain, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted) // half a surrogate pair becomes U+FFFD
	return plain
}

func (h *Handler) receive(name string, content io.Reader, into *engine.Request) (err error) {
	if h.Files == nil {
		return h.refuse(a2a.ErrUnsupportedContentType, wire.TakesNoFiles())
	}
	if into.Folder == nil {
		into.Folder, err = h.Files.New()
	}
	if err == nil {
		err = into.Folder.Receive(name, content)
	}
	if _, corrupt := errors.AsType[base64.CorruptInputError](err); corrupt || errors.Is(err, io.ErrUnexpectedEOF) {
		err = api.InvalidRequest.Errorf("a file's bytes are not base64").WithHint("use standard base64, with padding")
	}
	if err != nil {
		return h.refuse(nil, err)
	}
	return nil
}
