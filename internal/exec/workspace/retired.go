package workspace

import (
	"os"
	"path/filepath"

	"relay/internal/engine"
	"relay/internal/files"
)

// Retire is for the Dir of a capability that no longer has --worktree, or is no longer
// published. Its checkouts go at once, and their patches with their conversations.
// The executor that it returns runs jobs as inner does.
func Retire(dir string, inner engine.Executor) engine.Executor {
	if _, err := os.Stat(dir); err != nil {
		return inner
	}
	return retired{inner, dir}
}

type retired struct {
	engine.Executor
	dir string
}

func (r retired) Prepare(request *engine.Request) error { return prepare(r.Executor, request) }

func (r retired) Forget(conversationID string) {
	files.RemoveAll(filepath.Join(r.dir, conversationsDir, conversationID))
	r.removeIfUnused()
}

func (r retired) Prune(exists func(conversationID string) bool) {
	for _, name := range namesIn(r.dir) {
		if name != conversationsDir && name != mirrorsDir {
			files.RemoveAll(filepath.Join(r.dir, name))
		}
	}
	for _, id := range namesIn(filepath.Join(r.dir, conversationsDir)) {
		if !exists(id) {
			r.Forget(id)
		}
	}
	r.removeIfUnused()
}

func (r retired) removeIfUnused() {
	if len(namesIn(filepath.Join(r.dir, conversationsDir))) == 0 {
		files.RemoveAll(r.dir)
	}
}

// Retire is for a capability that loses --worktree while e's jobs may go on.
// Their checkouts go with their conversations.
func (e *Executor) Retire(inner engine.Executor) engine.Executor { return retiring{inner, e} }

type retiring struct {
	engine.Executor
	engine.Keeper
}

func (r retiring) Prepare(request *engine.Request) error { return prepare(r.Executor, request) }
