package engine_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/engine"
	"relay/internal/files"
	"relay/internal/store"
	"relay/internal/wire"
)

// fakeExecutor answers each input with itself, once the test ends its job.
type fakeExecutor struct {
	mu      sync.Mutex
	started []string
	jobs    map[string]*fakeJob
}

type fakeJob struct {
	*engine.Job
	end chan func(*engine.Job) error
}

func (x *fakeExecutor) Execute(ctx context.Context, job *engine.Job) error {
	input, running := string(job.Input), &fakeJob{job, make(chan func(*engine.Job) error)}
	x.mu.Lock()
	x.started, x.jobs[input] = append(x.started, input), running
	x.mu.Unlock()
	defer func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		delete(x.jobs, input)
	}()
	select {
	case end := <-running.end:
		return end(job)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func echo(job *engine.Job) error {
	_, err := job.Output.Write(job.Input)
	return err
}

func fail(*engine.Job) error { return errors.New("the command failed") }

// fixture is an engine on a fake clock. Its methods return once all is quiet.
type fixture struct {
	*engine.Engine
	t        *testing.T
	config   engine.Config
	executor *fakeExecutor
	// dir is the state folder, if config.Store is set.
	dir     string
	revoked map[string]bool
}

type option func(*engine.Config)

func defaults() engine.Config {
	return engine.Config{
		Name: "fake", Space: "fake", Log: slog.New(slog.DiscardHandler), OnFinish: func(engine.Account) {},
		Limits: engine.Limits{
			ExecutionTimeout: 10 * time.Minute, QueueTimeout: 5 * time.Minute, ApprovalTimeout: 15 * time.Minute,
			MaxRequestBytes: 1000, MaxOutputBytes: 1000, MaxConcurrency: 1, MaxQueue: 8,
			RunTTL: time.Hour, MaxKeptRuns: 1000, MaxKeptBytes: 1 << 20,
			ConversationTTL: 2 * time.Hour, MaxConversations: 1000, MaxHistoryBytes: 1 << 20,
		},
	}
}

func approving(c *engine.Config)   { c.Approve = true }
func takingFiles(c *engine.Config) { c.TakesFiles = true }
func slots(n int) option           { return func(c *engine.Config) { c.MaxConcurrency = n } }

// inMemory runs a test against an engine without a state folder.
func inMemory(t *testing.T, test func(*fixture), options ...option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newFixture(t, "", options)) })
}

// onDisk runs a test against an engine with a new state folder.
func onDisk(t *testing.T, test func(*fixture), options ...option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newFixture(t, t.TempDir(), options)) })
}

// bothWays runs a test in memory and on disk.
func bothWays(t *testing.T, test func(*fixture), options ...option) {
	t.Run("memory", func(t *testing.T) { inMemory(t, test, options...) })
	t.Run("disk", func(t *testing.T) { onDisk(t, test, options...) })
}

func newFixture(t *testing.T, dir string, options []option) *fixture {
	f := &fixture{t: t, config: defaults(), dir: dir, executor: &fakeExecutor{jobs: map[string]*fakeJob{}}}
	f.config.Executor, f.revoked = f.executor, map[string]bool{}
	f.config.IsRevoked = func(id string) bool { return f.revoked[id] }
	for _, apply := range options {
		apply(&f.config)
	}
	f.open()
	t.Cleanup(f.close)
	return f
}

func (f *fixture) open() {
	f.t.Helper()
	f.config.Files = &files.Area{Dir: filepath.Join(f.dir, "files"), MaxBytes: 100}
	var err error
	if f.dir == "" {
		f.config.Files.Dir = f.t.TempDir()
	} else {
		f.config.Store, err = store.Open(f.dir, store.Options{})
		f.ok(err)
		f.ok(os.MkdirAll(f.config.Files.Dir, 0o700))
	}
	f.Engine, err = engine.New(f.config)
	f.ok(err)
	synctest.Wait()
}

func (f *fixture) close() {
	now, stop := context.WithCancel(context.Background())
	stop()
	f.Shutdown(now)
	f.Close()
	if f.config.Store != nil {
		f.ok(f.config.Store.Close())
	}
}

func (f *fixture) restart() {
	f.close()
	f.open()
}

// crash goes on from a copy of the state folder, which lacks whatever the old
// engine writes as it stops.
func (f *fixture) crash() {
	synctest.Wait()
	copied := f.t.TempDir()
	f.ok(os.CopyFS(copied, os.DirFS(f.dir)))
	f.close()
	f.dir = copied
	f.open()
}

func (f *fixture) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// key is the holder of a named key.
type key struct {
	auth.Caller
	end context.CancelCauseFunc
}

func newKey(name string) key {
	ctx, end := context.WithCancelCause(context.Background())
	return key{(&auth.Principal{Grant: wire.Grant{Name: name}, ID: name, Context: ctx}).From("192.0.2.1"), end}
}

