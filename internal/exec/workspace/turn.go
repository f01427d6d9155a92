package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/exec/process"
	"relay/internal/wire"
)

const (
	sharedPrefix    = "shared-"
	rollBackTimeout = time.Minute
	// minChangedBytes is the least bound on changed files, as a small patch may be to a large file.
	minChangedBytes = 1 << 30
)

// Execute implements engine.Executor.
func (e *Executor) Execute(ctx context.Context, job *engine.Job) (err error) {
	id := cmp.Or(job.ConversationID, job.RunID)
	first := job.Saved == "" || job.Branched != nil
	defer func() {
		if job.ConversationID == "" || first && err != nil {
			e.Forget(id)
		}
	}()
	start, err := e.begin(ctx, job, id)
	if err != nil {
		return e.public(err, job.RunID)
	}
	job.Began(start.Commit, start.Ref)
	job.Untouched = true
	name, wanted := checkoutName(id), start
	shared := e.config.ReadOnly() && !start.CallerChanges && start.Patch == ""
	if shared {
		name, wanted.Folder = sharedPrefix+checkoutName(start.Mirror+start.Commit+start.Settings+e.variant), ""
	}
	s, err := e.pool.acquire(ctx, name, start.Mirror, e.config.MaxCheckouts)
	if err != nil {
		return err
	}
	defer e.pool.release(s)
	c, err := e.ready(ctx, job, s, wanted)
	if err != nil {
		return e.public(err, job.RunID)
	}
	job.Untouched, job.Dir, job.Notes = false, filepath.Join(c.top, c.prefix), c.Notes
	if job.Reads = append(job.Reads, c.top, filepath.Join(c.mirrorDir, "objects")); e.config.Writable {
		job.Writes = append(job.Writes, c.top)
	}
	if shared {
		job.Saved, job.Changes = start.String(), &api.Changes{}
		return e.inner.Execute(ctx, job)
	}
	return e.turn(ctx, job, s, first)
}

// begin returns what the turn starts from, with all that it needs in the conversation's own folder.
func (e *Executor) begin(ctx context.Context, job *engine.Job, id string) (start saved, err error) {
	e.beginning.RLock()
	defer e.beginning.RUnlock()
	switch {
	case job.Saved != "":
		start, err = parseSaved(job.Saved)
	case job.Base != "":
		start, err = e.newest(ctx, []string{job.Base})
	default:
		start, err = e.newest(ctx, nil)
	}
	folder := e.folder(id)
	if err != nil {
		return start, err
	} else if start.Folder == id {
		removeStalePatches(folder, start)
		return start, nil
	}
	err = writeFiles(folder, map[string]string{mirrorFile: start.Mirror})
	if start.Patch != "" {
		err = cmp.Or(err, copyFile(filepath.Join(e.folder(start.Folder), start.Patch), filepath.Join(folder, start.Patch)))
	}
	if start.CallerChanges {
		err = cmp.Or(err, copyFile(filepath.Join(e.folder(start.Folder), callerPatch), filepath.Join(folder, callerPatch)))
	} else if job.EarlierChanges != nil {
		start.Patch, start.Changes = earlierPatch, *job.EarlierChanges
		err = cmp.Or(err, copyFile(job.ChangesFile, filepath.Join(folder, earlierPatch)))
	} else if info, _ := os.Stat(job.ChangesFile); job.ChangesFile != "" && (info == nil || info.Size() > 0) {
		start.CallerChanges, err = true, cmp.Or(err, copyFile(job.ChangesFile, filepath.Join(folder, callerPatch)))
	}
	start.Folder = id
	return start, err
}

