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

	"relay/caller"
	"relay/caller/api"
	"relay/internal/text"
	"relay/internal/wire"
)

const stdinPart = "-"

// maxStdinBytes applies when a card states no smaller limit.
const maxStdinBytes = 1 << 30

// readPrompt joins words by spaces, and stdin to them by a blank line.
func readPrompt(ctx context.Context, parts []string, client *caller.Client, out *output) ([]byte, error) {
	at := slices.Index(parts, stdinPart)
	if at < 0 && len(parts) > 0 {
		return []byte(strings.Join(parts, " ")), nil
	}
	if slices.Contains(parts[at+1:], stdinPart) {
		return nil, api.UsageError.Errorf("the prompt has - twice, and stdin can be read only once").WithHint("keep one of them")
	}
	if out.person && isTerminal(os.Stdin) {
		out.note("Type the request, then press Ctrl-D on a line of its own.")
	}
	piped, err := readStdin(ctx, client)
	switch {
	case err != nil:
		return nil, err
	case len(parts) == 0 && len(piped) == 0:
		return nil, api.UsageError.Errorf("there is no prompt, and stdin is empty").WithHint(`give a prompt, as in: relay ask "hello"`)
	case len(parts) == 0:
		return piped, nil
	case len(piped) == 0:
		out.warn("stdin was empty")
	}
	blocks := [][]byte{[]byte(strings.Join(parts[:at], " ")), piped, []byte(strings.Join(parts[at+1:], " "))}
	return bytes.Join(slices.DeleteFunc(blocks, func(block []byte) bool { return len(block) == 0 }), []byte("\n\n")), nil
}

// readStdin reads no more than the relay would take, and gives up when ctx ends.
func readStdin(ctx context.Context, client *caller.Client) ([]byte, error) {
	var piped []byte
	read := func() error {
		stdin := bufio.NewReader(os.Stdin)
		if _, err := stdin.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		card, err := client.Card(ctx)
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
		if card.Agent != nil { // joined to other words, its byte order mark would no longer come first
			piped = text.DecodeBytes(piped)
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

func warnOfUnreadStdin(parts []string, out *output) {
	if len(parts) > 0 && !slices.Contains(parts, stdinPart) && stdinHoldsData() {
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
