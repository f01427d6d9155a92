package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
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

// withDeadlines bounds slow bodies and slow readers on every route.
func withDeadlines(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		allowWrite(w, 0)
		if r.ContentLength != 0 {
			body := &pacedBody{ReadCloser: r.Body, control: http.NewResponseController(w)}
			body.setDeadline(time.Now().Add(stallTimeout))
			r = new(*r) // net/http still needs its own view of the body
			r.Body = body
		}
		next.ServeHTTP(w, r)
	})
}

// allowWrite gives the caller time to take size bytes, starting now.
func allowWrite(w http.ResponseWriter, size int) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(stallTimeout + transferTime(size)))
}

// readBody reads a body of the stated length, which is -1 if unknown.
func readBody(r io.Reader, length int64, limit int) ([]byte, error) {
	var body bytes.Buffer
	if length <= int64(limit) {
		body.Grow(int(max(0, length)) + bytes.MinRead)
		if _, err := body.ReadFrom(io.LimitReader(r, int64(limit)+1)); err != nil {
			return nil, unreadableBody(err)
		}
		if body.Len() <= limit {
			return body.Bytes(), nil
		}
	}
	return nil, wire.TooLarge(int64(limit))
}

// readObject decodes a JSON body.
func readObject(r *http.Request, limit int, into any) error {
	body, err := readBody(r.Body, r.ContentLength, limit)
	if err == nil && len(body) > 0 && wire.Unmarshal(body, into) != nil {
		return api.InvalidJSON.Errorf("the body is not the JSON object that this route takes").WithHint("check the names and types of its fields")
	}
	return err
}

func unreadableBody(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return api.RequestTimeout.Errorf("the body stalled for %v, or came slower than %d bytes a second", stallTimeout, minRate)
	}
	return api.InvalidRequest.Errorf("the body could not be read: %v", err).WithHint("send the request again")
}

// pacedWriter gives each write its own deadline, for handlers that know of none.
type pacedWriter struct{ http.ResponseWriter }

func (w pacedWriter) Write(p []byte) (int, error) {
	allowWrite(w.ResponseWriter, len(p))
	return w.ResponseWriter.Write(p)
}

func (w pacedWriter) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }
