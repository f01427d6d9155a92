package caller

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"strconv"

	"relay/caller/api"
	"relay/internal/wire"
)

// stream reads events until the last, or until the connection drops. A relay
// sends each event's JSON on one line, so the other lines can be skipped.
func (w *watch) stream(ctx context.Context) error {
	get := call{method: http.MethodGet, path: runPath(w.run.RunID) + "/events", keyed: true, header: http.Header{"Last-Event-Id": {strconv.Itoa(w.lastEvent)}}}
	response, err := w.client.send(ctx, get)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, int(w.maxReply))
	lines.Split(wholeLines)
	for lines.Scan() {
		w.outage = outage{}
		data, found := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if !found {
			continue
		}
		var event Event
		if err := wire.Unmarshal(data, &event); err != nil {
			return api.InvalidResponse.Errorf("an event is not the JSON that a relay sends")
		}
		switch event.Type {
		case api.EventDone:
			return w.take(event.Run)
		case api.EventStatus:
			w.run.Status, w.run.Position = event.Status, event.Position
		}
		if w.eventErr = w.OnEvent(event); w.eventErr != nil {
			return w.eventErr
		}
		w.lastEvent = event.ID
	}
	return w.client.connectionFailure(ctx, get, cmp.Or(lines.Err(), io.ErrUnexpectedEOF))
}

// wholeLines leaves out a line that was cut short.
func wholeLines(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) }
