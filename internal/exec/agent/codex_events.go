package agent

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"

	"relay/caller/api"
)

// maxCodexTail bounds how much of a thread's file is searched for its usage.
const maxCodexTail = 8 << 20

var codexStatus = lazyRegexp(`status:? (\d{3})\b`)

type codexReader struct{ completed bool }

func (codex) newReader() reader { return &codexReader{} }

type codexEvent struct {
	Type     string `json:"type"`
	ThreadID string `json:"thread_id"`
	Message  string `json:"message"`
	Item     struct {
		Type string `json:"type"`
		Text string `json:"text"`
		Tool string `json:"tool"`
	} `json:"item"`
	Usage *api.Usage `json:"usage"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
}

func (r *codexReader) read(line []byte, into *report) bool {
	event, ok := decode[codexEvent](line)
	kind := event.Type + " " + event.Item.Type
	if !ok && (kind == " " || kind == "item.completed " || event.Item.Type == "agent_message") {
		return false
	}
	switch kind {
	case "thread.started ":
		into.started(event.ThreadID)
	case "item.completed agent_message":
		into.setAnswer("")
		into.say(event.Item.Text)
		into.endDraft()
	case "item.completed reasoning":
		into.answered()
	case "item.started command_execution":
		into.usesTool("shell")
	case "item.started mcp_tool_call", "item.started collab_tool_call":
		into.usesTool(event.Item.Tool)
	case "item.completed file_change", "item.completed web_search":
		into.usesTool(event.Item.Type)
	case "error ":
		// Any other is repeated by turn.failed.
		if strings.HasPrefix(event.Message, "Reconnecting") {
			into.retrying(codexStatusIn(event.Message), event.Message)
		}
	case "turn.completed ":
		if into.finished = true; ok && event.Usage != nil {
			r.completed = true
			into.setUsage(*event.Usage)
		}
	case "turn.failed ":
		if strings.HasSuffix(event.Error.Message, "reason: max_output_tokens") && len(into.answer) > 0 {
			into.finished, into.truncated, into.recovered = true, true, true
			break
		}
		into.failure = cmp.Or(event.Error.Message, "it gave no reason")
		if codexStatusIn(into.failure) == http.StatusUnauthorized {
			into.refusals++
		}
	}
	return true
}

func codexStatusIn(message string) (status int) {
	if match := codexStatus().FindStringSubmatch(message); match != nil {
		status, _ = strconv.Atoi(match[1])
	}
	return status
}

// finish takes the usage of a turn that did not complete from the thread's file, as no event has it.
func (r *codexReader) finish(t turn, into *report) {
	if r.completed || into.thread == "" {
		return
	}
	settings, err := readCodexSettings(t.setup)
	if err != nil {
		return
	}
	home := os.DirFS(settings.turnHome(t.setup))
	paths, _ := fs.Glob(home, "sessions/*/*/*/rollout-*-"+into.thread+".jsonl")
	if len(paths) != 1 {
		return
	}
	for line := range bytes.Lines(codexTail(home, paths[0])) {
		if !bytes.Contains(line, []byte(`"total_token_usage"`)) {
			continue
		}
		record, ok := decode[struct {
			Payload struct {
				Info struct {
					Total *api.Usage `json:"total_token_usage"`
				} `json:"info"`
			} `json:"payload"`
		}](line)
		if total := record.Payload.Info.Total; ok && total != nil {
			into.setUsage(*total)
		}
	}
}

func codexTail(home fs.FS, path string) []byte {
	info, err := fs.Lstat(home, path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := home.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	tail, _ := io.ReadAll(io.NewSectionReader(file.(io.ReaderAt), max(0, info.Size()-maxCodexTail), maxCodexTail))
	return tail
}
