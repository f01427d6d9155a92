package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"relay/caller/api"
	"relay/internal/text"
	"relay/internal/wire"
)

var outcomeSchema = json.RawMessage(`{"type":"object","properties":{
	"run_id":{"type":"string"},
	"status":{"type":"string","description":"succeeded, failed, cancelled, or how far it has come"},
	"result":{"type":"string"},
	"json":{"description":"The answer as a value that fits output_schema"},
	"next_offset":{"type":"integer","description":"Where the next page of result starts, while there is one"},
	"conversation_id":{"type":"string"},
	"output_dir":{"type":"string","description":"Where the files were saved"},
	"hint":{"type":"string","description":"What to call next"},
	"error":{"type":"object","description":"code, message, hint and retryable"}}}`)

// outcome is a tool's structured result.
type outcome struct {
	RunID  string `json:"run_id,omitzero"`
	Status string `json:"status,omitzero"`
	*api.Reply
	NextOffset int        `json:"next_offset,omitzero"`
	OutputDir  string     `json:"output_dir,omitzero"`
	Hint       string     `json:"hint,omitzero"`
	Error      *api.Error `json:"error,omitzero"`
}

func (o *outcome) addHint(hint string) { o.Hint = strings.TrimPrefix(o.Hint+"\n"+hint, "\n") }

// hintAtFiles says how to get what the run has made.
func (o *outcome) hintAtFiles(at Capability) {
	command := "relay result " + text.ShellWord(o.RunID) + " " + at.Flags
	_, hasPatch := wire.PatchOf(o.Reply)
	if o.OutputDir == "" && (len(o.Files) > 1 || len(o.Files) == 1 && !hasPatch) {
		how := ""
		if _, hasDisk := at.Runs.(Disk); hasDisk {
			how = "call " + resultTool + " with output_dir, or "
		}
		o.addHint("To save its files, " + how + "run: " + command + " --output-dir DIR")
	}
	if hasPatch {
		o.addHint("It made a patch, which --patch FILE saves. To apply it to your checkout, run: " + command + " --apply")
	}
}

func (s *Server) resultOf(ctx context.Context, call *call, run api.Run, err error) *mcp.CallToolResult {
	out := &outcome{RunID: run.RunID, Status: run.Status, Error: run.Error, Hint: strings.Join(call.hints, "\n")}
	var attached []mcp.Content
	switch {
	case err != nil:
		out.Error = wire.AsError(err, api.LocalError)
	case !run.Finished():
		out.addHint(fmt.Sprintf(`Not finished yet. Do not ask again: call %s with {"run_id":%q}, or %s to stop it.`, resultTool, run.RunID, cancelTool))
	case run.Reply != nil:
		attached = s.answer(ctx, call, run, out)
	}
	out.trimFailure()
	if local, isLocal := call.at.Runs.(Local); isLocal && (run.Error != nil || out.Reply != nil && out.NextOffset == 0) {
		local.delivered(ctx, run.RunID)
	}
	// Some clients show the model only the text, and others only the structure.
	encoded := wire.Marshal(out)
	result := &mcp.CallToolResult{IsError: out.Error != nil, StructuredContent: json.RawMessage(encoded)}
	// Codex drops images that come beside a structure. Other clients refuse a result without one.
	if client := call.ClientInfo(); client != nil && client.Name == "codex-mcp-client" && slices.ContainsFunc(attached, isImage) {
		result.StructuredContent, attached = nil, slices.DeleteFunc(attached, func(c mcp.Content) bool { return !isImage(c) })
	}
	result.Content = append([]mcp.Content{&mcp.TextContent{Text: string(encoded)}}, attached...)
	return result
}

func isImage(content mcp.Content) bool {
	_, is := content.(*mcp.ImageContent)
	return is
}

// answer puts a page of the run's answer in out, and returns the images and files that go with it.
func (s *Server) answer(ctx context.Context, call *call, run api.Run, out *outcome) (attached []mcp.Content) {
	out.Reply = new(*run.Reply)
	out.OutputDir, out.Error = call.save(ctx, run)
	if call.offset == 0 {
		if run.AnswerTruncated {
			out.addHint("Warning: " + wire.TruncatedWarning)
		}
		out.hintAtFiles(call.at)
		if image := s.printedImage(run.ResultBase64); image != nil {
			out.Result, out.ResultBase64, attached = "", nil, append(attached, image)
			out.addHint("The answer is the image.")
		}
		attached = append(attached, s.filesOf(ctx, call.at, run)...)
	}
	if err := out.turnTo(call.offset); err != nil {
		*out = outcome{RunID: run.RunID, Status: run.Status, Error: wire.AsError(err, api.LocalError)}
	} else if out.NextOffset > 0 && s.onStdio() {
		s.paged.Add(run.RunID, run)
	} else {
		s.paged.Remove(run.RunID)
	}
	return attached
}
