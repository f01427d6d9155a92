package server

import (
	"fmt"
	"net/http"
	"time"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/wire"
)

const keepAliveInterval = 10 * time.Second

func streamEvents(w http.ResponseWriter, r *http.Request, v visit, found *engine.Run) error {
	last, err := lastEventID(r)
	if err != nil {
		return err
	}
	release, err := occupy(v.streams, "event streams")
	if err != nil {
		return err
	}
	defer release()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	send := func(text []byte) bool {
		allowWrite(w, len(text))
		_, err := w.Write(text)
		return err == nil && http.NewResponseController(w).Flush() == nil
	}
	for open := send(nil) && r.Method != http.MethodHead; open; {
		events, changed := found.Events(last)
		if events == nil && changed == nil || v.caller.Revoked() != nil {
			break
		}
		var batch []byte
		for _, event := range events {
			batch = fmt.Appendf(batch, "id: %d\nevent: %s\ndata: %s\n\n", event.ID, event.Type, wire.Marshal(event))
			last = event.ID
		}
		if events != nil {
			if open = send(batch); open && events[0].Type == api.EventDone {
				found.Delivered()
				break
			}
			continue
		}
		select {
		case <-changed:
		case <-time.After(keepAliveInterval):
			open = send([]byte(": keep-alive\n\n"))
		case <-r.Context().Done():
			open = false
		}
	}
	return nil
}
