package agent

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"relay/caller/api"
)

type geminiEvent struct {
	Type      string     `json:"type"`
	SessionID string     `json:"session_id"`
	Role      string     `json:"role"`
	Content   string     `json:"content"`
	ToolName  string     `json:"tool_name"`
	Status    string     `json:"status"`
	Severity  string     `json:"severity"`
	Message   string     `json:"message"`
	Stats     *api.Usage `json:"stats"`
	Error     struct {
		Message string `json:"message"`
	} `json:"error"`
}

type geminiReader struct{}

func (gemini) newReader() reader { return geminiReader{} }

func (geminiReader) read(line []byte, into *report) bool {
	event, ok := decode[geminiEvent](line)
	switch {
	case !ok:
		return event.Type == "tool_result"
	case event.Type == "init":
		into.started(event.SessionID)
	case event.Type == "message" && event.Role == "assistant":
		into.say(event.Content)
	case event.Type == "tool_use":
		into.usesTool(event.ToolName)
	case event.Type == "error" && event.Severity == "error":
		into.failure = event.Message
	case event.Type == "error" && strings.HasPrefix(event.Message, "Loop detected"):
		into.truncated = true
	case event.Type == "error" && strings.HasPrefix(event.Message, "Agent execution blocked"):
		into.setAnswer("") // a hook has turned it down
	case event.Type == "result":
		if event.Stats != nil {
			into.setUsage(*event.Stats)
		}
		if into.finished = event.Status == "success"; !into.finished {
			into.failure = cmp.Or(event.Error.Message, into.failure, "it gave no reason")
		}
	}
	return true
}

var (
	geminiRetry   = lazyRegexp(`^Attempt \d+ failed(?: with status (\d{3}))?[.:]? *(?:Retrying with backoff\.\.\.)?(.*)`)
	geminiRefusal = lazyRegexp(`^  status: (40[13]),?$`)
)

// readLog finds the retries, for which there is no event.
func (geminiReader) readLog(line string, into *report) {
	if found := geminiRetry().FindStringSubmatch(line); found != nil {
		status, _ := strconv.Atoi(found[1])
		into.retrying(status, found[1]+" "+found[2])
	} else if found := geminiRefusal().FindStringSubmatch(line); found != nil {
		into.cause, into.refusals = "status "+found[1], 1 // it does not try again
	} else if strings.Contains(line, "Policy file error in "+geminiRules) {
		into.failure = "it rejects a rule in the publisher's policies, which gemini names when they start it"
	}
}

func (geminiReader) finish(t turn, into *report) {
	home, found := geminiHomeOf(t)
	if !found {
		return
	}
	if recording, err := os.Open(filepath.Join(home, geminiRecording)); err == nil {
		readGeminiRecording(recording, into)
		_ = recording.Close()
	}
	if clearGeminiHome(home); !into.finished {
		_ = os.RemoveAll(home) // no turn goes on from a failed one
	}
}

// geminiCall is one streamed reply of the model, as --record-responses has it.
type geminiCall struct {
	Chunks []struct {
		Candidates []struct {
			FinishReason string `json:"finishReason"`
			Content      struct {
				Parts []struct {
					Text         string `json:"text"`
					Thought      bool   `json:"thought"`
					FunctionCall any    `json:"functionCall"`
				} `json:"parts"`
			} `json:"content"`
		} `json:"candidates"`
		Usage *struct {
			Input  int64 `json:"promptTokenCount"`
			Output int64 `json:"candidatesTokenCount"`
		} `json:"usageMetadata"`
	} `json:"response"`
}

// readGeminiRecording adds what the events leave out: why the model stopped,
// which words were of a stream that broke, and what a cancelled turn spent.
func readGeminiRecording(recording io.Reader, into *report) {
	var answer []byte
	stop, counted := "", into.usage != nil
	_, _ = io.Copy(&lineWriter{limit: 64 << 20, onLine: func(line []byte, _ bool) {
		call, ok := decode[geminiCall](line)
		if !ok {
			return
		}
		var usage api.Usage
		usesTool, before := false, len(answer)
		stop = ""
		for _, chunk := range call.Chunks {
			if chunk.Usage != nil {
				usage = api.Usage{InputTokens: chunk.Usage.Input, OutputTokens: chunk.Usage.Output}
			}
			for _, candidate := range chunk.Candidates {
				stop = cmp.Or(candidate.FinishReason, stop)
				for _, part := range candidate.Content.Parts {
					if usesTool = usesTool || part.FunctionCall != nil; !part.Thought {
						answer = append(answer, part.Text...)
					}
				}
			}
		}
		if usesTool {
			answer = nil
		} else if stop == "" || stop == "MALFORMED_FUNCTION_CALL" {
			answer = answer[:before]
		}
		if !counted {
			into.spent(usage)
		}
	}}, recording)
	if len(answer) > 0 && bytes.HasSuffix(into.answer, answer) {
		into.answer = answer
	}
	into.truncated = into.truncated || stop != "" && stop != "STOP"
}
