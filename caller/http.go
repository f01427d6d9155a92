package caller

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"relay/caller/api"
	"relay/internal/redact"
	"relay/internal/wire"
)

const (
	dialTimeout   = 10 * time.Second
	maxRedirects  = 5
	maxErrorBytes = 1 << 20
	// usualSilence outlasts a poll, and the pause between a stream's keep-alives.
	usualSilence = 30 * time.Second
)

// dialError is a failure before any byte of the request was sent.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

func newTransport(pin string) *http.Transport {
	dialer := &net.Dialer{Timeout: dialTimeout}
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		OnProxyConnectResponse: checkTunnel,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, dialError{err}
			}
			return conn, nil
		},
		TLSClientConfig:     trusting(pin),
		TLSHandshakeTimeout: dialTimeout,
		// Shorter than the relay's, so that it never closes on a request.
		IdleConnTimeout:     30 * time.Second,
		MaxIdleConnsPerHost: 64,
		DisableCompression:  true,
	}
}

// call is one HTTP request to the relay.
type call struct {
	method, path string
	keyed        bool
	header       http.Header
	// body opens the body for one attempt. Its length is -1 if unknown.
	body     func() io.ReadCloser
	length   int64
	maxReply int64
	// silence is how long nothing may move, if not usualSilence.
	silence time.Duration
}

func (c *call) setJSON(body []byte) {
	c.header = http.Header{"Content-Type": {"application/json"}}
	c.length, c.body = int64(len(body)), func() io.ReadCloser { return io.NopCloser(bytes.NewReader(body)) }
}

// exchange sends a call and decodes its JSON reply.
func (c *Client) exchange(ctx context.Context, call call, into any) error {
	response, err := c.send(ctx, call)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var body bytes.Buffer
	body.Grow(int(min(max(response.ContentLength, 0), call.maxReply)) + bytes.MinRead)
	if _, err := body.ReadFrom(io.LimitReader(response.Body, call.maxReply+1)); err != nil {
		return c.connectionFailure(ctx, call, err)
	}
	if int64(body.Len()) > call.maxReply {
		return api.InvalidResponse.Errorf("the reply is larger than %d bytes, more than this relay's limits allow", call.maxReply)
	}
	if err := wire.Unmarshal(body.Bytes(), into); err != nil {
		return api.InvalidResponse.Errorf("the reply is not the JSON that a relay sends")
	}
	return nil
}

// send returns a successful response. It follows redirects itself, as
// http.Client would carry the key to another port or to a subdomain.
func (c *Client) send(ctx context.Context, call call) (*http.Response, error) {
	address := c.root().String() + call.path
	for redirects := 0; ; redirects++ {
		request, err := c.newRequest(ctx, call, address)
		if err != nil {
			return nil, api.InvalidTarget.Errorf("%v", err)
		}
		response, err := c.roundTrip(request, cmp.Or(call.silence, usualSilence))
		if err != nil {
			return nil, c.connectionFailure(ctx, call, err)
		}
		if response.StatusCode/100 == 2 {
			return response, nil
		}
		failure := c.refusal(response)
		if !call.keyed && failure.Code == api.HTTPError && dropped(failure) {
			failure.Retryable = true // a proxy could not fetch the card
		}
		next, err := response.Location()
		if response.StatusCode/100 != 3 || err != nil {
			return nil, failure
		}
		keepsMethod := call.method == http.MethodGet || response.StatusCode >= http.StatusTemporaryRedirect
		if next.Scheme != c.base.Scheme || !strings.EqualFold(next.Host, c.base.Host) || !keepsMethod || redirects == maxRedirects {
			failure.Message = c.base.String() + " redirects to " + (&url.URL{Scheme: next.Scheme, Host: next.Host, Path: next.Path}).String()
			return nil, failure.WithHint("the key was not sent there; if you trust that address, use it as --target")
		}
		address = next.String()
	}
}

