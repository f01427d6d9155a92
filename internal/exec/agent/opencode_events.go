package agent

import (
	"cmp"
	"net/http"
	"strings"

	"relay/caller/api"
)

type opencodeEvent struct {
	Type      string `json:"type"`
	SessionID string `json:"sessionID"`
	Part      struct {
		MessageID string `json:"messageID"`
		Text      string `json:"text"`
		Synthetic bool   `json:"synthetic"`
		Tool      string `json:"tool"`
		State     struct {
			Time struct {
				Compacted float64 `json:"compacted"`
			} `json:"time"`
		} `json:"state"`
		Reason string  `json:"reason"`
		Cost   float64 `json:"cost"`
		Tokens struct {
			Input     int64 `json:"input"`
			Output    int64 `json:"output"`
			Reasoning int64 `json:"reasoning"`
			Cache     struct {
				Read  int64 `json:"read"`
				Write int64 `json:"write"`
			} `json:"cache"`
		} `json:"tokens"`
	} `json:"part"`
	Error struct {
		Name string `json:"name"`
		Data struct {
			Message    string `json:"message"`
			StatusCode int    `json:"statusCode"`
		} `json:"data"`
	} `json:"error"`
}

type opencodeReader struct {
	// message is the latest in the log. summaries are those that compact the thread, and quote its tools.
	message   string
	summaries map[string]bool
	// overflowed says that the next step is a summary, and unfinished that it goes on with the same answer.
	overflowed, unfinished bool
	refused                bool
}

func (opencode) newReader() reader { return &opencodeReader{summaries: map[string]bool{}} }

func (r *opencodeReader) read(line []byte, into *report) bool {
	event, ok := decode[opencodeEvent](line)
	if !ok {
		return false
	}
	into.started(event.SessionID)
	part := event.Part
	summary := r.overflowed || r.summaries[part.MessageID]
	switch event.Type {
	case "step_start":
		into.answered()
		if into.finished = false; !summary && !r.unfinished {
			into.setAnswer("")
		}
	case "text":
		if !summary && !part.Synthetic {
			into.say(part.Text)
		}
	case "tool_use":
		if part.State.Time.Compacted == 0 { // else an old result is being cleared
			into.usesTool(part.Tool)
		}
	case "step_finish":
		used := part.Tokens
		into.spent(api.Usage{InputTokens: used.Input + used.Cache.Read + used.Cache.Write, OutputTokens: used.Output + used.Reasoning, CostUSD: part.Cost})
		if r.overflowed = false; summary {
			break
		}
		r.unfinished = part.Reason == "length" || part.Reason == "unknown"
		into.finished, into.truncated = part.Reason != "tool-calls", part.Reason != "stop"
		if into.finished && into.failure != "" {
			into.failure, into.recovered, r.refused = "", true, false
		}
	case "error":
		failure := event.Error
		into.failure = cmp.Or(failure.Data.Message, failure.Name, "it gave no reason")
		r.overflowed = failure.Name == "ContextOverflowError"
		r.refused = r.refused || failure.Name == "ProviderAuthError" || failure.Data.StatusCode == http.StatusUnauthorized || failure.Data.StatusCode == http.StatusForbidden
	}
	return true
}

var opencodeLogField = lazyRegexp(`([\w.]+)=("(?:[^"\\]|\\.)*"|\S*)`)

func (r *opencodeReader) readLog(line string, into *report) {
	if !strings.HasPrefix(line, "timestamp=") {
		return
	}
	fields := map[string]string{}
	for _, field := range opencodeLogField().FindAllStringSubmatch(line, -1) {
		value, quoted := decode[string]([]byte(field[2]))
		if !quoted {
			value = field[2]
		}
		fields[field[1]] = value
	}
	switch fields["message"] {
	case "process":
		r.message = fields["messageID"]
	case "stream":
		if fields["agent"] == "compaction" && r.message != "" {
			r.summaries[r.message] = true
		}
	case "stream error":
		// The log has no status. opencode does not retry a refused login, and then gives one in an event.
		into.retrying(0, strings.TrimPrefix(cmp.Or(fields["error.error"], fields["error.error.message"], "an error in the model's reply"), "AI_APICallError: "))
	}
}

func (r *opencodeReader) finish(_ turn, into *report) {
	if r.refused {
		into.refusals++
	} else if into.finished && into.failure == "" {
		into.cause = "" // the log may be read after the answer
	}
}
