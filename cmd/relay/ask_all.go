package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/client"
	"relay/internal/text"
	"relay/internal/wire"
)

// maxStdinForAll stands in for the relays' own limits, which a sleeping one would be slow to tell.
const maxStdinForAll = 64 << 20

// checkAll refuses the flags that are about one relay or one run.
func (c *askCommand) checkAll() error {
	for _, flag := range []struct {
		name string
		used bool
	}{
		{"--target", c.Target != ""}, {"--access-key", c.AccessKey != ""}, {"--pin", c.Pin != ""}, {"--expect-agent", c.ExpectAgent != ""},
		{"--conversation", c.Conversation != nil}, {"--fork", c.Fork != nil}, {"--with-changes", c.WithChanges.given},
		{"--detach", c.Detach}, {"--wait", c.Wait != nil}, {"--stream", c.Stream},
		{"--output-dir", c.OutputDir != ""}, {"--overwrite", c.Overwrite}, {"--patch", c.Patch != ""}, {"--apply", c.Apply},
	} {
		if flag.used {
			return api.UsageError.Errorf("%s is for one relay, and --all asks every login", flag.name).WithHint("leave out one of the two")
		}
	}
	return nil
}

func (c *askCommand) askAll(out *output, request caller.Request) error {
	if err := c.checkAll(); err != nil {
		return err
	}
	return c.bounded(out, func(ctx context.Context) error {
		everyone, err := c.options().Everyone(request.NewConversation || request.Continue)
		if err != nil {
			return err
		}
		asked, err := c.readPrompt(ctx, func(context.Context) (caller.Card, error) {
			return caller.Card{Limits: api.Limits{MaxRequestBytes: maxStdinForAll}}, nil
		}, out)
		if err != nil {
			return err
		}
		out.lastWarning = func() { c.warnOfUnreadStdin(out) }
		var unwritten error
		complete := func(request *caller.Request, card caller.Card) error { return c.complete(request, asked, card) }
		outcomes := everyone.Ask(ctx, request, complete, func(outcome client.Outcome) {
			unwritten = cmp.Or(unwritten, c.showOutcome(out, outcome))
		})
		err = cmp.Or(unwritten, sumUp(out, outcomes))
		if errors.Is(err, errReported) && errors.Is(ctx.Err(), context.Canceled) {
			return api.Cancelled.Errorf("interrupted before every login had answered")
		}
		return err
	})
}

// showOutcome prints one login's outcome, unless it has to wait for the JSON object.
func (c *askCommand) showOutcome(out *output, outcome client.Outcome) (err error) {
	earlier := len(out.warnings)
	switch reply := outcome.Reply; {
	case out.json:
	case outcome.Skipped != "":
		out.note("relay: skipped %s: %s", outcome.Login, outcome.Skipped)
	case outcome.Err != nil:
		failure := wire.AsError(outcome.Err, api.LocalError)
		failure.Message = outcome.Login + ": " + failure.Message
		out.explain(failure, failure.Hint != "")
	default:
		err = cmp.Or(out.write([]byte("== "+outcome.Login+" ==\n")), showReply(out, reply))
		if reply.ResultBase64 != nil { // the next heading needs a line of its own
			err = cmp.Or(err, out.write([]byte("\n")))
		}
		out.endAnswer()
	}
	if reply := outcome.Reply; reply != nil {
		if reply.AnswerTruncated {
			out.warn("%s", wire.TruncatedWarning)
		}
		if len(reply.Files) > 0 {
			one := callFlags{Target: outcome.Login, Capability: c.Capability, CallerID: c.CallerID}
			words := append([]string{"relay", "result", reply.RunID}, one.repeated()...)
			for i, word := range words {
				words[i] = text.ShellWord(word)
			}
			out.warn("the run's files were not saved; fetch them with: %s --output-dir DIR", strings.Join(words, " "))
		}
	}
	for i := earlier; i < len(out.warnings); i++ {
		out.warnings[i] = outcome.Login + ": " + out.warnings[i]
	}
	return err
}

type shownAnswer struct {
	Login string `json:"login"`
	*api.Reply
	Error *shownError `json:"error,omitzero"`
}

type shownSkip struct {
	Login  string `json:"login"`
	Reason string `json:"reason"`
}

// sumUp prints the JSON object, and fails unless someone was asked and all of them answered.
func sumUp(out *output, outcomes []client.Outcome) (err error) {
	var all struct {
		Answers []shownAnswer `json:"answers"`
		Skipped []shownSkip   `json:"skipped,omitempty"`
	}
	var reasons []string
	for _, outcome := range outcomes {
		switch {
		case outcome.Skipped != "":
			all.Skipped = append(all.Skipped, shownSkip{outcome.Login, outcome.Skipped})
			reasons = append(reasons, outcome.Login+": "+outcome.Skipped)
		case outcome.Err != nil:
			failure := &shownError{Error: wire.AsError(outcome.Err, api.LocalError)}
			if failure.Error.Status != 0 {
				failure.Status = &failure.Error.Status
			}
			all.Answers, err = append(all.Answers, shownAnswer{Login: outcome.Login, Error: failure}), errReported
		default:
			all.Answers = append(all.Answers, shownAnswer{Login: outcome.Login, Reply: outcome.Reply})
		}
	}
	if len(all.Answers) == 0 {
		nobody := "every login was skipped"
		if out.json {
			nobody += ". " + strings.Join(reasons, ". ")
		}
		return api.CapabilityRequired.Errorf("%s", nobody).WithHint("pass --capability NAME; relay list --target LOGIN shows the names")
	}
	if out.json {
		return cmp.Or(out.object(all), err)
	}
	return err
}
