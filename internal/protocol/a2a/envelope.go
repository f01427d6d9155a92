package a2a

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/protocol"
	"relay/internal/wire"
)

// envelope is what relay reads of a request ahead of the library.
type envelope struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params struct {
		Message struct {
			Parts []struct {
				Text jsontext.Value `json:"text"`
				Raw  jsontext.Value `json:"raw"`
				URL  jsontext.Value `json:"url"`
				Data jsontext.Value `json:"data"`
			} `json:"parts"`
		} `json:"message"`
	} `json:"params"`
}

const partsPointer = "/params/message/parts"

// Content is the text, data or bytes of a message's parts.
func Content() protocol.Content {
	return protocol.Content{Depth: 5, Placeholder: func(at jsontext.Pointer, kind jsontext.Kind) string {
		field := at.LastToken()
		if at.Parent().Parent() == partsPointer && (field == "data" && kind != 'n' || (field == "text" || field == "raw") && kind == '"') {
			return `"AAAA"` // valid as any of them
		}
		return ""
	}}
}

const (
	invalidParams       = -32602
	versionNotSupported = -32009
)

// screen answers the mistakes that the library would misname, and reports whether there was none.
func (h *Handler) screen(w http.ResponseWriter, r *http.Request, body []byte) bool {
	var sent envelope
	if wire.Unmarshal(body, &sent) != nil {
		return true
	}
	refuse := func(code int, message string) bool {
		h.OnRefusal(api.InvalidRequest.Errorf("%s", message))
		w.Header().Set("Content-Type", "application/json")
		_ = wire.WriteLine(w, map[string]any{"jsonrpc": "2.0", "id": sent.ID, "error": map[string]any{"code": code, "message": message}})
		return false
	}
	if strings.HasPrefix(sent.Method, "message/") || strings.HasPrefix(sent.Method, "tasks/") {
		return refuse(versionNotSupported, "that method is from A2A 0.3, and this relay speaks 1.0: use SendMessage, GetTask and the like")
	}
	for _, part := range sent.Params.Message.Parts {
		if len(slices.DeleteFunc([]jsontext.Value{part.Text, part.Raw, part.URL, part.Data}, func(v jsontext.Value) bool { return v == nil })) != 1 {
			return refuse(invalidParams, "a part needs exactly one of text, data and raw")
		}
	}
	if sent.Method != "" && !bytes.Contains(body, []byte(`"params"`)) {
		r.Body = io.NopCloser(io.MultiReader(strings.NewReader(`{"params":{},`), bytes.NewReader(bytes.TrimSpace(body)[1:])))
	}
	return true
}
