// Package caller calls a relay, or an open-agent-relay 0.1 server.
//
//	client, err := caller.New(caller.Config{Target: link}) // as relay invite printed it
//	if err != nil {
//		return err
//	}
//	defer client.Close()
//	reply, err := client.Ask(ctx, caller.Request{Input: []byte("What sold best?")})
//	if errors.Is(err, api.Busy) {
//		return nil // nothing ran; Request.RetryFor would have kept trying
//	} else if err != nil {
//		return err
//	}
//	fmt.Println(reply.Result)
//
// To watch a run, or to leave it and come back, start it and then wait:
//
//	run, err := client.Start(ctx, request)
//	...
//	run, err = client.Wait(ctx, run, caller.Waiting{OnEvent: func(event caller.Event) error {
//		if event.Type == api.EventOutput {
//			fmt.Print(event.Text)
//		}
//		return nil
//	}})
//	if err == nil && run.Status == api.StatusSucceeded {
//		fmt.Println(run.Result)
//	}
//
// What a Client returns is declared in [relay/caller/api], with constants for
// statuses and codes: go doc relay/caller/api.Reply shows each field. Every
// failure holds an [*Error], in which [errors.Is] finds its code and any
// local cause, such as [context.Canceled].
package caller

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"relay/caller/api"
	"relay/internal/wire"
)

// Card is what a relay says about itself: Name, Description, Limits, Features,
// Agent, ReadOnly and Choices. See [api.Card].
type Card = api.Card

// Reply is an answer: Result (or ResultBase64, if it is not UTF-8), RunID,
// ConversationID, Files, Changes, Usage and Stderr, among others. See [api.Reply].
type Reply = api.Reply

// Error is every failure of a Client: Code, Message, Hint, Retryable and, of a
// run that failed, RunID, ExitCode and Output, among others. See [api.Error].
type Error = api.Error

// Code is an error code, as in errors.Is(err, api.Busy). See [api.Code].
type Code = api.Code

// Config says which relay to call, and as whom.
type Config struct {
	// Target is the relay's URL, with its path prefix if it has one, or a link,
	// which also gives the defaults of AccessKey and Pin.
	Target string
	// Capability picks one of several at Target. A key that is for only one needs none.
	Capability string
	AccessKey  string
	// Pin, if set, is the SHA-256 of the one public key to trust, in hex.
	Pin string
	// Locate, with a Pin, yields other HOST:PORTs to try when the target's does
	// not have that key. OnMove, if set, hears of one that does.
	Locate func(context.Context) iter.Seq[string]
	OnMove func(address string)
	// NoProxy ignores HTTP_PROXY and HTTPS_PROXY.
	NoProxy bool
	// CallerID owns this caller's conversations. Make it random and keep it.
	CallerID string
	// ExpectAgent, if set, must be the card's name before the key is sent.
	ExpectAgent string
}

// Client is safe for concurrent use.
type Client struct {
	config    Config
	base      *url.URL
	transport *http.Transport
	card      atomic.Pointer[Card]
	// chosen is the address of the key's own capability, where base has several.
	chosen atomic.Pointer[url.URL]
}

// New checks config. It sends nothing.
func New(config Config) (*Client, error) {
	c, err := newKeyless(config)
	if err != nil {
		return nil, err
	}
	if config = c.config; config.AccessKey == "" {
		return nil, api.LocalError.Errorf("there is no access key").WithHint("use the publisher's link as the target, set RELAY_ACCESS_KEY to their key, or pass --access-key")
	}
	if err := wire.CheckKey(config.AccessKey); err != nil {
		return nil, api.LocalError.Errorf("%v", err).WithHint("copy the publisher's whole key into RELAY_ACCESS_KEY")
	}
	if strings.ContainsFunc(config.CallerID, unicode.IsControl) {
		return nil, api.LocalError.Errorf("the caller ID has a control character").WithHint("use one line of at most %d characters", wire.MaxCallerID)
	}
	return c, nil
}

