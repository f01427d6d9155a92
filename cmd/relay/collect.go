package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/client"
	"relay/internal/client/checkout"
	"relay/internal/text"
	"relay/internal/wire"
)

// collectFlags are how ask and result take an answer.
type collectFlags struct {
	Wait      *duration `xor:"wait" group:"The answer" placeholder:"TIME" help:"If it takes longer, print how to collect it and exit 3. The run goes on."`
	Stream    bool      `xor:"stream" group:"The answer" help:"Print output as it comes (JSON Lines under --json)."`
	OutputDir string    `xor:"output" group:"The answer" placeholder:"DIR" help:"Save the run's files here."`
	Overwrite bool      `group:"The answer" help:"Let those files replace different ones."`
	Patch     string    `group:"The answer" placeholder:"FILE" help:"Save the conversation's changes as a patch."`
	Apply     bool      `group:"The answer" help:"Apply those changes to your git checkout, all or nothing."`
}

// collector takes a run to the end of a command, the same way for ask and result.
type collector struct {
	*collectFlags
	call  *callFlags
	out   *output
	began time.Time
	// openLine says that streamed output has not ended its last line.
	openLine bool
	// checkout is set under --apply.
	checkout *checkout.Checkout
}

func (f *collectFlags) collector(call *callFlags, out *output) *collector {
	out.lines = f.Stream && call.JSON
	return &collector{collectFlags: f, call: call, out: out, began: time.Now()}
}

// prepare fails before a run is paid for if its files could not be saved.
func (c *collector) prepare(ctx context.Context, card caller.Card) error {
	if c.patchFlag() != "" && !card.Has(api.FeatureWorktree) {
		return needsWorktree(c.patchFlag())
	}
	if err := c.preparePatch(ctx); err != nil || c.OutputDir == "" {
		return err
	}
	if !card.Has(api.FeatureFiles) && !card.Has(api.FeatureWorktree) {
		return api.Unsupported.Errorf("--output-dir needs a relay that returns files").WithHint("leave it out, or ask the publisher to pass --files")
	}
	if err := os.MkdirAll(c.OutputDir, 0o777); err != nil {
		return api.LocalError.Errorf("cannot use --output-dir: %v", err).WithHint("name a folder that you can write to")
	}
	return nil
}

func (c *collector) collect(ctx context.Context, relay *caller.Client, run caller.Run, cancelWithContext bool) error {
	how := caller.Waiting{CancelWithContext: cancelWithContext}
	if c.Wait != nil {
		how.Until = c.began.Add(time.Duration(*c.Wait))
	}
	if c.Stream {
		how.OnEvent = c.showEvent
	} else if c.out.person {
		how.OnEvent = func(event caller.Event) error {
			c.out.status.follow(event)
			return nil
		}
	}
	run, err := relay.Wait(ctx, run, how)
	if c.openLine && run.Finished() && (run.Reply == nil || run.ResultBase64 == nil) {
		_ = c.out.write([]byte("\n"))
	}
	c.out.done = api.Run{RunID: run.RunID, Status: run.Status}
	switch {
	case err != nil && (errors.Is(err, api.ConnectionError) || errors.Is(err, api.Cancelled)) && run.Status != "" && (ctx.Err() == nil || !cancelWithContext):
		return wire.AsError(err, api.ConnectionError).WithHint("the run was not stopped; collect it with: %s", c.nextCommand(run))
	case err != nil:
		if ctx.Err() != nil && cancelWithContext {
			c.out.done.Status = api.StatusCancelled
		}
		return err
	case !run.Finished():
		return cmp.Or(c.showUnfinished(run), errUnfinished)
	}
	c.out.done = run
	if run.Error != nil {
		return run.Error
	}
	if err := c.saveFiles(ctx, relay, run); err != nil {
		return err
	}
	if run.AnswerTruncated {
		c.out.warn("%s", wire.TruncatedWarning)
	}
	return c.showFinished(ctx, relay, run)
}

func (c *collector) showFinished(ctx context.Context, relay *caller.Client, run caller.Run) error {
	summary, applied, err := c.takePatch(ctx, relay, run)
	switch {
	case err != nil && !c.out.person:
		return err
	case c.out.lines:
		return c.out.object(struct {
			api.Event
			Applied []string `json:"applied,omitzero"`
		}{api.Event{Type: api.EventDone, Run: run}, applied})
	case c.out.json:
		return c.out.object(struct {
			*api.Reply
			Applied []string `json:"applied,omitzero"`
		}{run.Reply, applied})
	case c.Stream:
		showNotes(c.out, run.Reply)
	default:
		err = cmp.Or(err, showReply(c.out, run.Reply))
	}
	if summary != "" {
		c.out.note("%s", summary)
	}
	return err
}

