package agent

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
)

type claudeUsage struct {
	Input      int64 `json:"input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func (u claudeUsage) tokens() api.Usage {
	return api.Usage{InputTokens: u.Input + u.CacheWrite + u.CacheRead, OutputTokens: u.Output}
}

type claudeMessage struct {
	ID      string `json:"id"`
	Content []struct {
		Type string `json:"type"`
		Name string `json:"name"`
		Text string `json:"text"`
	} `json:"content"`
	StopReason string      `json:"stop_reason"`
	Usage      claudeUsage `json:"usage"`
}

// claudeReader joins the pieces of an answer, of which Claude's result has only the last.
type claudeReader struct {
	// text is what was said since the last tool. Its first kept bytes ended at the output limit.
	text     []byte
	kept     int
	messages int
	// These are of the latest message.
	id       string
	streamed bool
	output   int64
	// offered is the latest input of claudeAnswerTool as the model wrote it, and offering says that more is coming.
	offered  []byte
	offering bool
}

func (r *claudeReader) read(line []byte, into *report) bool {
	event, ok := decode[struct {
		Type     string `json:"type"`
		SubAgent string `json:"parent_tool_use_id"`
	}](line)
	switch {
	case !ok || event.SubAgent != "":
	case event.Type == "system":
		r.system(line, into)
	case event.Type == "stream_event":
		return r.stream(line, into)
	case event.Type == "assistant":
		return r.assistant(line, into)
	case event.Type == "result":
		return r.result(line, into)
	}
	return ok
}

func (*claudeReader) system(line []byte, into *report) {
	event, _ := decode[struct {
		Subtype   string `json:"subtype"`
		SessionID string `json:"session_id"`
		Status    int    `json:"error_status"`
		Error     string `json:"error"`
	}](line)
	switch {
	case event.Subtype == "init":
		into.started(event.SessionID)
	case event.Subtype == "api_retry" && event.Status == 0:
		into.retrying(0, "no connection to the model, or no reply ("+event.Error+")")
	case event.Subtype == "api_retry":
		into.retrying(event.Status, fmt.Sprintf("HTTP %d (%s)", event.Status, event.Error))
	}
}

func (r *claudeReader) stream(line []byte, into *report) bool {
	wrapped, ok := decode[struct {
		Event struct {
			Type    string        `json:"type"`
			Message claudeMessage `json:"message"`
			Usage   claudeUsage   `json:"usage"`
			Block   struct {
				Name string `json:"name"`
			} `json:"content_block"`
			Delta struct {
				JSON       string `json:"partial_json"`
				Type       string `json:"type"`
				Text       string `json:"text"`
				StopReason string `json:"stop_reason"`
			} `json:"delta"`
		} `json:"event"`
	}](line)
	switch event := wrapped.Event; {
	case event.Type == "message_start":
		r.begin(event.Message, into)
	case event.Type == "content_block_start":
		if r.offering = event.Block.Name == claudeAnswerTool; r.offering {
			r.offered = nil
		}
	case event.Delta.Type == "input_json_delta" && r.offering && len(r.offered) <= into.maxAnswer:
		r.offered = append(r.offered, event.Delta.JSON...)
	case event.Delta.Type == "text_delta":
		r.streamed = true
		into.draft(event.Delta.Text)
	case event.Type == "message_delta":
		into.spent(api.Usage{OutputTokens: event.Usage.Output - r.output})
		r.output = event.Usage.Output
		r.stop(event.Delta.StopReason, into)
	}
	return ok
}

// begin drops what a retry, or a message that was complete, left behind.
func (r *claudeReader) begin(message claudeMessage, into *report) {
	if len(r.text) > r.kept {
		into.endDraft()
	}
	r.text, r.id, r.streamed, r.output = r.text[:r.kept], message.ID, false, message.Usage.Output
	r.messages++
	into.answered()
	into.spent(message.Usage.tokens())
}

func (r *claudeReader) stop(reason string, into *report) {
	if claudeCut(reason) {
		r.kept = len(r.text)
	} else if reason != "" {
		into.endDraft()
	}
}

func claudeCut(reason string) bool {
	return reason == "max_tokens" || reason == "model_context_window_exceeded"
}

func (r *claudeReader) assistant(line []byte, into *report) bool {
	event, ok := decode[struct {
		Message claudeMessage `json:"message"`
		Error   string        `json:"error"`
	}](line)
	if event.Error == "authentication_failed" {
		into.refusals++
	}
	if !ok || event.Error != "" { // Claude's words, not the model's
		return ok
	}
	if event.Message.ID != r.id { // it was not streamed
		r.begin(event.Message, into)
	}
	for _, block := range event.Message.Content {
		switch block.Type {
		case "tool_use":
			r.text, r.kept, r.messages = nil, 0, 0
			into.usesTool(block.Name)
		case "text":
			if len(r.text) <= into.maxAnswer {
				r.text = append(r.text, block.Text...)
			}
			if !r.streamed {
				into.draft(block.Text)
			}
		}
	}
	r.stop(event.Message.StopReason, into)
	return true
}

func (r *claudeReader) result(line []byte, into *report) bool {
	event, ok := decode[struct {
		Subtype    string         `json:"subtype"`
		Result     string         `json:"result"`
		StopReason string         `json:"stop_reason"`
		IsError    bool           `json:"is_error"`
		Errors     []string       `json:"errors"`
		APIError   string         `json:"api_error"`
		Status     int            `json:"api_error_status"`
		Cost       float64        `json:"total_cost_usd"`
		Usage      claudeUsage    `json:"usage"`
		Structured jsontext.Value `json:"structured_output"`
	}](line)
	if !ok {
		return false
	}
	if usage := event.Usage.tokens(); usage != (api.Usage{}) {
		usage.CostUSD = event.Cost
		into.setUsage(usage)
	}
	if event.Structured.Kind() == '{' || event.Subtype == "error_max_structured_output_retries" {
		into.setAnswer(string(r.structuredAnswer(event.Structured)))
		into.finished, into.recovered = true, event.IsError // relay's own check says what is wrong with it
		return true
	}
	gaveUp := event.IsError && event.APIError == "max_output_tokens" && len(r.text) > 0
	if event.IsError && !gaveUp {
		if event.Status == http.StatusUnauthorized {
			into.refusals++
		}
		into.failure = cmp.Or(event.Result, strings.Join(event.Errors, "; "), event.Subtype, "it gave no reason")
		return true
	}
	answer, lost := string(r.text), into.lost
	if !gaveUp && len(r.text) <= into.maxAnswer && !bytes.HasSuffix(bytes.TrimSpace(r.text), []byte(strings.TrimSpace(event.Result))) {
		answer = string(r.text[:r.kept]) + event.Result
	}
	if into.setAnswer(answer); r.messages > 1 {
		into.lost = lost // it may have been a piece
	}
	into.finished, into.recovered, into.truncated = true, gaveUp, gaveUp || claudeCut(event.StopReason) || event.StopReason == "refusal"
	return true
}

// structuredAnswer prefers the model's own spelling of the value, as Claude rounds long numbers.
func (r *claudeReader) structuredAnswer(accepted []byte) []byte {
	theirs, isSet := decode[map[string]any](accepted)
	if written, _ := decode[map[string]any](r.offered); isSet && theirs != nil && !reflect.DeepEqual(theirs, written) {
		return accepted
	}
	return r.offered
}
