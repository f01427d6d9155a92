// Package caller calls a relay, or an open-agent-relay 0.1 server.
package caller

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"relay/internal/wire"
)

type (
	// Card is what a relay says about itself: Name, Description, Limits and Features.
	Card = wire.Card
	// Reply is an answer: Result, RunID and, in a conversation, ConversationID.
	Reply = wire.Reply
	// Error is every failure of a Client: Code, Message, Hint and Retryable.
	Error = wire.Error
	// Code is an error code, for use as in errors.Is(err, caller.Code("BUSY")).
	Code = wire.Code
)

// Config says which relay to call, and as whom.
type Config struct {
	// Target is the relay's URL, with its path prefix if it has one.
	Target    string
	AccessKey string
	// CallerID owns this caller's conversations. Make it random and keep it.
	CallerID string
	// ExpectAgent, if set, must be the card's name before the key is sent.
	ExpectAgent string
}

// Request is one question.
type Request struct {
	// Input reaches the command's stdin. It need not be text.
	Input []byte
	// NewConversation starts a conversation; ConversationID continues one.
	NewConversation bool
	ConversationID  string
}

// Client is safe for concurrent use.
type Client struct {
	config    Config
	base      *url.URL
	transport *http.Transport
	card      atomic.Pointer[Card]
}

// New checks config. It sends nothing.
func New(config Config) (*Client, error) {
	base, err := parseTarget(config.Target)
	if err != nil {
		return nil, err
	}
	if config.AccessKey == "" {
		return nil, wire.LocalError.Errorf("there is no access key").WithHint("set RELAY_ACCESS_KEY to the publisher's key, or pass --access-key")
	}
	if err := wire.CheckKey(config.AccessKey); err != nil {
		return nil, wire.LocalError.Errorf("%v", err).WithHint("copy the publisher's whole key into RELAY_ACCESS_KEY")
	}
	if strings.ContainsFunc(config.CallerID, unicode.IsControl) {
		return nil, wire.LocalError.Errorf("the caller ID has a control character").WithHint("use one line of at most %d characters", wire.MaxCallerID)
	}
	return &Client{config: config, base: base, transport: newTransport()}, nil
}

// Close closes idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

const (
	cardTimeout  = 10 * time.Second
	maxCardBytes = 1 << 20
)

// Card returns the relay's card, which is fetched once and without the key.
func (c *Client) Card(ctx context.Context) (Card, error) {
	if card := c.card.Load(); card != nil {
		return *card, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, cardTimeout, c.silent(cardTimeout))
	defer cancel()
	var card Card
	err := c.exchange(ctx, call{method: http.MethodGet, path: wire.CardPath, maxReply: maxCardBytes}, &card)
	switch {
	case errors.Is(err, wire.InvalidResponse), err == nil && (card.Name == "" || card.Limits.ExecutionTimeoutSeconds <= 0):
		return Card{}, wire.InvalidAgentCard.Errorf("%s did not answer with a relay's agent card", c.base)
	case errors.Is(err, wire.NotFound):
		return Card{}, wire.AsError(err, wire.NotFound).WithHint("--target is the address that relay serve printed, without a route such as /v1/invoke")
	case err != nil:
		return Card{}, err
	case c.config.ExpectAgent != "" && card.Name != c.config.ExpectAgent:
		return Card{}, wire.AgentMismatch.Errorf("expected the agent %q, but %s is %q", c.config.ExpectAgent, c.base, card.Name)
	}
	c.card.Store(&card)
	return card, nil
}

// Ask runs one request and returns its answer. Ending ctx stops the command.
// If ctx has no deadline, Ask outlasts the relay's own time limit.
func (c *Client) Ask(ctx context.Context, request Request) (*Reply, error) {
	card, err := c.Card(ctx)
	if err != nil {
		return nil, err
	}
	body, err := encode(request, card)
	if err != nil {
		return nil, err
	}
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, patience(card), c.silent(patience(card)))
		defer cancel()
	}
	var reply struct {
		Reply
		Result *string `json:"result"`
	}
	if err := c.exchange(ctx, call{method: http.MethodPost, path: wire.InvokePath, keyed: true, body: body, maxReply: maxReply(card)}, &reply); err != nil {
		return nil, err
	}
	if reply.Result == nil {
		return nil, wire.InvalidResponse.Errorf("the reply has no result")
	}
	reply.Reply.Result = *reply.Result
	return &reply.Reply, nil
}

func encode(request Request, card Card) ([]byte, error) {
	asked := wire.Request{Input: request.Input, NewConversation: request.NewConversation, ConversationID: request.ConversationID}
	if err := asked.Check(); err != nil {
		return nil, err
	}
	if !slices.Contains(card.Features, wire.FeatureBytes) && !utf8.Valid(request.Input) {
		return nil, wire.LocalError.Errorf("the input is not UTF-8, and this server takes only text").
			WithHint("send text, or ask the publisher to replace open-agent-relay 0.1 with relay")
	}
	body := asked.Encode()
	if limit := card.Limits.MaxRequestBytes; limit > 0 && int64(len(body)) > limit {
		return nil, wire.TooLarge(limit)
	}
	return body, nil
}

// patience leaves the relay time to stop a command and say so.
func patience(card Card) time.Duration {
	const year = 365 * 24 * 3600
	return time.Duration((min(card.Limits.ExecutionTimeoutSeconds, year) + 30) * float64(time.Second))
}

// maxReply allows for output in which every byte is escaped, and again in base64.
func maxReply(card Card) int64 {
	return 8*min(max(card.Limits.MaxOutputBytes, 1<<20), 1<<30) + 1<<20
}
