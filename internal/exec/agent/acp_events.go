package agent

import (
	"bytes"
	"cmp"
	"io"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/text"
)

// acpReader takes notifications itself, in step with the agent's output. The
// SDK would queue them, and close the connection once 1,024 wait.
type acpReader struct {
	// connection gets the agent's requests and responses.
	connection io.Writer
	// prompting is set from the prompt to its response. Words before it are a replay of earlier turns.
	prompting bool
	lastHeard time.Time
	stop      acp.StopReason
	// erred says that the last response was an error.
	erred     bool
	messageID string
	tools     map[string]acpTool
}

type acpMessage struct {
	ID                    jsontext.Value `json:"id"`
	Method                string         `json:"method"`
	Params, Result, Error jsontext.Value `json:",case:ignore"`
}

type acpUpdate struct {
	Type      string         `json:"sessionUpdate"`
	MessageID string         `json:"messageId"`
	Content   jsontext.Value `json:"content"`
	Cost      acp.Cost       `json:"cost"`
	Meta      jsontext.Value `json:"_meta"`
}

// ignores passes over an agent's own logging, and a tool's overlong output.
func (r *acpReader) ignores(line []byte, whole bool) bool {
	if !whole {
		return !r.prompting || bytes.Contains(text.Head(line, 500), []byte(`"tool_call`))
	}
	return !bytes.Contains(line, []byte(`"jsonrpc"`)) && (!r.prompting || !bytes.Contains(line, []byte(`"sessionUpdate"`)))
}

func (r *acpReader) read(event []byte, into *report) bool {
	message, ok := decode[acpMessage](event)
	switch {
	case !ok:
		return false
	case message.Method == acp.ClientMethodSessionUpdate:
		r.lastHeard = time.Now()
		return !r.prompting || r.update(message.Params, into)
	case len(message.ID) == 0:
		return true
	case message.Method == "":
		if r.erred = message.Error.Kind() == '{'; r.prompting {
			r.end(message.Result, into)
		}
	}
	if r.connection != nil {
		_, _ = r.connection.Write(event)
	}
	return true
}

func (r *acpReader) update(params []byte, into *report) bool {
	notice, ok := decode[struct {
		SessionID string         `json:"sessionId"`
		Update    jsontext.Value `json:"update"`
	}](params)
	update, readable := decode[acpUpdate](notice.Update)
	if update.Type == "tool_call" || update.Type == "tool_call_update" {
		r.noteTool(notice.Update)
	}
	if ok && notice.SessionID != into.thread {
		return true // a subagent's
	}
	switch update.Type {
	case "agent_message_chunk":
		content, whole := decode[struct {
			Text string `json:"text"`
		}](update.Content)
		r.say(update.MessageID, content.Text, into)
		if usage, given := acpUsageIn(update.Meta); given { // qwen's, for each call to the model
			into.spent(usage)
		}
		return readable && whole
	case "agent_thought_chunk":
		into.answered()
	case "tool_call":
		into.usesTool(acpToolName(notice.Update))
	case "usage_update":
		if update.Cost.Currency == "USD" {
			usage := *cmp.Or(into.usage, &api.Usage{})
			usage.CostUSD = update.Cost.Amount
			into.setUsage(usage)
		}
	}
	return ok && update.Type != ""
}

func (r *acpReader) say(messageID, words string, into *report) {
	if words == "" {
		return
	}
	if messageID != r.messageID && messageID != "" && r.messageID != "" && len(into.answer) > 0 {
		into.say("\n\n")
	}
	r.messageID = messageID
	into.say(words)
}

// end takes the response to the prompt.
func (r *acpReader) end(result []byte, into *report) {
	response, _ := decode[struct {
		StopReason acp.StopReason `json:"stopReason"`
		Meta       jsontext.Value `json:"_meta"`
	}](result)
	r.prompting, r.stop = false, response.StopReason
	usage, given := acpUsageIn(result)
	if !given {
		usage, given = acpUsageIn(response.Meta) // grok's
	}
	if given {
		into.spent(usage)
	}
	into.truncated = r.stop == acp.StopReasonMaxTokens || r.stop == acp.StopReasonMaxTurnRequests
	into.finished = into.truncated || r.stop == acp.StopReasonEndTurn
}

// acpUsageIn reads an object's usage. Agents differ on whether input and output
// include cached tokens and reasoning, which the total gives away.
func acpUsageIn(object []byte) (usage api.Usage, given bool) {
	holder, ok := decode[struct {
		Usage *struct {
			InputTokens, OutputTokens, TotalTokens, CachedReadTokens, CachedWriteTokens, ThoughtTokens int64 `json:",case:ignore"`
		} `json:"usage"`
	}](object)
	if !ok || holder.Usage == nil {
		return usage, false
	}
	u := holder.Usage
	rest, cached := u.TotalTokens-u.InputTokens-u.OutputTokens, u.CachedReadTokens+u.CachedWriteTokens
	if rest >= cached && rest != u.ThoughtTokens {
		u.InputTokens, rest = u.InputTokens+cached, rest-cached
	}
	if rest >= u.ThoughtTokens {
		u.OutputTokens += u.ThoughtTokens
	}
	return api.Usage{InputTokens: u.InputTokens, OutputTokens: u.OutputTokens}, true
}

// acpToolName never gives the call's title, which quotes its input.
func acpToolName(call []byte) string {
	tool, _ := decode[struct {
		Name string `json:"name"`
		Kind string `json:"kind"`
		Meta struct {
			Qwen string `json:"toolName"`
			Grok struct {
				Name string `json:"name"`
			} `json:"x.ai/tool"`
		} `json:"_meta"`
	}](call)
	return cmp.Or(tool.Name, tool.Meta.Qwen, tool.Meta.Grok.Name, strings.TrimPrefix(tool.Kind, string(acp.ToolKindOther)), "a tool")
}
