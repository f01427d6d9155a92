package run

import (
	"context"
	"io"

	"relay/conversation"
	"relay/internal/process"
)

// Executor turns one request into output. It returns once nothing it started
// is left, with ctx's cause if it was stopped.
type Executor interface {
	Execute(ctx context.Context, job *Job) error
}

// Job is one request, as an Executor sees it.
type Job struct {
	RunID          string
	Input          []byte
	History        conversation.History
	Output, Stderr io.Writer
}

// Plain runs a command with the request on stdin and the answer on stdout.
type Plain struct {
	Command process.Command
}

// Execute implements Executor.
func (p Plain) Execute(ctx context.Context, job *Job) error {
	return p.Command.Run(ctx, process.Job{RunID: job.RunID, Input: job.History.Prompt(job.Input), Stdout: job.Output, Stderr: job.Stderr})
}
