package mcp

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"relay/caller/api"
	"relay/internal/text"
	"relay/internal/wire"
)

var (
	askSchema = json.RawMessage(`{"type":"object","required":["input"],"properties":{
		"input":{"type":"string","description":"The whole request. The other side sees nothing else of your work."},
		"new_conversation":{"type":"boolean","description":"Start a conversation, so that you can follow up."},
		"conversation_id":{"type":"string","description":"Follow up in the conversation of an earlier answer."},
		"fork_conversation_id":{"type":"string","description":"Start a conversation from the history of this one."}}}`)
	runSchema     = json.RawMessage(`{"type":"object","required":["run_id"],"properties":{"run_id":{"type":"string"}}}`)
	outcomeSchema = json.RawMessage(`{"type":"object","properties":{
		"run_id":{"type":"string"},
		"status":{"type":"string","description":"succeeded, failed, cancelled, or how far it has come"},
		"result":{"type":"string"},
		"conversation_id":{"type":"string"},
		"hint":{"type":"string","description":"What to call next"},
		"error":{"type":"object","description":"code, message, hint and retryable"}}}`)
)

// outcome is a tool's structured result.
type outcome struct {
	RunID  string `json:"run_id,omitzero"`
	Status string `json:"status,omitzero"`
	*api.Reply
	Hint  string     `json:"hint,omitzero"`
	Error *api.Error `json:"error,omitzero"`
}

func hintFor(run api.Run, command string) string {
	var hints []string
	if run.AnswerTruncated {
		hints = append(hints, "Warning: "+wire.TruncatedWarning)
	}
	_, hasPatch := wire.PatchOf(run.Reply)
	if len(run.Files) > 1 || len(run.Files) == 1 && !hasPatch {
		hints = append(hints, "To save its files, run: "+command+" --output-dir DIR")
	}
	if hasPatch {
		hints = append(hints, "It made a patch, which --patch FILE saves. To apply it to your checkout, run: "+command+" --apply")
	}
	return strings.Join(hints, "\n")
}

func resultOf(run api.Run, flags string, err error) *mcp.CallToolResult {
	out := outcome{RunID: run.RunID, Status: run.Status, Reply: run.Reply, Error: run.Error}
	switch {
	case err != nil:
		out.Error = wire.AsError(err, api.LocalError)
	case !run.Finished():
		out.Hint = fmt.Sprintf(`Not finished yet. Do not ask again: call %s with {"run_id":%q}, or %s to stop it.`, resultTool, run.RunID, cancelTool)
	case run.Reply != nil:
		out.Hint = hintFor(run, "relay result "+text.ShellWord(run.RunID)+" "+flags)
	}
	// Some clients show the model only the text, and others only the structure.
	encoded := wire.Marshal(out)
	return &mcp.CallToolResult{IsError: out.Error != nil, StructuredContent: json.RawMessage(encoded), Content: []mcp.Content{&mcp.TextContent{Text: string(encoded)}}}
}
