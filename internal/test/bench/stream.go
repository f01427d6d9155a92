package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"relay/caller"
)

const lines = 200

// stream has a command write the time, and compares that with its arrival.
func stream(ctx context.Context, b *bench) error {
	return timeLines(ctx, b, "output", "--", "sh", "-c", fmt.Sprintf("for i in $(seq %d); do sleep 0.01; date +%%s%%N; done", lines))
}

// timedAgent writes the time in Codex's events.
const timedAgent = `#!/bin/sh
echo '{"type":"thread.started","thread_id":"t"}'
for i in $(seq %d); do
	sleep 0.01
	date +'{"type":"item.completed","item":{"type":"agent_message","text":"%%s%%N"}}'
done
echo '{"type":"turn.completed","usage":{}}'
`

// drafts is stream for a stand-in of an agent.
func drafts(ctx context.Context, b *bench) error {
	bin := filepath.Join(b.dir, "agents")
	if err := errors.Join(os.MkdirAll(bin, 0o700), os.WriteFile(filepath.Join(bin, "codex"), fmt.Appendf(nil, timedAgent, lines), 0o700)); err != nil {
		return err
	}
	standIn := *b
	standIn.env = []string{"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + bin, "CODEX_HOME=" + bin}
	return timeLines(ctx, &standIn, "draft", "--agent", "codex", "--dir", bin)
}

func timeLines(ctx context.Context, b *bench, eventType string, args ...string) error {
	r, err := b.serve(ctx, args...)
	if err != nil {
		return err
	}
	defer r.stop()
	client, err := caller.New(caller.Config{Target: r.url, AccessKey: r.key})
	if err != nil {
		return err
	}
	defer client.Close()
	run, err := client.Start(ctx, caller.Request{})
	if err != nil {
		return err
	}
	var delays []time.Duration
	_, err = client.Wait(ctx, run, caller.Waiting{OnEvent: func(event caller.Event) error {
		if event.Type != eventType {
			return nil
		}
		for line := range strings.FieldsSeq(event.Text) {
			written, err := strconv.ParseInt(line, 10, 64)
			if err != nil {
				return fmt.Errorf("this scenario needs GNU date: %w", err)
			}
			delays = append(delays, time.Since(time.Unix(0, written)))
		}
		return nil
	}})
	if err != nil {
		return err
	} else if len(delays) != lines {
		return fmt.Errorf("got %d of %d lines", len(delays), lines)
	}
	report("write to watcher", "median %.2f ms, p99 %.2f ms, %d lines", percentile(delays, 50), percentile(delays, 99), lines)
	return nil
}
