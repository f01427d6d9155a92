package run

import (
	"context"
	"io"

	"relay/conversation"
	"relay/internal/files"
	"relay/internal/process"
)

// Executor turns one request into output. It returns once nothing it started
// is left, with ctx's cause if it was stopped.
type Executor interface {
	Execute(ctx context.Context, job *Job) error
}

// Job is one request, as an Executor sees it.
type Job struct {
	RunID   string
	Input   []byte
	History conversation.History
	// Folder is nil unless the capability takes files.
	Folder         *files.Folder
	Output, Stderr io.Writer
}

// Env returns the variables that tell a command about its run.
func (j *Job) Env() []string {
	if j.Folder == nil {
		return nil
	}
	return []string{"RELAY_INPUT_DIR=" + j.Folder.InputDir(), "RELAY_OUTPUT_DIR=" + j.Folder.OutputDir()}
}

// Plain runs a command with the request on stdin and the answer on stdout.
type Plain struct {
	Command process.Command
}

// Execute implements Executor.
func (p Plain) Execute(ctx context.Context, job *Job) error {
	return p.Command.Run(ctx, process.Job{RunID: job.RunID, Env: job.Env(), Input: job.History.Prompt(job.Input), Stdout: job.Output, Stderr: job.Stderr})
}
