package main

import (
	"context"
	"strings"
	"time"

	"relay/caller"
	"relay/caller/api"
)

type askCommand struct {
	callFlags
	All             bool        `help:"Ask every login at once: those with one capability, or with --capability."`
	NewConversation bool        `xor:"conversation" group:"The request" help:"Start a conversation; the reply has its ID."`
	Conversation    *string     `xor:"conversation" group:"The request" placeholder:"ID" help:"Continue a conversation."`
	Continue        bool        `xor:"conversation" group:"The request" help:"Follow up on your latest request, even one that began no conversation."`
	Fork            *string     `xor:"conversation" group:"The request" placeholder:"ID" help:"Start a conversation from the history of this one."`
	Param           []string    `short:"p" sep:"none" group:"The request" placeholder:"NAME=VALUE" help:"Set a parameter; relay list shows them. Repeatable."`
	File            []string    `sep:"none" group:"The request" placeholder:"PATH" help:"Attach a file. Repeatable."`
	WithChanges     changesFlag `group:"The request" help:"Send what your git checkout has beyond the published ref, or beyond BASE with --with-changes=BASE."`
	IdempotencyKey  string      `group:"The request" placeholder:"KEY" help:"A repeat with the same key joins the same run."`
	Retry           duration    `group:"The request" placeholder:"TIME" help:"Keep trying this long while the relay is busy or out of reach."`
	Schema          *string     `group:"The answer" placeholder:"FILE" help:"Ask for JSON that fits this JSON Schema."`
	Detach          bool        `xor:"wait,stream,output" group:"The answer" help:"Print the run and leave; collect it with relay result."`
	collectFlags

	Prompt []string `arg:"" optional:"" help:"What to ask. A part that is - stands for stdin, as does no prompt at all, unless there is a -p."`
}

func (c *askCommand) run(out *output) (err error) {
	request := caller.Request{NewConversation: c.NewConversation, Continue: c.Continue, Files: c.File, IdempotencyKey: c.IdempotencyKey, RetryFor: time.Duration(c.Retry)}
	if err := c.checkParams(); err != nil {
		return err
	} else if request.OutputSchema, err = c.readSchema(); err != nil {
		return err
	} else if c.All {
		return c.askAll(out, request)
	}
	if c.Wait != nil {
		request.RetryFor = min(request.RetryFor, time.Duration(*c.Wait))
	}
	if c.Conversation != nil {
		if request.ConversationID = strings.TrimSpace(*c.Conversation); request.ConversationID == "" {
			out.warn("--conversation was empty, so this request was not part of a conversation")
		}
	}
	if c.Fork != nil {
		if request.Fork = strings.TrimSpace(*c.Fork); request.Fork == "" {
			return api.UsageError.Errorf("--fork is empty").WithHint("give the conversation_id of an earlier reply")
		}
	}
	if c.WithChanges.given && (c.Continue || request.ConversationID+request.Fork != "") {
		return api.UsageError.Errorf("a conversation keeps the files that it began with, so --with-changes is not for a follow-up or fork").
			WithHint("leave it out, or use --new-conversation")
	}
	collector := c.collector(&c.callFlags, out)
	request.OnUpload = out.status.transfer("sending")
	return c.call(out, request.NewConversation || c.Continue || request.ConversationID != "" || request.Fork != "", func(ctx context.Context, client *caller.Client) error {
		reach := func(ctx context.Context) (caller.Card, error) { return client.Reach(ctx, &request) }
		asked, err := c.readPrompt(ctx, reach, out)
		if err != nil {
			return err
		}
		out.status.start()
		out.lastWarning = func() { c.warnOfUnreadStdin(out) }
		card, err := reach(ctx)
		if err != nil {
			return err
		}
		if err := c.complete(&request, asked, card); err != nil {
			return err
		} else if !card.Has(api.FeatureRuns) {
			return c.askWithoutRuns(ctx, client, request, out)
		}
		if err := collector.prepare(ctx, card); err != nil {
			return err
		}
		if err := c.WithChanges.addTo(ctx, &request, client, card, out); err != nil {
			return err
		}
		run, err := client.Start(ctx, request)
		if err != nil {
			return err
		}
		collector.noteFork(run, request.Fork)
		if run.Status == api.StatusPendingApproval && out.person && !c.Stream {
			out.note("relay: %s waits for the publisher's approval", run.RunID)
		}
		if c.Detach && ctx.Err() == nil {
			return collector.showDetached(run)
		}
		return collector.collect(ctx, client, run, true)
	})
}

func (c *askCommand) askWithoutRuns(ctx context.Context, client *caller.Client, request caller.Request, out *output) error {
	for flag, used := range map[string]bool{
		"--stream": c.Stream, "--detach": c.Detach, "--wait": c.Wait != nil, "--idempotency-key": c.IdempotencyKey != "",
		"--file": len(c.File) > 0, "--output-dir": c.OutputDir != "",
		"--patch": c.Patch != "", "--apply": c.Apply, "--with-changes": c.WithChanges.given,
	} {
		if used {
			return api.Unsupported.Errorf("%s needs a relay, and this server is open-agent-relay 0.1", flag).
				WithHint("leave out %s, or ask the publisher to switch to relay", flag)
		}
	}
	reply, err := client.Ask(ctx, request)
	if err != nil {
		return err
	}
	return showReply(out, reply)
}
