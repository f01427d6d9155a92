package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/text"
	"relay/internal/wire"
)

// Forget removes any caller's finished run or conversation.
func (o Owner) Forget(ctx context.Context, id string) error {
	path, err := wire.ForgetPath(id)
	if err == nil {
		err = o.Call(ctx, http.MethodDelete, path, nil, &struct{}{})
	}
	if errors.Is(err, api.NotFound) {
		return api.Unsupported.Errorf("this relay does not forget runs or conversations").WithHint("restart it with this version of relay")
	}
	return err
}

// ForgetAll forgets each ID, and returns them. If some fail, the error has the
// first one's code, and says what was and was not forgotten.
func ForgetAll(ctx context.Context, ids []string, forget func(context.Context, string) error) (forgotten []string, err error) {
	outcomes := map[string]error{}
	var fatal error
	// Runs go first, or their conversation would take them and leave them "not found".
	for _, conversations := range []bool{false, true} {
		for _, id := range ids {
			if _, tried := outcomes[id]; tried || wire.IsConversationID(id) != conversations {
				continue
			} else if outcomes[id] = fatal; fatal == nil {
				outcomes[id] = forget(ctx, id)
			}
			// Repeating a wrong key would lock this address out, and a dead relay is slow to fail.
			if err := outcomes[id]; errors.Is(err, api.Unauthorized) || errors.Is(err, api.ConnectionError) {
				fatal = err
			}
		}
	}
	var failure *api.Error
	var failed []string
	for i, id := range ids {
		if slices.Index(ids, id) < i {
			continue
		} else if err := outcomes[id]; err == nil {
			forgotten = append(forgotten, id)
		} else {
			// What is not an ID may be a key, pasted in the wrong place.
			if _, invalid := wire.ForgetPath(id); invalid != nil && len(id) >= wire.MinKeyLength {
				id = text.Head(id, 8) + "..."
			}
			failure, failed = cmp.Or(failure, wire.AsError(err, api.LocalError)), append(failed, fmt.Sprintf("%q (%v)", id, err))
		}
	}
	if failure == nil {
		return forgotten, nil
	}
	failure.Message = fmt.Sprintf("forgot %s; did not forget %s", cmp.Or(strings.Join(forgotten, ", "), "nothing"), strings.Join(failed, ", "))
	return forgotten, failure
}
