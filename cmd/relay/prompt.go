package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/text"
	"relay/internal/wire"
)

const stdinPart = "-"

// With no prompt, stdin gets this long to start, and the card to say whether it is needed.
const (
	stdinPatience = time.Second
	cardPatience  = 4 * time.Second
)

// maxStdinBytes applies when a card states no smaller limit.
const maxStdinBytes = 1 << 30

// prompt is stdin, and the words around it.
type prompt struct{ before, piped, after []byte }

// inputFor joins them by blank lines.
func (p prompt) inputFor(card caller.Card) []byte {
	if card.Agent != nil { // joined to other words, its byte order mark would no longer come first
		p.piped = text.DecodeBytes(p.piped)
	}
	blocks := slices.DeleteFunc([][]byte{p.before, p.piped, p.after}, func(block []byte) bool { return len(block) == 0 })
	if len(blocks) == 1 {
		return blocks[0]
	}
	return bytes.Join(blocks, []byte("\n\n"))
}

// cardSource gives the card whose limit applies to stdin.
type cardSource func(context.Context) (caller.Card, error)

// ignoresStdin reports whether the command line is the whole request.
func (c *askCommand) ignoresStdin() bool {
	return len(c.Prompt)+len(c.Param) > 0 && !slices.Contains(c.Prompt, stdinPart)
}

func (c *askCommand) readPrompt(ctx context.Context, cardOf cardSource, out *output) (prompt, error) {
	parts, at := c.Prompt, slices.Index(c.Prompt, stdinPart)
	if c.ignoresStdin() {
		return prompt{before: []byte(strings.Join(parts, " "))}, nil
	}
	if slices.Contains(parts[at+1:], stdinPart) {
		return prompt{}, api.UsageError.Errorf("the prompt has - twice, and stdin can be read only once").WithHint("keep one of them")
	}
	stdin := newPeekedStdin()
	if len(parts) == 0 && stdin.canBeSkipped(ctx, cardOf, out) {
		return prompt{}, nil
	} else if out.person && isTerminal(os.Stdin) {
		out.note("Type the request, then press Ctrl-D on a line of its own.")
	}
	piped, err := stdin.readAll(ctx, cardOf)
	switch {
	case err != nil:
		return prompt{}, err
	case len(parts) == 0 && len(piped) == 0:
		return prompt{}, api.UsageError.Errorf("there is no prompt, and stdin is empty").WithHint(`give a prompt, as in: relay ask "hello"`)
	case len(parts) == 0:
		return prompt{piped: piped}, nil
	case len(piped) == 0:
		out.warn("stdin was empty")
	}
	return prompt{[]byte(strings.Join(parts[:at], " ")), piped, []byte(strings.Join(parts[at+1:], " "))}, nil
}

type peekedStdin struct {
	*bufio.Reader
	// isEmpty waits for the first byte or the end.
	isEmpty func() bool
}

func newPeekedStdin() peekedStdin {
	stdin := bufio.NewReader(os.Stdin)
	return peekedStdin{stdin, sync.OnceValue(func() bool {
		_, err := stdin.Peek(1)
		return errors.Is(err, io.EOF)
	})}
}

// canBeSkipped reports whether nothing is being piped in, and the capability has parameters and so needs no input.
func (stdin peekedStdin) canBeSkipped(ctx context.Context, cardOf cardSource, out *output) bool {
	silent := false
	if !isTerminal(os.Stdin) {
		peeked := make(chan bool, 1)
		go func() { peeked <- stdin.isEmpty() }()
		select {
		case isEmpty := <-peeked:
			if !isEmpty {
				return false
			}
		case <-time.After(stdinPatience):
			silent = true
		case <-ctx.Done():
			return false
		}
	}
	ctx, release := context.WithTimeout(ctx, cardPatience)
	defer release()
	if card, err := cardOf(ctx); err != nil || card.Params == nil {
		return false
	} else if silent {
		out.warn("stdin had nothing within %v, so no input was sent; give - as the prompt to wait for it", stdinPatience)
	}
	return true
}

// readAll reads no more than the relay would take, and gives up when ctx ends.
func (stdin peekedStdin) readAll(ctx context.Context, cardOf cardSource) ([]byte, error) {
	var piped []byte
	read := func() error {
		if stdin.isEmpty() {
			return nil
		}
		card, err := cardOf(ctx)
		if err != nil {
			return err
		}
		limit := card.Limits.MaxRequestBytes
		if limit <= 0 || limit > maxStdinBytes {
			limit = maxStdinBytes
		}
		if piped, err = io.ReadAll(io.LimitReader(stdin, limit+1)); err != nil {
			return api.LocalError.Errorf("cannot read the prompt: %v", err).WithHint("pipe a file or a command's output into relay")
		} else if int64(len(piped)) > limit {
			return wire.TooLarge(limit)
		}
		return nil
	}
	finished := make(chan error, 1)
	go func() { finished <- read() }()
	select {
	case err := <-finished:
		return piped, err
	case <-ctx.Done():
		return nil, wire.AsError(context.Cause(ctx), api.Cancelled).WithHint("nothing was sent, as stdin had not ended; close it, or give the prompt as an argument")
	}
}

func (c *askCommand) warnOfUnreadStdin(out *output) {
	if c.ignoresStdin() && stdinHoldsData() {
		out.warn("stdin has data that was not sent; add - to the prompt to send it")
	}
}

func stdinHoldsData() bool {
	info, err := os.Stdin.Stat()
	switch {
	case err != nil || info.Mode()&os.ModeCharDevice != 0:
		return false
	case info.Mode().IsRegular():
		offset, err := os.Stdin.Seek(0, io.SeekCurrent)
		return err == nil && offset < info.Size()
	}
	return pipeHoldsData(os.Stdin)
}
