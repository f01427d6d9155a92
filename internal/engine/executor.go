package engine

import (
	"context"
	"io"

	"relay/caller/api"
	"relay/conversation"
	"relay/internal/auth"
	"relay/internal/exec/process"
	"relay/internal/files"
	"relay/internal/redact"
)

// Executor turns one request into output. It returns once nothing it started
// is left, with ctx's cause if it was stopped.
type Executor interface {
	Execute(ctx context.Context, job *Job) error
}

// Preparer is an Executor that does not take every input as it comes.
type Preparer interface {
	// Prepare returns the input as it is to be run and remembered, or a refusal.
	Prepare(input []byte) ([]byte, error)
}

// Job is one request, as an Executor sees it.
type Job struct {
	RunID   string
	Caller  auth.Caller
	Input   []byte
	History conversation.History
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

	// The executor sets the rest.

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
	job := process.Job{RunID: j.RunID, Input: input, Stdout: stdout, Stderr: j.Stderr}
	if j.Folder != nil {
		job.Env = []string{"RELAY_INPUT_DIR=" + j.Folder.InputDir(), "RELAY_OUTPUT_DIR=" + j.Folder.OutputDir()}
		job.Reads, job.Writes = []string{j.Folder.InputDir()}, []string{j.Folder.OutputDir()}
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
