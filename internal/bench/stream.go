package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"relay/caller"
)

// stream has a command write the time, and compares that with its arrival.
func stream(ctx context.Context, b *bench) error {
	const lines = 200
	r, err := b.serve(ctx, "--", "sh", "-c", fmt.Sprintf("for i in $(seq %d); do sleep 0.01; date +%%s%%N; done", lines))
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