func newKeyless(config Config) (*Client, error) {
	link, err := wire.ParseLink(config.Target)
	if err == nil && config.Pin != "" {
		link.Pin, err = wire.ParsePin(config.Pin)
	}
	if err != nil {
		return nil, err
	}
	base := link.URL
	if link.Pin != "" && base.Scheme != "https" {
		return nil, api.InvalidTarget.Errorf("a pin protects nothing over http://").WithHint("start the target with https://")
	}
	config.AccessKey = cmp.Or(config.AccessKey, link.Key)
	if config.Capability != "" {
		base = withCapability(base, config.Capability)
	}
	transport := newTransport(link.Pin)
	if config.NoProxy {
		transport.Proxy = nil
	}
	if link.Pin != "" && config.Locate != nil {
		transport.DialTLSContext = (&follower{config: config, transport: transport}).dial
		// A connection to an address that was left gives no sign of it.
		transport.IdleConnTimeout = time.Second
	}
	return &Client{config: config, base: base, transport: transport}, nil
}

// Describe returns the card at config's target, and needs no key. If the relay
// has several capabilities, the card's Choices lists them.
func Describe(ctx context.Context, config Config) (Card, error) {
	c, err := newKeyless(config)
	if err != nil {
		return Card{}, err
	}
	defer c.Close()
	return c.readCard(ctx, c.insist)
}

// Call sends body as JSON to a route that has no method of its own, and decodes
// the reply. Only a GET is repeated if the connection drops.
func (c *Client) Call(ctx context.Context, method, path string, body, reply any) error {
	request := call{method: method, path: path, keyed: true, maxReply: maxListBytes}
	if body != nil {
		request.setJSON(wire.Marshal(body))
	}
	if method == http.MethodGet {
		return c.insist(ctx, request, reply)
	}
	return c.exchange(ctx, request, reply)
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
	return c.fetchCard(ctx, c.insist)
}

// Reach is Card, but waits for a relay that is out of reach for up to
// request.RetryFor, from which it takes the time spent.
func (c *Client) Reach(ctx context.Context, request *Request) (card Card, err error) {
	began := time.Now()
	err = retryRefusals(ctx, request.RetryFor, func() error {
		card, err = c.Card(ctx)
		return err
	})
	request.RetryFor = max(0, request.RetryFor-time.Since(began))
	return card, err
}

// exchanger is Client.exchange or Client.insist.
type exchanger func(context.Context, call, any) error

func (c *Client) fetchCard(ctx context.Context, exchange exchanger) (Card, error) {
	card, err := c.readCard(ctx, exchange)
	if len(card.Choices) > 0 && err == nil {
		if err = c.choose(ctx, exchange, card.Choices); err == nil {
			card, err = c.readCard(ctx, exchange)
		}
	}
	switch {
	case err != nil:
		return Card{}, err
	case len(card.Choices) > 0:
		return Card{}, wire.ChooseOne(card.Choices)
	case c.config.ExpectAgent != "" && card.Name != c.config.ExpectAgent:
		return Card{}, api.AgentMismatch.Errorf("expected the agent %q, but %s is %q", c.config.ExpectAgent, c.base, card.Name)
	}
	c.card.Store(&card)
	return card, nil
}

func (c *Client) readCard(ctx context.Context, exchange exchanger) (Card, error) {
	var card Card
	err := exchange(ctx, call{method: http.MethodGet, path: wire.CardPath, maxReply: maxCardBytes, silence: cardTimeout}, &card)
	switch {
	case errors.Is(err, api.InvalidResponse), err == nil && (card.Name == "" || card.Limits.ExecutionTimeoutSeconds <= 0):
		return Card{}, api.InvalidAgentCard.Errorf("%s did not answer with a relay's agent card", c.base)
	case errors.Is(err, api.NotFound):
		return Card{}, wire.AsError(err, api.NotFound).
			WithHint("--target is the address that relay serve printed, without a route such as /v1/invoke; relay list shows its capabilities")
	}
	return card, err
}

// needRuns returns the card, unless the server keeps no runs and so cannot do what.
func (c *Client) needRuns(ctx context.Context, what string) (Card, error) {
	card, err := c.Card(ctx)
	if err == nil && !card.Has(api.FeatureRuns) {
		err = unsupported(card, what)
	}
	return card, err
}

func unsupported(card Card, what string) *Error {
	if len(card.Features) == 0 {
		return api.Unsupported.Errorf("this server is open-agent-relay 0.1, which cannot %s", what)
	}
	return api.Unsupported.Errorf("this relay does not %s", what)
}