func (c *Client) newRequest(ctx context.Context, call call, address string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, call.method, address, nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, call.header)
	if call.body != nil {
		// With no GetBody, net/http cannot resend it behind our back.
		request.Body, request.ContentLength = call.body(), call.length
	}
	if call.keyed {
		request.Header.Set(wire.FeaturesHeader, api.FeatureConversations)
		request.Header.Set("Authorization", "Bearer "+c.config.AccessKey)
		if c.config.CallerID != "" {
			request.Header.Set(wire.CallerIDHeader, c.config.CallerID)
		}
	}
	return request, nil
}

// refusal reads and closes an unsuccessful response.
func (c *Client) refusal(response *http.Response) *Error {
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
	if key := c.config.AccessKey; key != "" {
		body = bytes.ReplaceAll(body, []byte(key), []byte(redact.Mask))
	}
	var reply wire.ErrorBody
	err := wire.Unmarshal(body, &reply)
	failure := reply.Error
	if c.base.Scheme == "http" && response.StatusCode == http.StatusBadRequest && bytes.Contains(body, []byte("HTTPS")) {
		return api.InvalidTarget.Errorf("%s speaks TLS, and the target starts with http://", c.base.Host).WithHint("start it with https://, and add --pin, or use the publisher's link")
	} else if err != nil || failure == nil || failure.Code == "" {
		failure = api.HTTPError.Errorf("%s answered with HTTP status %d", c.base, response.StatusCode)
		if proxy := c.proxy(); proxy != "" && c.base.Scheme == "http" {
			failure.Message, failure.Hint = failure.Message+", through the proxy "+proxy, c.proxyHint()
		}
	} else if hint := namedKeyHint(failure); hint != "" && c.hasNamedKey() {
		failure.Hint = hint
	} else if failure.Hint == "" {
		// open-agent-relay 0.1 sends only a code and a message.
		failure = failure.Code.Errorf("%s", failure.Message)
	}
	failure.Status = response.StatusCode
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		failure.RetryAfter = max(0, seconds)
	}
	return failure
}

// namedKeyHint replaces a hint about the caller ID, which a named key does not have.
func namedKeyHint(failure *Error) string {
	switch {
	case !strings.Contains(failure.Hint, "caller ID"):
		return ""
	case failure.Code == api.RunNotFound:
		return "relay runs lists those that your key can see; ask again if it is not there"
	case failure.Code == api.ConversationForbidden:
		return "pick one of your own from relay conversations, or start one with --new-conversation"
	}
	return ""
}

func (c *Client) connectionFailure(ctx context.Context, call call, err error) error {
	if ctx.Err() != nil {
		return ended(ctx)
	}
	if local, ok := errors.AsType[*Error](err); ok && local.Code != api.ConnectionError {
		return local
	}
	if failure := c.tlsFailure(err); failure != nil {
		return failure
	}
	_, neverSent := errors.AsType[dialError](err)
	// A hub refuses connections while the tunnel is down, though the run goes on.
	card := c.card.Load()
	lost := lostError{neverSent: neverSent, refused: neverSent && isRefused(err) && (card == nil || !card.Has(api.FeatureTunnel))}
	if neverSent || !call.keyed {
		lost.failure = c.unreachable(err)
	} else {
		lost.failure = api.ConnectionError.Errorf("lost the connection to %s: %v", c.base, err).
			WithHint("the command may have run; ask again only if running it twice is harmless")
	}
	return lost
}

// ended is the failure of a call whose context has ended.
func ended(ctx context.Context) *Error {
	cause := context.Cause(ctx)
	failure := wire.AsError(cause, api.ConnectionError)
	if errors.Is(cause, context.Canceled) {
		failure = api.Cancelled.Errorf("the call was cancelled")
		failure.Status = 0
	}
	return failure.WithCause(errors.Join(ctx.Err(), cause))
}

func (c *Client) silent(wait time.Duration) *Error {
	return api.ConnectionError.Errorf("%s did not answer within %v", c.base, wait)
}
