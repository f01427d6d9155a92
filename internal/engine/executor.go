package engine

import (
	"context"
	"io"
	"slices"

	"relay/caller/api"
	"relay/conversation"
	"relay/internal/auth"
	"relay/internal/exec/process"
	"relay/internal/files"
	"relay/internal/redact"
	"relay/internal/wire"
)

// Executor turns one request into output. It returns once nothing it started
// is left, with ctx's cause if it was stopped.
type Executor interface {
	Execute(ctx context.Context, job *Job) error
}

// Preparer is an Executor that does not take every input as it comes.
type Preparer interface {
	// Prepare makes the request what is to be run and remembered, or refuses it before it is admitted.
	Prepare(*Request) error
}

// Keeper is an Executor that keeps something for each conversation.
type Keeper interface {
	// Forget is called, on a goroutine of its own, when a conversation goes.
	Forget(conversationID string)
	// Prune is called once, at start.
	Prune(exists func(conversationID string) bool)
}

// BaseFinder is an Executor that runs jobs in checkouts, and takes a caller's changes.
type BaseFinder interface {
	// FindBase returns the first of the commits that the published ref has.
	FindBase(ctx context.Context, commits []string) (wire.Base, error)
}

// Job is one request, as an Executor sees it.
type Job struct {
	RunID   string
	Caller  auth.Caller
	Input   []byte
	History conversation.History
	// Params and OutputSchema are JSON, as in the request once it is prepared, or nil.
	Params, OutputSchema []byte
	// ConversationID is empty outside a conversation.
	ConversationID string
	// Saved is what the executor left here on the last turn that succeeded. It is stored with the turn.
	Saved string
	// Home, which may not exist yet, lasts as long as the conversation or any fork of it. It is empty outside one.
	Home string
	// Branched is set on a fork. Call it once the forked conversation may go on.
	Branched func()
	// Folder is nil unless the capability takes files.
	Folder         *files.Folder
	Output, Stderr io.Writer
	Progress       func(line string)
	// Drafts takes what an agent writes on the way to its answer.
	Drafts *redact.Writer

	// Base is the commit that the caller's changes start from, and ChangesFile their patch, if any.
	Base, ChangesFile string
	// EarlierChanges is set if that patch is not the caller's, but the work of the run that this one continues.
	EarlierChanges *api.Changes
	// Began tells the caller which commit the run works on.
	Began func(commit, ref string)
	// Attach copies a file to the run's outputs. It is for a BaseFinder.
	Attach func(name, path string) error

	// An executor sets these for the one that it wraps.

	// Dir is where the process runs, and Reads and Writes what a sandbox opens to it.
	Dir           string
	Reads, Writes []string
	// Notes tells an agent about the caller's changes.
	Notes string

	// The executor sets the rest.

	Changes *api.Changes
	// Thread comes back in the History of the next turn.
	Thread string
	// Resumed says that the command had its own record of the earlier turns,
	// and Restarted that it should have had.
	Resumed, Restarted bool
	// Untouched says that a failure came before the command opened any thread.
	Untouched bool
	// Truncated says that the model cut its answer short.
	Truncated bool
	Usage     *api.Usage
}

// Process returns the job as a process gets it.
func (j *Job) Process(input []byte, stdout io.Writer) process.Job {
	job := process.Job{RunID: j.RunID, Input: input, Stdout: stdout, Stderr: j.Stderr, Dir: j.Dir, Reads: slices.Clip(j.Reads), Writes: slices.Clip(j.Writes)}
	if j.Folder != nil {
		job.Env = []string{"RELAY_INPUT_DIR=" + j.Folder.InputDir(), "RELAY_OUTPUT_DIR=" + j.Folder.OutputDir()}
		job.Reads, job.Writes = append(job.Reads, j.Folder.InputDir()), append(job.Writes, j.Folder.OutputDir())
	}
	if j.OutputSchema != nil {
		job.Env, job.NeedsEnv = append(job.Env, "RELAY_OUTPUT_SCHEMA="+string(j.OutputSchema)), true
	}
	if named := j.Caller.Principal; named != nil {
		job.Env = append(job.Env, "RELAY_CALLER_NAME="+named.Name)
	}
	return job
}

// Plain runs a command with the request on stdin and the answer on stdout.
type Plain struct {
	Command process.Runner
}

// Execute implements Executor.
func (p Plain) Execute(ctx context.Context, job *Job) error {
	if job.Branched != nil {
		job.Branched()
	}
	return p.Command.Run(ctx, job.Process(job.History.Prompt(job.Input), job.Output))
}
