package wire

import (
	"net/url"
	"strings"

	"relay/caller/api"
)

// IsConversationID reports whether id has the form of a conversation's ID.
func IsConversationID(id string) bool { return strings.HasPrefix(id, "conv_") }

// ForgetPath is what to DELETE, under /v1 or OwnerPrefix, to forget a run or a conversation.
func ForgetPath(id string) (string, error) {
	switch plain := len(id) < 256 && url.PathEscape(id) == id; {
	case plain && IsConversationID(id):
		return "/conversations/" + id, nil
	case plain && strings.HasPrefix(id, "run_"):
		return "/runs/" + id, nil
	}
	return "", api.InvalidRequest.Errorf("it is not the ID of a run or a conversation").WithHint("give a whole ID that starts with run_ or conv_; relay runs lists your runs")
}
