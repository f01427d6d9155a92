package mcp

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"relay/caller/api"
	"relay/internal/text"
	"relay/internal/wire"
)

const (
	// pageBytes bounds an outcome as JSON. Codex cuts the middle out of a result
	// beyond about 10,000 bytes; Claude Code takes more.
	pageBytes = 9500
	// leastAnswerBytes of the answer are on a page, whatever else it has.
	leastAnswerBytes = 300
	// maxListBytes bounds the list of files, and maxStderrBytes the end of stderr.
	maxListBytes, maxStderrBytes = 3000, 1000
)

func (o *outcome) fits() bool { return len(wire.Marshal(o)) <= pageBytes }

// turnTo cuts the outcome down to the page of its answer that starts at offset.
func (o *outcome) turnTo(offset int) error {
	reply := *o.Reply
	o.Reply = &reply
	if offset == 0 && len(reply.Result)+len(reply.ResultBase64)+len(reply.JSON) <= pageBytes && o.fits() {
		return nil
	}
	o.trimExtras(offset)
	if value := reply.JSON; value != nil {
		// The text only repeats the value.
		if reply.Result, reply.ResultBase64 = "", nil; offset == 0 && len(value) <= pageBytes && o.fits() {
			return nil
		}
		reply.Result, reply.JSON = string(value), nil
		o.addHint("The value is too long for json: the pages of result, joined, are its JSON.")
	}
	words, binary := reply.Result, reply.ResultBase64
	total := len(words)
	if binary != nil {
		total = len(binary)
	}
	if offset > total || binary == nil && offset < total && !utf8.RuneStart(words[offset]) {
		return api.InvalidRequest.Errorf("no page starts at offset %d of this answer of %d bytes", offset, total).WithHint("pass a next_offset, or 0")
	}
	hint := o.Hint
	for size := pageBytes; ; size = max(leastAnswerBytes, size*9/10/3*3) { // whole groups of base64 join up
		end := offset
		if binary == nil {
			reply.Result = text.Head(words[offset:], size)
			end += len(reply.Result)
		} else {
			end = min(total, offset+size)
			reply.Result, reply.ResultBase64 = strings.ToValidUTF8(string(binary[offset:end]), "\ufffd"), binary[offset:end]
		}
		if o.Hint, o.NextOffset = hint, 0; end < total {
			o.NextOffset = end
			o.addHint(fmt.Sprintf(`This is up to byte %d of %d. To read on, call %s with {"run_id":%q,"offset":%[1]d}.`, end, total, resultTool, o.RunID))
		}
		if size == leastAnswerBytes || o.fits() {
			return nil
		}
	}
}

// trimFailure keeps as much of the end of a failed run's output as fits on a page.
func (o *outcome) trimFailure() {
	if o.Error == nil || o.Error.Output+o.Error.Stderr == "" || o.fits() {
		return
	}
	o.Error = new(*o.Error)
	o.Error.Stderr = text.Tail(o.Error.Stderr, maxStderrBytes)
	o.addHint("The error has only the end of what the run printed.")
	for size := pageBytes; size >= leastAnswerBytes && !o.fits(); size = size * 9 / 10 {
		o.Error.Output = text.Tail(o.Error.Output, size)
	}
}

// trimExtras leaves room for the answer. Only its first page has them.
func (o *outcome) trimExtras(offset int) {
	if offset > 0 {
		o.Files, o.Stderr, o.Usage, o.Changes = nil, "", nil, nil
		return
	}
	o.Stderr = text.Tail(o.Stderr, maxStderrBytes)
	size := 0
	for i, file := range o.Files {
		if size += len(wire.Marshal(file)); size > maxListBytes {
			o.addHint(fmt.Sprintf("files lists %d of %d.", i, len(o.Files)))
			o.Files = o.Files[:i]
			return
		}
	}
}
