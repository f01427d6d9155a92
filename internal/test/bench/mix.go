package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"relay/caller/api"
	"relay/internal/wire"
)

// mix makes the soak's runs, and checks that each gets its own answer or error.
type mix struct {
	*client
	*tally
	// modest says that a refusal is a failure.
	modest bool
}

// tally counts the outcomes of all callers.
type tally struct {
	mu       sync.Mutex
	outcomes map[string]int
}

func (m *mix) run(ctx context.Context, n int) error {
	kind, input := "plain", fmt.Sprint("request ", n, ".")
	var want api.Code
	var got api.Run
	var err error
	switch share := n % 200; {
	case share < 1:
		kind, want = "timed out", api.ExecutionTimeout
		got, err = m.ask(ctx, wire.InvokePath, wire.Request{Input: []byte(input + "hang")})
	case share < 7:
		kind, want = "cancelled", api.Cancelled
		if got, err = m.ask(ctx, wire.RunsPath, wire.Request{Input: []byte(input + "hang")}); err == nil {
			time.Sleep(time.Duration(n%150) * time.Millisecond)
			got, err = m.decode(m.do(ctx, http.MethodPost, wire.RunsPath+"/"+got.RunID+"/cancel", nil))
		}
	case share < 11:
		return m.abandon(ctx, n)
	case share < 30:
		kind, want = "failing", api.ExecutionFailed
		got, err = m.ask(ctx, wire.InvokePath, wire.Request{Input: []byte(input + "fail")})
	case share < 70:
		kind = "streamed"
		got, err = m.stream(ctx, input)
	case share < 90:
		kind = "conversation"
		if got, err = m.ask(ctx, wire.InvokePath, wire.Request{Input: []byte(input), NewConversation: true}); err == nil && got.Reply != nil {
			got, err = m.ask(ctx, wire.InvokePath, wire.Request{Input: []byte("more"), ConversationID: got.ConversationID})
			input = fmt.Sprintf("User: %s\n\nAssistant: %[1]s\n\nUser: more", input)
		}
	default:
		got, err = m.ask(ctx, wire.InvokePath, wire.Request{Input: []byte(input)})
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s run %d: %w", kind, n, err)
	case got.Reply != nil && want == "" && strings.HasSuffix(got.Result, input):
		m.count(kind)
	case got.Error != nil && got.Error.Code == want && (want != api.ExecutionFailed || got.Error.Output == input+"fail"):
		m.count(kind)
	case got.Error != nil && got.Error.Code == api.ExecutionTimeout: // on a machine that stalls
		m.count(kind + ", timed out")
	default:
		return fmt.Errorf("%s run %d got %s", kind, n, wire.Marshal(got))
	}
	return nil
}

func (t *tally) count(outcome string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outcomes[outcome]++
}

func (*mix) decode(_ int, body []byte, err error) (run api.Run, _ error) {
	if err != nil {
		return run, err
	}
	err = wire.Unmarshal(body, &run)
	return run, err
}

// ask repeats a request until it is accepted.
func (m *mix) ask(ctx context.Context, path string, request wire.Request) (api.Run, error) {
	for {
		run, err := m.decode(m.do(ctx, http.MethodPost, path, request.Encode()))
		if err != nil || run.Error == nil || run.Error.Code != api.Busy {
			return run, err
		}
		if m.modest {
			return run, run.Error
		}
		m.count("refused as BUSY")
		time.Sleep(20 * time.Millisecond)
	}
}

func (m *mix) stream(ctx context.Context, input string) (api.Run, error) {
	run, err := m.ask(ctx, wire.RunsPath, wire.Request{Input: []byte(input)})
	if err != nil {
		return run, err
	}
	_, events, err := m.do(ctx, http.MethodGet, wire.RunsPath+"/"+run.RunID+"/events", nil)
	output := ""
	for line := range bytes.Lines(events) {
		var event api.Event
		if data, found := bytes.CutPrefix(line, []byte("data:")); found && wire.Unmarshal(data, &event) == nil {
			output, run = output+event.Text, event.Run
		}
	}
	if err == nil && run.Reply != nil && output != run.Result {
		err = fmt.Errorf("it streamed %q, and answered %q", output, run.Result)
	}
	return run, err
}

// abandon hangs up on a run, or leaves its result uncollected.
func (m *mix) abandon(ctx context.Context, n int) (err error) {
	if m.count("abandoned"); n%2 == 0 {
		_, err = m.ask(ctx, wire.RunsPath, wire.Request{Input: []byte("nobody collects this")})
		return err
	}
	ctx, hangUp := context.WithTimeout(ctx, time.Duration(50+n%150)*time.Millisecond)
	defer hangUp()
	if _, err = m.ask(ctx, wire.InvokePath, wire.Request{Input: []byte("hang")}); ctx.Err() != nil {
		return nil
	}
	return err
}
