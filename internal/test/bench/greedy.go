package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"relay/caller/api"
	"relay/internal/wire"
)

// takeAll takes all it can of what callers share, until ctx ends. Only its refusals are noted.
func (m *mix) takeAll(ctx context.Context) {
	send := func(path string, request wire.Request) api.Run {
		run, _ := m.decode(m.do(ctx, http.MethodPost, path, request.Encode()))
		if run.Error != nil && run.Error.Code == api.Busy {
			m.count("greedy, refused")
			time.Sleep(50 * time.Millisecond)
		}
		return run
	}
	var taking sync.WaitGroup
	defer taking.Wait()
	for range 24 {
		taking.Go(func() { m.stallUploads(ctx) })
	}
	for ctx.Err() == nil {
		// The queue and the conversations, then streams, then results that it never collects.
		_ = together(10*soakSlots, 2*soakConversations, func(int) error {
			send(wire.InvokePath, wire.Request{Input: []byte("greedy"), NewConversation: true})
			return ctx.Err()
		})
		watched := send(wire.RunsPath, wire.Request{Input: []byte("hang")})
		_ = together(100, 100, func(int) error {
			_, _, err := m.do(ctx, http.MethodGet, wire.RunsPath+"/"+watched.RunID+"/events", nil)
			return err
		})
		_ = together(soakSlots, 200, func(int) error {
			send(wire.RunsPath, wire.Request{Input: bytes.Repeat([]byte("x"), soakKeptBytes/50)})
			return ctx.Err()
		})
	}
}

// stallUploads keeps announcing a body, and sending none of it.
func (m *mix) stallUploads(ctx context.Context) {
	for ctx.Err() == nil {
		stalled, giveUp := context.WithTimeout(ctx, 2*time.Second)
		body, _ := io.Pipe()
		context.AfterFunc(stalled, func() { _ = body.Close() })
		if request, err := m.request(stalled, http.MethodPost, wire.InvokePath, body); err == nil {
			request.ContentLength = 1e6
			if response, err := m.http.Do(request); err == nil {
				_ = response.Body.Close()
			}
		}
		<-stalled.Done()
		giveUp()
	}
}

// askModestly makes one request at a time until ctx ends. None may be refused,
// and its conversation and its last result must stay.
func (m *mix) askModestly(ctx context.Context) error {
	calls := context.WithoutCancel(ctx)
	var conversation string
	for round := 0; ctx.Err() == nil; round++ {
		input := fmt.Sprint("modest ", round, ".")
		streamed, err := m.stream(calls, input)
		if err := answered(streamed, err, input); err != nil {
			return fmt.Errorf("its stream: %w", err)
		}
		turn, err := m.ask(calls, wire.InvokePath, wire.Request{Input: []byte(input + "brief"), ConversationID: conversation, NewConversation: conversation == ""})
		if err := answered(turn, err, "brief"); err != nil {
			return fmt.Errorf("its follow-up: %w", err)
		} else if turn.Reply != nil {
			conversation = turn.ConversationID
		}
		time.Sleep(100 * time.Millisecond)
		kept, err := m.decode(m.do(calls, http.MethodGet, wire.RunsPath+"/"+streamed.RunID, nil))
		if err := answered(kept, err, input); err != nil {
			return fmt.Errorf("its earlier result: %w", err)
		}
		m.count("modest, rounds served")
	}
	return nil
}

// answered allows for a timeout, on a machine that stalls.
func answered(run api.Run, err error, want string) error {
	if err != nil || run.Reply != nil && strings.HasSuffix(run.Result, want) || run.Error != nil && run.Error.Code == api.ExecutionTimeout {
		return err
	}
	return fmt.Errorf("got %s", wire.Marshal(run))
}
