package caller

import (
	"context"
	"net/http"
	"net/url"

	"relay/caller/api"
	"relay/internal/wire"
)

// maxPages keeps a faulty server from being asked for ever.
const maxPages = 10_000

// Conversations lists this caller's conversations, newest first.
func (c *Client) Conversations(ctx context.Context) (all []api.Conversation, err error) {
	err = eachPage(ctx, c, call{path: wire.ConversationsPath}, func(page wire.ConversationList) string {
		all = append(all, page.Conversations...)
		return page.Next
	})
	return all, err
}

// Transcript returns a conversation with all the turns that the relay keeps.
func (c *Client) Transcript(ctx context.Context, conversationID string) (whole api.Transcript, err error) {
	if !wire.IsConversationID(conversationID) || url.PathEscape(conversationID) != conversationID {
		return whole, api.ConversationNotFound.Errorf("that is not the ID of a conversation, which starts with conv_").WithHint("relay conversations lists yours")
	}
	get := call{path: wire.ConversationsPath + "/" + conversationID, header: http.Header{wire.ConversationHeader: {conversationID}}}
	err = eachPage(ctx, c, get, func(page wire.TranscriptPage) string {
		page.Turns, page.HistoryTruncated = append(whole.Turns, page.Turns...), page.HistoryTruncated || whole.HistoryTruncated
		whole = page.Transcript
		return page.Next
	})
	return whole, err
}

// eachPage gives take every page of a route, until it returns no cursor.
func eachPage[Page any](ctx context.Context, c *Client, get call, take func(Page) (cursor string)) error {
	card, err := c.Card(ctx)
	if err != nil {
		return err
	} else if !card.Has(api.FeatureConversations) {
		return unsupported(card, "list or show conversations")
	}
	path := get.path
	get.method, get.keyed, get.maxReply = http.MethodGet, true, maxListBytes+maxReply(card)
	for range maxPages {
		var page Page
		if err := c.insist(ctx, get, &page); err != nil {
			return err
		}
		cursor := take(page)
		if cursor == "" {
			return nil
		}
		get.path = path + "?cursor=" + url.QueryEscape(cursor)
	}
	return api.InvalidResponse.Errorf("the list has more than %d pages", maxPages)
}
