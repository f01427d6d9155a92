package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/params"
	"relay/internal/text"
	"relay/internal/wire"
)

type conversationsCommand struct {
	ID *string `arg:"" optional:"" help:"Show the turns of this conversation."`
	callFlags
}

func (c *conversationsCommand) run(out *output) error {
	return c.call(out, true, func(ctx context.Context, client *caller.Client) error {
		if c.ID == nil {
			return listConversations(ctx, client, out)
		}
		transcript, err := client.Transcript(ctx, strings.TrimSpace(*c.ID))
		if err != nil {
			return err
		}
		return showTranscript(transcript, out)
	})
}

func listConversations(ctx context.Context, client *caller.Client, out *output) error {
	all, err := client.Conversations(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"CONVERSATION", "TURNS", "UPDATED", "TITLE"}}
	for _, one := range all {
		updated := one.UpdatedAt.Local().Format(time.DateTime)
		if one.Running {
			updated = "running"
		}
		rows = append(rows, []string{one.ConversationID, strconv.Itoa(one.Turns), updated, one.Title})
	}
	return out.show(wire.ConversationList{Conversations: all}, rows)
}

func showTranscript(transcript api.Transcript, out *output) error {
	if out.json {
		return out.object(transcript)
	}
	if transcript.HistoryTruncated {
		out.warn("the conversation is longer than the relay keeps, so earlier text is left out")
	}
	var turns []string
	for _, turn := range transcript.Turns {
		state := turn.Status
		if !turn.FinishedAt.IsZero() {
			state = turn.FinishedAt.Local().Format(time.DateTime)
		}
		request := strings.TrimRight(turn.Input, "\r\n")
		if turn.Params != nil {
			request = strings.TrimPrefix(request+"\n"+strings.Join(params.Pairs(*turn.Params), " "), "\n")
		}
		request = strings.ReplaceAll(request, "\n", "\n> ")
		turns = append(turns, strings.TrimRight(fmt.Sprintf("%s  %s\n> %s\n%s", turn.RunID, state, request, turn.Result), "\n")+"\n")
	}
	return out.write([]byte(text.Printable(strings.Join(turns, "\n"))))
}
