//go:build unix

package process

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"sync"
	"time"

	"relay/internal/text"
)

const (
	// renewAfter keeps a waiting process from going stale.
	renewAfter    = 10 * time.Minute
	checkInterval = 500 * time.Millisecond
	// refillDelay lets a short request have the processor before the next start takes it.
	refillDelay  = 20 * time.Millisecond
	firstBackOff = 100 * time.Millisecond
	maxBackOff   = time.Minute
)

// Pool is a Runner that keeps processes waiting on stdin. Each serves one job,
// and a job that finds none gets a process of its own.
type Pool struct {
	runner     Runner
	onDeath    func(Death)
	holders    []*holder
	filling    sync.Once
	renewAfter time.Duration
	claims     chan *claim
	life       context.Context
	end        context.CancelFunc
	working    sync.WaitGroup
}

// claim is a job on its way to a waiting process.
type claim struct {
	ctx  context.Context
	job  Job
	done chan error
}

var errDiedWaiting = errors.New("the process died while it waited")

// NewPool keeps one process waiting for each of the guardian's holders.
func NewPool(runner Runner, guardian *Guardian, onDeath func(Death)) (*Pool, error) {
	if guardian == nil {
		return nil, errors.New("--prestart needs /bin/sh, to hold stdin open if relay is killed: leave it out")
	}
	return newPool(runner, guardian, onDeath, renewAfter), nil
}

func newPool(runner Runner, guardian *Guardian, onDeath func(Death), renewAfter time.Duration) *Pool {
	p := &Pool{runner: runner, onDeath: onDeath, holders: guardian.holders, renewAfter: renewAfter, claims: make(chan *claim)}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// Fill starts the waiting processes, as the first job otherwise does. It does nothing on nil.
func (p *Pool) Fill() {
	if p != nil {
		p.filling.Do(func() {
			for _, s := range p.holders {
				p.working.Go(func() { p.keepFilled(s) })
			}
		})
	}
}

// Run implements Runner. A waiting process cannot be given the job's Env or Args.
func (p *Pool) Run(ctx context.Context, job Job) error {
	if job.NeedsEnv {
		return p.runner.Run(ctx, job)
	}
	for p.Fill(); ; {
		c := &claim{ctx, job, make(chan error, 1)}
		select {
		case p.claims <- c:
			if err := <-c.done; !errors.Is(err, errDiedWaiting) {
				return err
			}
		default:
			return p.runner.Run(ctx, job)
		}
	}
}

// Close stops the waiting processes. It does nothing on nil.
func (p *Pool) Close() {
	if p != nil {
		p.end()
		p.Fill() // none may begin during the wait
		p.working.Wait()
	}
}

func (p *Pool) keepFilled(s *holder) {
	for backOff := firstBackOff; p.life.Err() == nil; {
		e := &early{pool: p, holder: s, stderr: &text.TailBuffer{Limit: 4096}, vacated: make(chan struct{}), ended: make(chan struct{})}
		p.working.Go(e.run)
		<-e.vacated
		pause, ended := refillDelay, e.ended
		if e.failure == nil {
			backOff = firstBackOff
		} else {
			p.onDeath(Death{e.failure, e.stderr.String(), backOff})
			pause, ended, backOff = backOff, nil, min(2*backOff, maxBackOff)
		}
		select {
		case <-time.After(pause):
		case <-ended:
		case <-p.life.Done():
		}
	}
}

// early is one process that starts before its request.
type early struct {
	pool   *Pool
	holder *holder
	stop   context.CancelCauseFunc
	claim  *claim
	stderr *text.TailBuffer
	// unwatch ends the tie to the claim's context.
	unwatch func() bool
	// failure is set before vacated closes, which frees the holder.
	failure        error
	vacated, ended chan struct{}
}

func (e *early) run() {
	defer close(e.ended)
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	e.stop = stop
	err := e.pool.runner.Run(ctx, Job{RunID: "prestart_" + rand.Text(), Stdout: io.Discard, Stderr: e.stderr, early: e})
	if e.claim != nil {
		e.unwatch()
		e.claim.done <- err
		return
	}
	if ctx.Err() == nil {
		e.failure = cmp.Or(err, errors.New("exit status 0"))
	}
	e.letGo()
}

func (e *early) unclaimed() bool { return e != nil && e.claim == nil }

// holdOpen keeps stdin from ending, which would pass for an empty request, until letGo.
func (e *early) holdOpen(stdin int) error { return e.holder.put(stdin) }

func (e *early) letGo() {
	e.holder.empty()
	close(e.vacated)
}

// await fills in job and reports true once a request has claimed the process.
// Otherwise the process has exited, or is being stopped.
func (e *early) await(exited func() bool, job *Job) bool {
	for check, stale := time.Tick(checkInterval), time.After(e.pool.renewAfter); !exited(); {
		select {
		case <-check:
			continue
		case c := <-e.pool.claims:
			if exited() {
				c.done <- errDiedWaiting
				return false
			}
			e.claim, job.Input, job.Stdout, job.Stderr = c, c.job.Input, c.job.Stdout, c.job.Stderr
			e.unwatch = context.AfterFunc(c.ctx, func() { e.stop(context.Cause(c.ctx)) })
			return true
		case <-stale:
		case <-e.pool.life.Done():
		}
		e.stop(nil)
		break
	}
	return false
}
