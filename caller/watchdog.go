package caller

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// roundTrip gives up on a request once no byte has moved for silence. A link
// that died without a word would otherwise hang it for minutes.
func (c *Client) roundTrip(request *http.Request, silence time.Duration) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	watchdog := time.AfterFunc(silence, func() { cancel(fmt.Errorf("no answer within %v", silence)) })
	moved := func() { watchdog.Reset(silence) }
	release := func() {
		watchdog.Stop()
		cancel(nil)
	}
	request = request.WithContext(ctx)
	if request.ContentLength < 0 || request.ContentLength > 32<<10 { // wrapped, a short body would go in a packet of its own
		request.Body = &watchedBody{request.Body, moved, func() {}}
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		release()
		return nil, err
	}
	response.Body = &watchedBody{response.Body, moved, release}
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	moved, closed func()
}

func (b *watchedBody) Read(p []byte) (int, error) {
	defer b.moved()
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}