// revoke does what the server does when the publisher revokes a key.
func (f *fixture) revoke(k key) {
	k.end(api.Unauthorized.Errorf("the key was revoked"))
	f.revoked[k.ID] = true
	f.ForgetCaller(k.ID)
	synctest.Wait()
}

// detail is a part of a request.
type detail func(*engine.Request)

func opening(r *engine.Request)     { r.NewConversation = true }
func continuing(id string) detail   { return func(r *engine.Request) { r.ConversationID = id } }
func forking(id string) detail      { return func(r *engine.Request) { r.ForkID = id } }
func keyed(key string) detail       { return func(r *engine.Request) { r.IdempotencyKey = key } }
func firstSent(at time.Time) detail { return func(r *engine.Request) { r.FirstSent = at } }

func (f *fixture) try(k key, input string, details ...detail) (*engine.Run, error) {
	defer synctest.Wait()
	request := engine.Request{Request: wire.Request{Input: []byte(input)}}
	for _, add := range details {
		add(&request)
	}
	return f.As(k.Caller).Start(request)
}

func (f *fixture) start(k key, input string, details ...detail) *engine.Run {
	f.t.Helper()
	run, err := f.try(k, input, details...)
	if err != nil {
		f.t.Fatalf("%.20s was refused: %v", input, err)
	}
	return run
}

func (f *fixture) refused(code api.Code, k key, input string, details ...detail) api.Error {
	f.t.Helper()
	_, err := f.try(k, input, details...)
	return f.fails(err, code)
}

// complete starts a run and lets it succeed, but does not collect it.
func (f *fixture) complete(k key, input string, details ...detail) *engine.Run {
	f.t.Helper()
	run := f.start(k, input, details...)
	f.end(input, echo)
	return run
}

func (f *fixture) job(input string) *fakeJob {
	f.t.Helper()
	f.executor.mu.Lock()
	defer f.executor.mu.Unlock()
	job := f.executor.jobs[input]
	if job == nil {
		f.t.Fatalf("%.20s is not running", input)
	}
	return job
}

func (f *fixture) end(input string, how func(*engine.Job) error) {
	f.t.Helper()
	f.job(input).end <- how
	synctest.Wait()
}

func (f *fixture) cancel(run *engine.Run) {
	run.Cancel("the test cancelled it")
	synctest.Wait()
}

func (f *fixture) decide(id string, refusal error) error {
	f.t.Helper()
	defer synctest.Wait()
	run, err := f.AsPublisher().Get(id)
	f.ok(err)
	return run.Decide(refusal)
}

func (f *fixture) get(k key, id string) *engine.Run {
	f.t.Helper()
	run, err := f.As(k.Caller).Get(id)
	f.ok(err)
	return run
}

func (f *fixture) collect(run *engine.Run) (view api.Run) {
	f.t.Helper()
	f.ok(run.Deliver(f.t.Context(), func(sent api.Run) bool {
		view = sent
		return true
	}))
	return view
}

// started lists every input that reached the executor, in order.
func (f *fixture) started() []string {
	f.executor.mu.Lock()
	defer f.executor.mu.Unlock()
	return slices.Clone(f.executor.started)
}

// history lists the earlier requests that a running job was given.
func (f *fixture) history(input string) string {
	f.t.Helper()
	var asked []string
	for _, turn := range f.job(input).History.Turns {
		asked = append(asked, turn.User)
	}
	return strings.Join(asked, " ")
}

// state is a run's error code or, without one, its status.
func state(run *engine.Run) string {
	summary := run.Summary()
	if summary.Error != nil {
		return string(summary.Error.Code)
	}
	return summary.Status
}

func (f *fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) fails(err error, code api.Code) api.Error {
	f.t.Helper()
	failure, isAPI := errors.AsType[*api.Error](err)
	if !isAPI || failure.Code != code {
		f.t.Fatalf("want %s, got %#v", code, err)
	}
	return *failure
}

func (f *fixture) gone(id string) {
	f.t.Helper()
	_, err := f.AsPublisher().Get(id)
	f.fails(err, api.RunNotFound)
}

func is[S ~string](f *fixture, run *engine.Run, want S) {
	f.t.Helper()
	if got := state(run); got != string(want) {
		f.t.Fatalf("%s is %s, want %s", run.Summary().Preview, got, want)
	}
}

func equal[T comparable](f *fixture, got, want T) {
	f.t.Helper()
	if got != want {
		f.t.Fatalf("got %+v, want %+v", got, want)
	}
}

func (f *fixture) ran(want string) {
	f.t.Helper()
	equal(f, strings.Join(f.started(), " "), want)
}

// writing ends a job with one output file, "report".
func writing(content string) func(*engine.Job) error {
	return func(job *engine.Job) error {
		return os.WriteFile(filepath.Join(job.Folder.OutputDir(), "report"), []byte(content), 0o600)
	}
}

func (f *fixture) download(run *engine.Run, name string) (content string) {
	f.t.Helper()
	f.ok(run.DeliverFile(name, func(file *os.File, _ api.File) bool {
		data, err := io.ReadAll(file)
		content = string(data)
		return err == nil
	}))
	return content
}
