package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"relay/caller/api"
	"relay/internal/wire"
)

// turns compares what a late turn of 2 KB writes to disk with what an early one does.
func turns(ctx context.Context, b *bench) error {
	const early, late = 2, 140
	r, err := b.serve(ctx, "--state-dir", filepath.Join(b.dir, "turns"), "--", "tail", "-c", "1000")
	if err != nil {
		return err
	}
	defer r.stop()
	var byReply, written [late + 1]int
	measured, id := []int{early, late / 2, late}, ""
	for turn := 1; turn <= late; turn++ {
		total := func() int {
			if slices.Contains(measured, turn) {
				time.Sleep(1500 * time.Millisecond) // for the writes that relay puts off
			}
			return procNumber(r.cmd.Process.Pid, "io", "write_bytes:")
		}
		before := total()
		if id, err = r.converse(ctx, id, fmt.Sprintf("%01000d", turn)); err != nil {
			return err
		}
		byReply[turn] = procNumber(r.cmd.Process.Pid, "io", "write_bytes:") - before
		written[turn] = total() - before
	}
	if written[early] == 0 {
		report("skipped", "it needs Linux, and TMPDIR on a disk")
		return nil
	}
	for _, turn := range measured {
		report(fmt.Sprint("turn ", turn), "%.2f  (%d KB) by the reply; %.2f  (%d KB) with the checkpoint after it",
			float64(byReply[turn])/float64(byReply[early]), byReply[turn]/1e3, float64(written[turn])/float64(written[early]), written[turn]/1e3)
	}
	return nil
}

// history measures a start on 10,000 conversations that hold 75 MB.
func history(ctx context.Context, b *bench) error {
	const held, bytesEach = 10_000, 7500
	state := filepath.Join(b.dir, "history")
	args := []string{"--state-dir", state, "--max-conversations", fmt.Sprint(held), "--max-concurrency", "16", "--", "cat"}
	r, err := b.serve(ctx, args...)
	if err != nil {
		return err
	}
	ids := make([]string, held+1)
	err = together(16, held, func(n int) (err error) {
		ids[n], err = r.converse(ctx, "", fmt.Sprintf("%0*d", bytesEach/2, n))
		return err
	})
	if r.stop(); err != nil {
		return err
	}

	began := time.Now()
	if r, err = b.serve(ctx, args...); err != nil {
		return err
	}
	defer r.stop()
	took := time.Since(began)
	if found := r.gauge(ctx, "relay_conversations"); found != held {
		return fmt.Errorf("%d of %d conversations came back", found, held)
	}
	_, err = r.converse(ctx, ids[1], "more")
	file, statErr := os.Stat(filepath.Join(state, "relay.db"))
	if err := errors.Join(err, statErr); err != nil {
		return err
	}
	report("peak resident memory", "%.1f MB", float64(statusBytes(r.cmd.Process.Pid, "VmHWM:"))/1e6)
	report("start", "%.2f s, on a file of %d MB", took.Seconds(), file.Size()/1e6)
	return nil
}

// converse takes a turn with a command that echoes the end of its input. With no ID, it starts a conversation.
func (c *client) converse(ctx context.Context, id, input string) (string, error) {
	body, err := c.post(ctx, wire.InvokePath, wire.Request{Input: []byte(input), ConversationID: id, NewConversation: id == ""}.Encode())
	var reply api.Reply
	if err == nil && (wire.Unmarshal(body, &reply) != nil || !strings.HasSuffix(reply.Result, input)) {
		err = fmt.Errorf("sent %.100q, got %.300q", input, body)
	}
	return reply.ConversationID, err
}
