package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"relay/caller/api"
	"relay/internal/wire"
)

// A transfer may pause for stallTimeout, and must otherwise keep up minRate.
const (
	stallTimeout = 20 * time.Second
	minRate      = 8 << 10 // bytes a second
)

func transferTime(size int) time.Duration { return time.Duration(size) * time.Second / minRate }

// pacedBody is a request body that times out if it stalls or trickles.
type pacedBody struct {
	io.ReadCloser
	control  *http.ResponseController
	deadline time.Time
	finished bool
}

func (b *pacedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.finished = errors.Is(err, io.EOF); b.finished {
		b.setDeadline(time.Time{})
	} else if err == nil {
		b.setDeadline(time.Now().Add(min(stallTimeout, time.Until(b.deadline)+transferTime(n))))
	}
	return n, err
}

func (b *pacedBody) setDeadline(deadline time.Time) {
	b.deadline = deadline
	_ = b.control.SetReadDeadline(deadline) // a host server may not offer deadlines
}

// withDeadlines bounds slow bodies, slow readers and header fields on every route.
func withDeadlines(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		allowWrite(w, 0)
		if r.ContentLength != 0 {
			body := &pacedBody{ReadCloser: r.Body, control: http.NewResponseController(w)}
			body.setDeadline(time.Now().Add(stallTimeout))
			r = new(*r) // net/http still needs its own view of the body
			r.Body = body
		}
		if err := checkHeaderFields(r.Header); err != nil {
			refuse(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// allowWrite gives the caller time to take size bytes, starting now.
func allowWrite(w http.ResponseWriter, size int) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(stallTimeout + transferTime(size)))
}

// readBody reads a body of the stated length, which is -1 if unknown. The lease
// covers it before it is in memory, so a false length costs only its sender.
func readBody(ctx context.Context, r io.Reader, length int64, limit int, held *lease) ([]byte, error) {
	if length > int64(limit) {
		return nil, wire.TooLarge(int64(limit))
	}
	steps := []int{int(length)}
	if length < 0 {
		steps = []int{min(limit, unchargedBytes), min(limit, minByteBudget/8), limit}
	}
	var body []byte
	for _, size := range slices.Compact(steps) {
		if err := held.grow(ctx, size); err != nil {
			return nil, err
		}
		// One byte more shows whether the body ends here.
		for len(body) <= size {
			if len(body) == cap(body) {
				room := size + 1
				if length < 0 {
					room = min(room, max(bytes.MinRead, 4*len(body)))
				}
				body = append(make([]byte, 0, room), body...)
			}
			n, err := r.Read(body[len(body):cap(body)])
			if body = body[:len(body)+n]; err == io.EOF && len(body) <= limit {
				held.shrink(cap(body))
				return body, nil
			} else if err != nil && err != io.EOF {
				return nil, unreadableBody(err)
			}
		}
	}
	return nil, wire.TooLarge(int64(limit))
}

// readObject decodes a JSON body of the publisher's.
func readObject(r *http.Request, limit int, into any) error {
	body, err := readBody(r.Context(), r.Body, r.ContentLength, limit, nil)
	if err == nil {
		_, err = decodeObject(body, into)
	}
	return err
}

// decodeObject returns how many values it decoded.
func decodeObject(body []byte, into any) (values int, err error) {
	if values, err = wire.CountValues(body); err == nil && len(body) > 0 && wire.Unmarshal(body, into) != nil {
		err = api.InvalidJSON.Errorf("the body is not the JSON object that this route takes").WithHint("check the names and types of its fields")
	}
	return values, err
}

func unreadableBody(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return api.RequestTimeout.Errorf("the body stalled for %v, or came slower than %d bytes a second", stallTimeout, minRate)
	}
	return api.InvalidRequest.Errorf("the body could not be read: %v", err).WithHint("send the request again")
}
