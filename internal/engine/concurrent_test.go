package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"relay/caller/api"
	"relay/internal/engine"
)

type echoExecutor struct{}

func (echoExecutor) Execute(_ context.Context, job *engine.Job) error {
	if job.Branched != nil {
		job.Branched()
	}
	return echo(job)
}

// The model takes one step at a time. Here the steps overlap, for the race detector.
func TestOverlappingCallersLeakNothing(t *testing.T) {
	bothWays(t, func(f *fixture) {
		keys := []key{newKey("ann"), newKey("bob")}
		var latest sync.Map // the last conversation of each key
		var callers sync.WaitGroup
		for n := range 8 {
			callers.Go(func() {
				k, random := keys[n%2], rand.New(rand.NewPCG(uint64(n), 0))
				for i := range 40 {
					request := engine.Request{}
					request.Input = fmt.Append(nil, n, " ", i)
					if id, found := latest.Load(k.ID); found {
						[]detail{opening, continuing(id.(string)), continuing(id.(string)), forking(id.(string))}[random.IntN(4)](&request)
					} else {
						opening(&request)
					}
					if n == 0 && i == 30 {
						k.end(api.Unauthorized.Errorf("the key was revoked"))
						f.ForgetCaller(k.ID)
					}
					session := f.As(k.Caller)
					run, err := session.Start(request)
					if err == nil {
						err = useRun(session, run, string(request.Input), random)
						latest.Store(k.ID, run.ConversationID())
					}
					switch code, _ := errors.AsType[api.Code](err); code {
					case api.Busy, api.Unauthorized, api.ConversationNotFound, api.RunNotFound, api.InvalidRequest:
					default:
						if err != nil {
							f.t.Error(err)
						}
					}
				}
			})
		}
		callers.Wait()
		f.revoke(keys[1])
		equal(f, f.Load(), engine.Load{})
	}, slots(2), keeping(8), func(c *engine.Config) { c.Executor, c.MaxConversations = echoExecutor{}, 4 })
}

func useRun(session engine.Session, run *engine.Run, want string, random *rand.Rand) error {
	if random.IntN(5) == 0 {
		run.Cancel("the test cancelled it")
	}
	for _, listed := range session.List() {
		_, _ = listed.View()
	}
	var last api.Event
	err := run.Watch(context.Background(), 0, 0, func(events []api.Event) bool {
		last = events[len(events)-1]
		return true
	})
	switch n := random.IntN(8); {
	case err != nil:
		return err
	case last.Status != api.StatusCancelled && (last.Reply == nil || last.Result != want):
		return fmt.Errorf("%s ended with %+v", want, last)
	case n == 0:
		return session.Forget(run.ID())
	case n == 1:
		return session.ForgetConversation(run.ConversationID())
	}
	return nil
}
