package server

import (
	"io"
	"net/http"
	"strconv"
	"time"

	"relay/caller/api"
	"relay/internal/wire"
)

func writeJSON(w http.ResponseWriter, status int, value any) {
	body := append(wire.Marshal(value), '\n')
	reply, counted := w.(*replyWriter)
	// The length of a large value is known only once it is escaped, so it goes in chunks.
	whole := !counted || len(reply.segments(body)) == 1
	header := w.Header()
	header.Set("Content-Type", "application/json; charset=utf-8")
	if whole {
		header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	allowWrite(w, len(body))
	w.WriteHeader(status)
	if counted && whole && len(body) > unchargedBytes {
		reply.writeShared(body)
	} else {
		_, _ = w.Write(body)
	}
}

func writeError(w http.ResponseWriter, err error) {
	failure := wire.AsError(err, api.ExecutionFailed)
	switch failure.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", strconv.Itoa(max(1, failure.RetryAfter)))
	default:
		if failure.RetryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(failure.RetryAfter))
		}
	}
	writeJSON(w, failure.Status, wire.ErrorBody{Error: failure})
}

// Bounds on how much of a refused body is thrown away.
const (
	lingerTime  = 2 * time.Second
	lingerBytes = 64 << 20
)

// refuse answers with err, without waiting for a body that is still on its way.
func refuse(w http.ResponseWriter, r *http.Request, err error) {
	body, hasBody := r.Body.(*pacedBody)
	if !hasBody || body.finished {
		writeError(w, err)
		return
	}
	w.Header().Set("Connection", "close")
	writeError(w, err)
	// Many clients read nothing until they have sent everything. Closing on
	// them now would show as a reset connection instead of this error.
	if body.control.Flush() == nil {
		body.setDeadline(time.Now().Add(lingerTime))
		_, _ = io.CopyN(io.Discard, body.ReadCloser, lingerBytes)
	}
}
