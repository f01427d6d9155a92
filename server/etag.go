package server

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"
)

// cacheable lets a client keep a small reply for a minute, and then ask whether it has changed.
func cacheable(handle handler) handler {
	return func(w http.ResponseWriter, r *http.Request, v visit) error {
		held := &heldReply{ResponseWriter: w}
		if err := handle(held, r, v); err != nil {
			return err
		}
		sum := sha256.Sum256(held.body.Bytes())
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sum[:16]))
		// Private, as the reply has the address that this client dialled.
		w.Header().Set("Cache-Control", "private, max-age=60")
		r.Header.Del("Range")
		w.Header().Del("Content-Length")
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(held.body.Bytes()))
		return nil
	}
}

// heldReply keeps back the body of a success.
type heldReply struct {
	http.ResponseWriter
	body bytes.Buffer
}

func (h *heldReply) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h *heldReply) WriteHeader(int) {}

func (h *heldReply) Write(p []byte) (int, error) { return h.body.Write(p) }
