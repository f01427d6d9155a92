package wire

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
)

// Request is what a caller asks for.
type Request struct {
	Input           []byte
	NewConversation bool
	ConversationID  string
	// ForkID names a conversation whose history a new one starts from.
	ForkID string
	// Continue follows the caller's latest request.
	Continue bool
	// Base is the commit that the caller's own changes start from.
	Base string
	// Params is a JSON object of the capability's parameters, or nil.
	Params jsontext.Value
	// OutputSchema is the JSON Schema that the answer must fit, or nil.
	OutputSchema jsontext.Value
}

type requestBody struct {
	Input           input  `json:"input,omitzero"`
	InputBase64     []byte `json:"input_base64,omitzero"`
	NewConversation bool   `json:"new_conversation,omitzero"`
	ConversationID  string `json:"conversation_id,omitzero"`
	ForkID          string `json:"fork_conversation_id,omitzero"`
	Continue        bool   `json:"continue,omitzero"`
	Base            string `json:"changes_base,omitzero"`

	Params       jsontext.Value `json:"params,omitzero"`
	OutputSchema jsontext.Value `json:"output_schema,omitzero"`
}

// input is what reaches stdin: a string's text, or any other value's JSON.
// It is nil only where the field is absent.
type input []byte

func (in *input) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	if value.Kind() != '"' {
		*in = bytes.Clone(value)
		return nil
	}
	*in, err = jsontext.AppendUnquote(make([]byte, 0, len(value)), value)
	return err
}

func (in input) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return encoder.WriteToken(jsontext.String(string(in)))
}

// Encode returns the request's body.
func (r Request) Encode() []byte {
	body := requestBody{NewConversation: r.NewConversation, ConversationID: r.ConversationID, ForkID: r.ForkID, Continue: r.Continue, Base: r.Base, Params: r.Params, OutputSchema: r.OutputSchema}
	switch {
	case r.Input == nil:
		body.Input = input{}
	case utf8.Valid(r.Input):
		body.Input = r.Input
	default:
		body.InputBase64 = r.Input
	}
	return Marshal(body)
}

var fieldTypes = map[jsontext.Pointer]string{
	"":                      "the body must be a JSON object",
	"/input_base64":         "input_base64 must be a string in standard base64",
	"/new_conversation":     "new_conversation must be true or false",
	"/continue":             "continue must be true or false",
	"/changes_base":         "changes_base must be a string",
	"/conversation_id":      "conversation_id must be a string",
	"/fork_conversation_id": "fork_conversation_id must be a string",
}

// DecodeRequest reads a request's body.
func DecodeRequest(data []byte) (Request, error) { return DecodeRequestFor(data, false) }

// DecodeRequestFor lets the body go without input if the capability takes parameters.
func DecodeRequestFor(data []byte, takesParams bool) (Request, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var body requestBody
	if err := Unmarshal(data, &body); err != nil {
		if wrong, ok := errors.AsType[*json.SemanticError](err); ok && jsontext.Value(data).IsValid(reading) {
			return Request{}, api.InvalidRequest.Errorf("%s", fieldTypes[wrong.JSONPointer])
		}
		return Request{}, invalidJSON(data, err)
	}
	request := Request{Input: body.Input, NewConversation: body.NewConversation, ConversationID: body.ConversationID, ForkID: body.ForkID, Continue: body.Continue, Base: body.Base}
	request.Params, request.OutputSchema = unlessNull(body.Params), unlessNull(body.OutputSchema)
	switch {
	case body.Input == nil && body.InputBase64 == nil && request.Params == nil && !takesParams:
		return Request{}, api.InvalidRequest.Errorf("the body has no input")
	case body.Input != nil && body.InputBase64 != nil:
		return Request{}, api.InvalidRequest.Errorf("the body has both input and input_base64").WithHint("send only one of them")
	case body.Input == nil:
		request.Input = body.InputBase64
	}
	return request, request.Check()
}

func unlessNull(value jsontext.Value) jsontext.Value {
	if value.Kind() == 'n' {
		return nil
	}
	return value
}

// Check refuses fields that contradict each other.
func (r Request) Check() error {
	if r.Continue && (r.NewConversation || r.ConversationID+r.ForkID+r.Base != "") {
		return api.InvalidRequest.Errorf("continue follows the latest request, so it takes no other conversation and no changes").WithHint("send only one of them")
	}
	if r.NewConversation && r.ConversationID != "" {
		return api.InvalidRequest.Errorf("the request has both new_conversation and conversation_id").WithHint("send only one of them")
	}
	if r.Base != "" && !IsCommitID(r.Base) {
		return api.InvalidRequest.Errorf("changes_base is not the whole ID of a commit").WithHint("send what git rev-parse prints")
	}
	if r.Base != "" && r.ConversationID+r.ForkID != "" {
		return api.InvalidRequest.Errorf("a conversation keeps the files that it began with, so a follow-up or fork takes no changes").WithHint("start a new conversation with them")
	}
	if r.ForkID != "" && r.ConversationID != "" {
		return api.InvalidRequest.Errorf("the request has both fork_conversation_id and conversation_id").WithHint("send only one of them")
	}
	return nil
}

func invalidJSON(data []byte, err error) error {
	if !utf8.Valid(data) {
		return api.InvalidJSON.Errorf("the body is not UTF-8")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return api.InvalidJSON.Errorf("the body is not valid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
	return api.InvalidJSON.Errorf("the body is not valid JSON")
}

// TooLarge is the refusal of a body past the limit, on either side.
func TooLarge(limit int64) *api.Error {
	return api.RequestTooLarge.Errorf("the request is larger than the limit of %d bytes (--max-request-bytes)", limit)
}