func (c *collector) saveFiles(ctx context.Context, relay *caller.Client, run caller.Run) error {
	if _, hasPatch := wire.PatchOf(run.Reply); len(run.Files) == 0 || hasPatch && len(run.Files) == 1 && c.OutputDir == "" {
		return nil
	}
	if c.OutputDir == "" {
		c.out.warn("the run's files were not saved; fetch them with: %s --output-dir DIR", c.nextCommand(run))
		return nil
	}
	err := client.Download{Dir: c.OutputDir, Overwrite: c.Overwrite, OnProgress: c.out.status.transfer("saving")}.Save(ctx, relay, run)
	if err == nil {
		return nil
	}
	failure := failureOf(run, err)
	if errors.Is(err, fs.ErrExist) {
		return failure.WithHint("nothing was overwritten; choose another --output-dir, or run: %s --overwrite", c.nextCommand(run))
	}
	return failure.WithHint("the relay still has the answer and the files: %s", c.nextCommand(run))
}

func (c *collector) showEvent(event caller.Event) error {
	c.out.status.follow(event)
	switch {
	case c.out.lines:
		return c.out.write(append(wire.Marshal(event), '\n'))
	case event.Type == api.EventOutput:
		piece := append(event.Base64, event.Text...)
		c.openLine = !bytes.HasSuffix(piece, []byte("\n"))
		return c.out.write(piece)
	case event.Type == api.EventProgress:
		c.out.note("%s", event.Text)
	case event.Status == api.StatusPendingApproval:
		c.out.note("relay: waiting for the publisher's approval")
	case event.Position > 0:
		c.out.note("relay: queued, position %d", event.Position)
	}
	return nil
}

// pendingRun is a run that the command leaves behind.
type pendingRun struct {
	Type           string `json:"type,omitzero"`
	RunID          string `json:"run_id"`
	Status         string `json:"status"`
	Position       int    `json:"position,omitzero"`
	ConversationID string `json:"conversation_id,omitzero"`
	Hint           string `json:"hint"`
}

func (c *collector) pending(run caller.Run) pendingRun {
	return pendingRun{RunID: run.RunID, Status: run.Status, Position: run.Position, ConversationID: run.ConversationID, Hint: c.nextCommand(run)}
}

func (c *collector) showDetached(run caller.Run) error {
	if c.out.json {
		return c.out.object(c.pending(run))
	}
	err := c.out.write([]byte(text.Printable(run.RunID) + "\n"))
	c.out.note("Collect it with: %s", c.nextCommand(run))
	return err
}

func (c *collector) showUnfinished(run caller.Run) error {
	pending := c.pending(run)
	if c.out.lines {
		pending.Type = api.EventDone
	} else if c.Stream || c.out.person && isTerminal(os.Stdout) {
		c.out.note("relay: the run is still %s. Collect it with: %s", run.Status, pending.Hint)
		return nil
	}
	return c.out.object(pending)
}

// nextCommand repeats every flag that matters but the key.
func (c *collector) nextCommand(run caller.Run) string {
	words := append([]string{"relay", "result", run.RunID}, c.call.repeated()...)
	if c.Wait != nil {
		words = append(words, "--wait", time.Duration(*c.Wait).String())
	}
	if c.Stream {
		words = append(words, "--stream")
	}
	if c.OutputDir != "" {
		words = append(words, "--output-dir="+c.OutputDir)
	}
	if c.Overwrite {
		words = append(words, "--overwrite")
	}
	if c.Patch != "" {
		words = append(words, "--patch="+c.Patch)
	}
	if c.Apply {
		words = append(words, "--apply")
	}
	for i, word := range words {
		words[i] = text.ShellWord(word)
	}
	return strings.Join(words, " ")
}

func showReply(out *output, reply *caller.Reply) error {
	if out.json {
		return out.object(reply)
	}
	result := reply.ResultBase64
	if result == nil {
		result = []byte(reply.Result + "\n")
	}
	err := out.write(result)
	if reply.Stderr != "" {
		out.note("%s", strings.TrimRight(reply.Stderr, "\r\n"))
	}
	showNotes(out, reply)
	return err
}

func showNotes(out *output, reply *caller.Reply) {
	if reply.ConversationID != "" {
		out.note("Conversation: %s", reply.ConversationID)
	}
	if reply.ThreadRestarted {
		out.warn("the agent's own thread could not be used, so it went on from a transcript")
	}
	if reply.HistoryTruncated {
		out.warn("the conversation is longer than the relay keeps, so earlier text was left out")
	}
}
