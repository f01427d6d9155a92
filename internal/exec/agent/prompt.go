package agent

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/text"
)

// Prepare implements engine.Preparer. A model would make nonsense of anything but text.
func (e *Executor) Prepare(request *engine.Request) error {
	if request.Base != "" {
		if err := e.checkChanges(); err != nil {
			return err
		}
	}
	if request.Input = text.DecodeBytes(request.Input); utf8.Valid(request.Input) && bytes.IndexByte(request.Input, 0) < 0 {
		return nil
	}
	return api.InvalidRequest.Errorf("an agent's request must be text, and this one has other bytes").
		WithHint("attach an image or other file with --file PATH, which needs the publisher's --files; save text in another encoding as UTF-8")
}

// prompt is what reaches the agent's stdin. A new thread needs the
// instructions and the transcript; an old one has them.
func (e *Executor) prompt(job *engine.Job, newThread bool) []byte {
	prompt := job.Input
	if newThread {
		prompt = job.History.Prompt(prompt)
	}
	start := bytes.TrimSpace(prompt)
	switch {
	case newThread && e.config.Instructions != "":
		prompt = fmt.Appendf(nil, "Standing instructions from the owner of this workspace:\n\n%s\n\nRequest:\n\n%s", e.config.Instructions, prompt)
	case len(start) == 0 || start[0] == '/' || start[0] == '!':
		// The CLI would refuse it, or take it for one of its own commands.
		prompt = fmt.Appendf(nil, "Request:\n\n%s", prompt)
	}
	var notes []byte
	if job.Dir != "" && job.Branched != nil {
		notes = fmt.Appendf(notes, "\n\nThe workspace has been copied to %s, so work there, and not at its earlier path.", job.Dir)
	}
	if job.Notes != "" {
		notes = fmt.Appendf(notes, "\n\n%s", job.Notes)
	}
	if job.Folder != nil && len(job.Folder.Inputs) > 0 {
		notes = append(notes, "\n\nAttached files, which you can read during this turn:"...)
		for _, file := range job.Folder.Inputs {
			notes = fmt.Appendf(notes, "\n- %s", filepath.Join(job.Folder.InputDir(), file.Name))
		}
	}
	if job.Folder != nil && e.config.AllowWrite {
		notes = fmt.Appendf(notes, "\n\nTo return a file with this answer, save it in %s", job.Folder.OutputDir())
	}
	return bytes.ToValidUTF8(slices.Concat(prompt, notes, schemaInstruction(job.OutputSchema)), []byte("\ufffd"))
}

// schemaInstruction ends a prompt whose answer must fit a schema. It is for one
// turn, as a thread would otherwise go on in JSON.
func schemaInstruction(schema []byte) []byte {
	if schema == nil {
		return nil
	}
	return fmt.Appendf(nil, "\n\nFor this request only, your final answer must be one JSON value that fits this JSON Schema, with no other text:\n%s", schema)
}
