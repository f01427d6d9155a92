package a2a

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"relay/internal/protocol"
	"relay/internal/wire"
)

// envelope is what relay reads of a request ahead of the library.
type envelope struct {
	Version jsontext.Value `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  string         `json:"method"`
	Params  jsontext.Value `json:"params"`
}

// params are those of any method, in either version.
type params struct {
	ID      jsontext.Value `json:"id"`
	Message struct {
		ID        jsontext.Value `json:"messageId"`
		ContextID jsontext.Value `json:"contextId"`
		TaskID    jsontext.Value `json:"taskId"`
		Role      jsontext.Value `json:"role"`
		Parts     []struct {
			Text jsontext.Value `json:"text"`
			Raw  jsontext.Value `json:"raw"`
			URL  jsontext.Value `json:"url"`
			Data jsontext.Value `json:"data"`
			File jsontext.Value `json:"file"`
		} `json:"parts"`
		Metadata options `json:"metadata"`
	} `json:"message"`
	Configuration struct {
		Blocking jsontext.Value `json:"blocking"`
		Push     jsontext.Value `json:"pushNotificationConfig"`
	} `json:"configuration"`
	Metadata options `json:"metadata"`
}

// options are what relay takes from metadata.
type options struct {
	Schema      jsontext.Value `json:"outputSchema"`
	SnakeSchema jsontext.Value `json:"output_schema"`
}

func (p params) outputSchema() jsontext.Value {
	given := []jsontext.Value{p.Metadata.Schema, p.Metadata.SnakeSchema, p.Message.Metadata.Schema, p.Message.Metadata.SnakeSchema}
	if i := slices.IndexFunc(given, isSet); i >= 0 {
		return given[i]
	}
	return nil
}

func isSet(value jsontext.Value) bool { return value != nil && value.Kind() != 'n' }

func countSet(values ...jsontext.Value) int {
	return len(slices.DeleteFunc(values, func(v jsontext.Value) bool { return v == nil }))
}

const partsPointer = "/params/message/parts"

func pointerTo(part int, field string) jsontext.Pointer {
	return jsontext.Pointer(fmt.Sprint(partsPointer, "/", part, "/", field))
}

// Content is the text, data or file of a message's parts.
func Content() protocol.Content {
	return protocol.Content{Depth: 5, Placeholder: func(at jsontext.Pointer, kind jsontext.Kind) string {
		field := at.LastToken()
		if at.Parent().Parent() == partsPointer && (field == "data" && kind != 'n' || (field == "text" || field == "raw") && kind == '"' || field == "file" && kind == '{') {
			return `"AAAA"` // valid as any of them
		}
		return ""
	}}
}

// screen returns the request as the library is to get it, or a mistake in its params that the library would misname.
func (h *Handler) screen(sent envelope, body []byte) ([]byte, error) {
	var p params
	if sent.Params != nil && wire.Unmarshal(sent.Params, &p) != nil {
		return nil, errors.New("params, message, metadata, configuration and each of a list of parts must be objects")
	}
	if h.outputSchema = p.outputSchema(); h.speaks03 {
		return h.from03(sent, p)
	}
	for _, part := range p.Message.Parts {
		if countSet(part.Text, part.Raw, part.URL, part.Data) != 1 {
			return nil, errors.New("a part needs exactly one of text, data and raw")
		}
	}
	if sent.Params == nil {
		return slices.Concat([]byte(`{"params":{},`), bytes.TrimSpace(body)[1:]), nil
	}
	return body, nil
}
