package main

import (
	"context"
	"strings"

	"relay/caller"
)

type askCommand struct {
	callFlags
	NewConversation bool    `xor:"conversation" help:"Start a conversation; the reply has its ID."`
	Conversation    *string `xor:"conversation" placeholder:"ID" help:"Continue a conversation."`

	Prompt []string `arg:"" optional:"" help:"What to ask. A part that is - stands for stdin, as does no prompt at all."`
}

func (c *askCommand) run(out *output) error {
	request := caller.Request{NewConversation: c.NewConversation}
	if c.Conversation != nil {
		if request.ConversationID = strings.TrimSpace(*c.Conversation); request.ConversationID == "" {
			out.warn("--conversation was empty, so this request was not part of a conversation")
		}
	}
	return c.call(out, request.NewConversation || request.ConversationID != "", func(ctx context.Context, client *caller.Client) error {
		var err error
		if request.Input, err = readPrompt(ctx, c.Prompt, client, out); err != nil {
			return err
		}
		stopClock := showElapsed(out)
		reply, err := client.Ask(ctx, request)
		stopClock()
		warnOfUnreadStdin(c.Prompt, out)
		if err != nil {
			return err
		}
		return showReply(out, reply)
	})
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
	if reply.ConversationID != "" {
		out.note("Conversation: %s", reply.ConversationID)
	}
	if reply.HistoryTruncated {
		out.warn("the conversation is longer than the relay keeps, so earlier text was left out")
	}
	return err
}
