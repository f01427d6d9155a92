package caller

import (
	"context"
	"net/http"

	"relay/caller/api"
	"relay/internal/wire"
)

// Forget removes a finished run, or a conversation with its runs, from the relay.
// An unfinished run is refused, as is a conversation with a turn under way.
func (c *Client) Forget(ctx context.Context, id string) error {
	path, err := wire.ForgetPath(id)
	if err != nil {
		return err
	}
	card, err := c.Card(ctx)
	if err != nil {
		return err
	} else if !card.Has(api.FeatureForget) {
		return unsupported(card, "forget runs or conversations")
	}
	request := call{method: http.MethodDelete, path: "/v1" + path, keyed: true, maxReply: maxErrorBytes}
	if wire.IsConversationID(id) { // a pool's proxy finds the node by it
		request.header = http.Header{wire.ConversationHeader: {id}}
	}
	var reply struct {
		Forgotten string `json:"forgotten"`
	}
	// It is sent once: a repeat would report that the first had left nothing to find.
	switch err := c.exchange(ctx, request, &reply); {
	case err != nil && dropped(err) && !neverSent(err):
		return wire.AsError(err, api.ConnectionError).WithHint("it may have been forgotten; repeating is safe")
	case err == nil && reply.Forgotten != id:
		return api.InvalidResponse.Errorf("the reply does not say that it was forgotten")
	default:
		return err
	}
}
