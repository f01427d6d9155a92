package a2a

import (
	"bytes"
	"errors"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-json-experiment/json/jsontext"

	"relay/internal/wire"
)

// maxFileFieldBytes bounds what a file part has beside its content.
const maxFileFieldBytes = 4 << 10

// methodFor03 returns the 1.0 name of a method of A2A 0.3, or "" for any other.
func methodFor03(method string) string {
	switch method {
	case "message/send":
		return "SendMessage"
	case "message/stream":
		return "SendStreamingMessage"
	case "tasks/get":
		return "GetTask"
	case "tasks/cancel":
		return "CancelTask"
	case "tasks/resubscribe":
		return "SubscribeToTask"
	case "tasks/pushNotificationConfig/set", "tasks/pushNotificationConfig/get", "tasks/pushNotificationConfig/list", "tasks/pushNotificationConfig/delete":
		return "GetTaskPushNotificationConfig" // all get the same refusal
	case "agent/getAuthenticatedExtendedCard":
		return "GetExtendedAgentCard"
	}
	return ""
}

// from03 words a request of A2A 0.3 as one of 1.0.
func (h *Handler) from03(sent envelope, p params) ([]byte, error) {
	type object = map[string]any
	parts := make([]object, len(p.Message.Parts))
	for i, part := range p.Message.Parts {
		switch {
		case countSet(part.Text, part.Data, part.File) != 1:
			return nil, errors.New("a part needs exactly one of text, data and file")
		case part.Text != nil:
			parts[i] = object{"text": part.Text}
		case part.Data != nil:
			parts[i] = object{"data": part.Data}
		default:
			file, err := fieldsOf(h.lifted(i, "file"))
			if err != nil {
				return nil, err
			}
			parts[i] = object{"filename": file["name"], "mediaType": file["mimeType"], "url": "about:blank"}
			if content := file["bytes"]; content != nil {
				delete(parts[i], "url")
				parts[i]["raw"], h.message.Content[pointerTo(i, "raw")] = "AAAA", content
			}
		}
	}
	message := object{"messageId": p.Message.ID, "contextId": p.Message.ContextID, "taskId": p.Message.TaskID, "parts": parts}
	if string(p.Message.Role) == `"user"` {
		message["role"] = a2a.MessageRoleUser
	}
	config := object{"returnImmediately": string(p.Configuration.Blocking) == "false"}
	if isSet(p.Configuration.Push) {
		config["taskPushNotificationConfig"] = object{}
	}
	return wire.Marshal(object{
		"jsonrpc": sent.Version, "id": sent.ID, "method": methodFor03(sent.Method),
		"params": object{"id": p.ID, "message": message, "configuration": config},
	}), nil
}

// fieldsOf returns the strings of a part's file as slices of it, since its bytes can be large.
func fieldsOf(file jsontext.Value) (map[string]jsontext.Value, error) {
	malformed := errors.New(`a part's file must be like {"name":"a.png","mimeType":"image/png","bytes":"BASE64"}`)
	decoder := jsontext.NewDecoder(bytes.NewBuffer(file), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if _, err := decoder.ReadToken(); err != nil {
		return nil, malformed
	}
	fields := map[string]jsontext.Value{}
	for decoder.PeekKind() == '"' {
		token, _ := decoder.ReadToken() // the JSON has been checked
		name := token.String()
		value, _ := decoder.ReadValue()
		if end := int(decoder.InputOffset()); value.Kind() == '"' {
			fields[name] = file[end-len(value) : end]
		}
		if int(decoder.InputOffset())-len(fields["bytes"]) > maxFileFieldBytes {
			return nil, errors.New("a file's name, type or URI is too long")
		}
	}
	if countSet(fields["bytes"], fields["uri"]) != 1 {
		return nil, malformed
	}
	return fields, nil
}