// ready returns the slot's checkout, which it makes anew unless it is as wanted.
func (e *Executor) ready(ctx context.Context, job *engine.Job, s *slot, wanted saved) (_ *checkout, err error) {
	select {
	case s.busy <- struct{}{}:
		defer func() { <-s.busy }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if _, err := os.Stat(e.pool.top(s.name)); err == nil && s.checkout != nil && s.checkout.Saved == wanted && s.variant == e.variant {
		return s.checkout, nil
	}
	s.checkout, s.variant = nil, e.variant
	c := &checkout{
		top: e.pool.top(s.name), prefix: e.config.Source.Prefix, mirrorDir: e.mirrors.path(wanted.Mirror),
		maxChangedBytes: max(e.config.MaxPatchBytes, minChangedBytes),
	}
	c.trees = &trees{gitDir: e.pool.gitDir(s.name)}
	c.trees.git = e.config.Source.git.isolated(c.trees.gitDir).with("GIT_WORK_TREE=" + c.top)
	c.trees.dir = c.top
	if c.settings, err = readSettings(ctx, e.mirrors.git(wanted.Mirror), wanted.Settings, c.prefix, e.config.SettingsPaths); err != nil {
		return nil, err
	}
	var found bool
	// The state folder may have moved since, and with it the mirror.
	if c.state, found = readState(c.trees.gitDir); !found || c.Saved != wanted || !c.borrowsFromMirror() || c.settle(ctx) != nil {
		e.pool.clear(s.name)
		c.state = state{Saved: wanted}
		if err := e.build(ctx, job, c); err != nil {
			e.pool.clear(s.name)
			return nil, err
		}
	}
	s.checkout = c
	return c, nil
}

// build makes a checkout from its commit, --setup, the caller's changes and the patch, in that order.
func (e *Executor) build(ctx context.Context, job *engine.Job, c *checkout) (err error) {
	if err := c.create(ctx); err != nil {
		return err
	}
	var links []string
	if c.Saved.CallerChanges { // they are checked before --setup is paid for, and reach the files after it
		if links, err = c.takeChanges(ctx, filepath.Join(e.folder(c.Saved.Folder), callerPatch)); err != nil {
			return err
		}
	}
	if c.Result = c.Start; c.Saved.Patch != "" {
		if c.Result, err = c.trees.patched(ctx, c.Start, filepath.Join(e.folder(c.Saved.Folder), c.Saved.Patch)); err != nil {
			return err
		}
	}
	if e.config.Setup != nil {
		if err := e.setUp(ctx, job, c); err != nil {
			return err
		}
	}
	if c.Result != c.Saved.Commit {
		if c.Saved.Patch != "" {
			links = nil // they were checked before the first turn
		}
		tree, err := c.trees.carry(ctx, c.Saved.Commit, c.Result, c.OnDisk, false)
		if err != nil {
			return err
		} else if err := c.show(ctx, tree); err != nil {
			return err
		} else if err := c.checkLinks(links); err != nil {
			return err
		}
	}
	return c.settle(ctx)
}

func (e *Executor) setUp(ctx context.Context, job *engine.Job, c *checkout) error {
	if err := c.settle(ctx); err != nil {
		return err
	}
	c.listing.awaitClockTick()
	job.Progress("setting up the checkout")
	output := &progressWriter{report: job.Progress, log: job.Stderr}
	err := e.config.Setup.Run(ctx, process.Job{
		RunID: job.RunID, Dir: filepath.Join(c.top, c.prefix), Stdout: output, Stderr: output,
		Reads: []string{filepath.Join(c.mirrorDir, "objects")}, Writes: []string{c.top},
	})
	output.flush()
	if exit, ok := errors.AsType[*process.ExitError](err); ok {
		return api.ExecutionFailed.Errorf("the publisher's setup command failed (%v)", exit).WithHint("tell the publisher, whose log has its output under run_id")
	} else if err != nil {
		return err
	}
	_, err = c.absorb(ctx)
	return err
}

// turn runs the command in a checkout of its own, and keeps either all that it did or nothing.
func (e *Executor) turn(ctx context.Context, job *engine.Job, s *slot, first bool) error {
	c := s.checkout
	if err := c.markBusy(); err != nil {
		return e.public(err, job.RunID)
	}
	s.checkout = nil // until it is known to be sound again
	before, listed, refs := c.state, c.listing, c.refs
	c.listing.awaitClockTick()
	err := e.inner.Execute(ctx, job)
	if err == nil {
		err = e.public(e.collect(ctx, job, c), job.RunID)
	}
	if job.ConversationID == "" || err != nil && first {
		return err
	} else if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollBackTimeout)
		defer cancel()
		c.state, c.listing, c.refs, c.trees.indexed = before, listed, refs, ""
		if c.rollBack(ctx) != nil {
			e.pool.clear(s.name)
			return err
		}
	}
	if c.markIdle() == nil {
		s.checkout = c
	}
	return err
}

// collect gives the job the conversation's patch.
func (e *Executor) collect(ctx context.Context, job *engine.Job, c *checkout) error {
	found, earlier, folder := c.OnDisk, c.Result, e.folder(c.Saved.Folder)
	left, err := c.absorb(ctx)
	if err != nil {
		return err
	}
	if c.Result, err = c.trees.carry(ctx, found, left, earlier, true); err != nil {
		return err
	}
	if c.Result != earlier {
		c.Saved.Patch = job.RunID + ".patch"
		if c.Saved.Changes, err = c.writePatch(ctx, filepath.Join(folder, c.Saved.Patch), e.config.MaxPatchBytes); err != nil {
			return err
		} else if c.Saved.Changes.Files == 0 {
			c.Saved.Patch = ""
		}
	}
	if c.Saved.Patch != "" {
		if err := job.Attach(wire.PatchName, filepath.Join(folder, c.Saved.Patch)); err != nil {
			return err
		}
	}
	job.Saved, job.Changes = c.Saved.String(), new(c.Saved.Changes)
	return nil
}

// progressWriter reports each line, or the start of a very long one.
type progressWriter struct {
	report func(line string)
	log    io.Writer

	mu   sync.Mutex
	line []byte
}

const maxProgressLine = 64 << 10

func (w *progressWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, b := range p {
		if b == '\n' || b == '\r' {
			w.flush()
		} else if len(w.line) < maxProgressLine {
			w.line = append(w.line, b)
		}
	}
	return w.log.Write(p)
}

func (w *progressWriter) flush() {
	if line := strings.TrimSpace(string(w.line)); line != "" {
		w.report("setup: " + line)
	}
	w.line = w.line[:0]
}
