// Package workspace gives each conversation a private git checkout, and returns what it changed as a patch.
//
// Everything is in one folder:
//
//	mirrors/NAME/      the published ref's history, and nothing else
//	checkouts/NAME/    where a command works, with a .git that is only for it
//	git/NAME/          the repository through which relay reads and writes those files
//	conversations/ID/  the patches from which a checkout is made again
//
// A checkout is only a cache of what the engine stored with the last turn.
package workspace

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/exec/process"
	"relay/internal/files"
	"relay/internal/wire"
)

const mirrorsDir, conversationsDir = "mirrors", "conversations"

// Config is how a publisher wants checkouts made.
type Config struct {
	Source *Source
	// Dir is where all is kept.
	Dir string
	// Setup, if set, runs once in each new checkout.
	Setup process.Runner
	// SettingsPaths always hold what the publisher committed.
	SettingsPaths []string
	// ReadOnly reports whether the command is kept from writing, so that runs can share a checkout.
	ReadOnly func() bool
	// Writable says that a sandbox lets the command write its checkout.
	Writable      bool
	MaxCheckouts  int
	MaxPatchBytes int64
	Log           *slog.Logger
}

// Executor runs another in a checkout.
type Executor struct {
	config  Config
	inner   engine.Executor
	mirrors *mirrors
	pool    *pool
	// beginning is held, to read, from choosing a mirror until its use is on record.
	beginning *sync.RWMutex
	// variant differs between executors of one folder whose checkouts are made differently.
	variant string
}

// New copies the ref's history, which takes as long as a clone. End with Close.
func New(config Config, inner engine.Executor) (_ *Executor, err error) {
	if err = os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	} else if config.Dir, err = filepath.Abs(config.Dir); err != nil {
		return nil, err
	} else if config.Dir, err = filepath.EvalSymlinks(config.Dir); err != nil {
		return nil, err
	}
	e := &Executor{config: config, inner: inner, beginning: new(sync.RWMutex)}
	e.mirrors = &mirrors{config.Source, filepath.Join(config.Dir, mirrorsDir), new(latestMirror)}
	if _, _, err := e.mirrors.update(context.Background()); err != nil {
		return nil, err
	}
	e.pool = openPool(config.Dir, config.MaxCheckouts)
	return e, nil
}

// Successor is New for the same Dir, where e's jobs may go on. Nothing on disk changes until
// its first job. alike says that e's checkouts have the right folder, setup and settings for it.
func (e *Executor) Successor(config Config, inner engine.Executor, alike bool) *Executor {
	next := *e
	config.Dir = e.config.Dir
	next.config, next.inner, next.mirrors = config, inner, &mirrors{config.Source, e.mirrors.dir, e.mirrors.latestMirror}
	if !alike {
		next.variant = rand.Text()
	}
	return &next
}

// Close waits until dropped checkouts are deleted.
func (e *Executor) Close() {
	e.pool.mu.Lock()
	defer e.pool.mu.Unlock()
	e.pool.removing.Wait()
}

// Prepare implements engine.Preparer.
func (e *Executor) Prepare(request *engine.Request) error {
	if request.Base != "" {
		if _, err := e.FindBase(context.Background(), []string{request.Base}); err != nil {
			return err
		}
	}
	return prepare(e.inner, request)
}

func prepare(inner engine.Executor, request *engine.Request) error {
	if preparer, ok := inner.(engine.Preparer); ok {
		return preparer.Prepare(request)
	}
	return nil
}

// FindBase implements engine.BaseFinder.
func (e *Executor) FindBase(ctx context.Context, commits []string) (wire.Base, error) {
	e.beginning.RLock()
	defer e.beginning.RUnlock()
	found, err := e.newest(ctx, append([]string{}, commits...))
	return wire.Base{Base: found.Commit, Ref: found.Ref}, e.public(err, "")
}

// newest returns where a new conversation starts: at the first of bases that the ref has, or with nil at its tip.
func (e *Executor) newest(ctx context.Context, bases []string) (s saved, err error) {
	s = saved{Version: savedVersion, Ref: e.config.Source.Ref}
	s.Mirror, s.Settings, err = e.mirrors.update(ctx)
	if s.Commit = s.Settings; err != nil || bases == nil {
		return s, err
	}
	if s.Commit, err = e.mirrors.firstKnown(ctx, s.Mirror, s.Settings, bases); err == nil && s.Commit == "" {
		err = api.BaseUnknown.Errorf("the base of the changes is not in the history of the published ref, %s", s.Ref)
	}
	return s, err
}

// Forget implements engine.Keeper.
func (e *Executor) Forget(conversationID string) {
	e.discard(conversationID)
	e.removeUnusedMirrors()
}

// Prune implements engine.Keeper.
func (e *Executor) Prune(exists func(conversationID string) bool) {
	wanted := map[string]bool{}
	for _, id := range namesIn(e.folder("")) {
		if wanted[checkoutName(id)] = exists(id); !wanted[checkoutName(id)] {
			files.RemoveAll(e.folder(id))
		}
	}
	e.pool.drop(func(name string) bool { return !wanted[name] })
	e.removeUnusedMirrors()
}

func (e *Executor) discard(id string) {
	own := checkoutName(id)
	e.pool.drop(func(name string) bool { return name == own })
	files.RemoveAll(e.folder(id))
}

func (e *Executor) removeUnusedMirrors() {
	if !e.beginning.TryLock() {
		return // a later call will
	}
	defer e.beginning.Unlock()
	e.mirrors.removeUnused(func(mirror string) bool {
		for _, id := range namesIn(e.folder("")) {
			if used, _ := os.ReadFile(filepath.Join(e.folder(id), mirrorFile)); string(used) == mirror {
				return true
			}
		}
		return e.pool.uses(mirror)
	})
}

func (e *Executor) folder(id string) string { return filepath.Join(e.config.Dir, conversationsDir, id) }

// checkoutName hides the ID, which may be all that a caller needs to take over a conversation.
func checkoutName(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:10])
}

func refusal(why string) error {
	return api.ExecutionFailed.Errorf("%s", why).WithHint("nothing of this turn was kept; ask for something else")
}

// public logs an error that may name the publisher's files, and returns one for the caller.
func (e *Executor) public(err error, runID string) error {
	if _, coded := errors.AsType[*api.Error](err); coded || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	e.config.Log.Error("cannot prepare or read a checkout", "run_id", runID, "error", err)
	if strings.Contains(strings.ToLower(err.Error()), "no space left") {
		return wire.Storage(err)
	}
	return api.ExecutionFailed.Errorf("the checkout of %s could not be made or read", e.config.Source.Ref).WithHint("tell the publisher, whose log says why")
}
