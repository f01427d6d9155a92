package caller

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"
	"unicode/utf8"

	"relay/caller/api"
	"relay/internal/wire"
)

// Request is one question.
type Request struct {
	// Input reaches the command's stdin. It need not be text.
	Input []byte
	// Params are the values of the parameters that the card declares.
	Params map[string]any
	// OutputSchema is a JSON Schema that the answer must fit. The reply then has the value as JSON.
	OutputSchema []byte
	// NewConversation starts a conversation; ConversationID continues one.
	NewConversation bool
	ConversationID  string
	// Fork starts a conversation from the history of the one with this ID.
	Fork string
	// Continue follows this caller's latest request, even one that began no conversation.
	Continue bool
	// Files are the paths of files to attach.
	Files []string
	// ChangesBase, a commit's whole ID, is where the run's checkout starts; see
	// [Client.FindBase]. Changes is the caller's own work on top of it, as
	// git diff --binary --full-index prints it. Neither is for a follow-up or fork.
	ChangesBase string
	Changes     []byte
	// OnUpload, if set, is told how much of the files has been sent.
	OnUpload func(sent, total int64)
	// IdempotencyKey makes a repeat of the request join the same run.
	IdempotencyKey string
	// RetryFor is how long to keep trying while the relay is BUSY, RATE_LIMITED,
	// PAUSED, restarting or out of reach. Only a request that did not run is repeated.
	RetryFor time.Duration
}

// Ask runs one request and returns its answer. Ending ctx cancels the run.
func (c *Client) Ask(ctx context.Context, request Request) (*Reply, error) {
	card, err := c.Reach(ctx, &request)
	if err != nil {
		return nil, err
	}
	if !card.Has(api.FeatureRuns) && request.IdempotencyKey == "" {
		return c.invoke(ctx, request, card)
	}
	run, err := c.Start(ctx, request)
	if err == nil {
		run, err = c.Wait(ctx, run, Waiting{CancelWithContext: true})
	}
	if err == nil && run.Error != nil {
		err = run.Error
	}
	return run.Reply, err
}

// invoke is for a server without runs, to which nothing can safely be resent.
func (c *Client) invoke(ctx context.Context, request Request, card Card) (*Reply, error) {
	post, err := c.post(ctx, wire.InvokePath, request, card)
	if err != nil {
		return nil, err
	}
	// Leave the server time to stop a command and say so.
	const year = 365 * 24 * 3600
	post.silence = time.Duration((min(card.Limits.ExecutionTimeoutSeconds, year) + 30) * float64(time.Second))
	if deadline, bounded := ctx.Deadline(); bounded {
		post.silence = time.Until(deadline) + time.Second
	}
	var reply struct {
		Reply
		Result *string `json:"result"`
	}
	if err := retryRefusals(ctx, request.RetryFor, func() error { return c.exchange(ctx, post, &reply) }); err != nil {
		return nil, err
	}
	if reply.Result == nil {
		return nil, api.InvalidResponse.Errorf("the reply has no result")
	}
	reply.Reply.Result = *reply.Result
	return &reply.Reply, nil
}

// post prepares a request, refusing what the relay would refuse or ignore.
func (c *Client) post(ctx context.Context, path string, request Request, card Card) (call, error) {
	asked := wire.Request{Input: request.Input, NewConversation: request.NewConversation, ConversationID: request.ConversationID, ForkID: request.Fork, Continue: request.Continue, Base: request.ChangesBase}
	if err := asked.Check(); err != nil {
		return call{}, err
	}
	if !card.Has(api.FeatureBytes) && !utf8.Valid(request.Input) {
		return call{}, unsupported(card, "take input that is not UTF-8")
	}
	if !card.Has(api.FeatureFork) && request.Fork != "" {
		return call{}, unsupported(card, "fork conversations")
	}
	if !card.Has(api.FeatureConversations) && request.Continue {
		return call{}, unsupported(card, "continue the latest request").WithHint("use --new-conversation, then --conversation ID")
	}
	if err := checkChanges(request, card); err != nil {
		return call{}, err
	}
	if err := addTypes(&asked, request, card); err != nil {
		return call{}, err
	}
	body := asked.Encode()
	if limit := card.Limits.MaxRequestBytes; limit > 0 && int64(len(body)) > limit {
		return call{}, wire.TooLarge(limit)
	}
	post := call{method: http.MethodPost, path: path, keyed: true, maxReply: maxReply(card), header: http.Header{}}
	var err error
	if len(request.Files) > 0 || request.ChangesBase != "" {
		err = attach(ctx, &post, body, request, card)
	} else {
		post.setJSON(body)
	}
	if id := cmp.Or(request.ConversationID, request.Fork); id != "" && len(id) < 256 && url.PathEscape(id) == id {
		post.header.Set(wire.ConversationHeader, id)
	}
	return post, err
}

// maxReply allows for output in which every byte is escaped, and again in base64.
func maxReply(card Card) int64 {
	return 8*min(max(card.Limits.MaxOutputBytes, 1<<20), 1<<30) + 1<<20
}
