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
	release, err := v.traffic.places.take(v.caller, placeKind{"event streams", v.Name}, maxOpenCalls)
	if err != nil {
		return err
	}
	defer release()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	send := func(text []byte) bool {
		_, err := w.Write(text)
		return err == nil && flush(w)
	}
	if !send(nil) || r.Method == http.MethodHead {
		return nil
	}
	// It is too late for an error: the caller comes back, and gets it then.
	_ = found.Watch(r.Context(), last, keepAliveInterval, func(events []api.Event) bool {
		if len(events) == 0 {
			return send([]byte(": keep-alive\n\n"))
		}
		var batch []byte
		for i := range events {
			event := &events[i] // in place, so that no copy stays while the caller reads
			event.Text, event.Base64 = v.reply.Text(event.Text), v.reply.Bytes(event.Base64)
			event.Run = forCaller(r, event.Run)
			v.reply.Reply(event.Reply)
			batch = fmt.Appendf(batch, "id: %d\nevent: %s\ndata: %s\n\n", event.ID, event.Type, wire.Marshal(event))
		}
		return send(batch)
	})
	return nil
}
