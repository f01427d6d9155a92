package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"relay/caller"
	"relay/internal/room"
	"relay/internal/wire"
)

// rooms times a broadcast from before it is sent until each waiting member has it.
func rooms(ctx context.Context, b *bench) error {
	const members, rounds = 100, 50
	state := filepath.Join(b.dir, "rooms")
	r, err := b.serve(ctx, "--rooms", "--state-dir", state)
	if err != nil {
		return err
	}
	defer r.stop()
	roles := []string{"SPEAKER"}
	for i := range members {
		roles = append(roles, fmt.Sprint("M", i))
	}
	created, err := exec.CommandContext(ctx, b.binary, "room", "create", "bench", "--task", "listen", "--roles", strings.Join(roles, ","), "--state-dir", state).Output()
	var invitation room.Invitation
	if err := errors.Join(err, json.Unmarshal(created, &invitation)); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	act := func(client *caller.Client, action string, request room.Request) (mail room.Mail) {
		if err := client.Call(ctx, http.MethodPost, wire.RoomPath+action, request, &mail); err != nil {
			fail(err)
		}
		return mail
	}
	clients := make([]*caller.Client, len(roles))
	for i, role := range roles {
		if clients[i], err = caller.New(caller.Config{Target: invitation.Links[role]}); err != nil {
			return err
		}
	}
	var delays []time.Duration
	for round := range rounds {
		var arrived [members]time.Time
		var listening sync.WaitGroup
		for i, client := range clients[1:] {
			listening.Go(func() {
				mail := act(client, "wait", room.Request{WaitSeconds: 20})
				if arrived[i] = time.Now(); len(mail.Messages) != 1 || mail.Messages[0].Body != fmt.Sprint(round) {
					fail(fmt.Errorf("round %d brought %v", round, mail))
				}
				act(client, "ack", room.Request{Cursor: mail.Cursor})
			})
		}
		time.Sleep(100 * time.Millisecond)
		sent := time.Now()
		act(clients[0], "post", room.Request{Text: fmt.Sprint(round)})
		listening.Wait()
		for _, at := range arrived {
			delays = append(delays, at.Sub(sent))
		}
	}
	report("post to member", "median %.1f ms, p99 %.1f ms", percentile(delays, 50), percentile(delays, 99))
	return context.Cause(ctx)
}
