package wire

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"

	"relay/caller/api"
)

// Codex sets this variable for commands that it runs without a network.
const (
	CodexNoNetworkVariable = "CODEX_SANDBOX_NETWORK_DISABLED"
	CodexNoNetworkHint     = "Codex's sandbox blocks the network: run this outside it, or start Codex with -c sandbox_workspace_write.network_access=true"
)

// ErrorBody is the JSON object that carries an Error.
type ErrorBody struct {
	Error *api.Error `json:"error"`
}

// AsError returns a copy of the Error in err, or gives err the fallback code.
func AsError(err error, fallback api.Code) *api.Error {
	if coded, ok := errors.AsType[*api.Error](err); ok {
		return new(*coded)
	}
	return fallback.Errorf("%v", err)
}

// ChooseOne is the refusal of a request that names none of several capabilities.
func ChooseOne(choices []api.Choice) *api.Error {
	if len(choices) == 0 {
		return api.NotFound.Errorf("this relay only hosts rooms").WithHint("use relay room, with a role's link")
	}
	return api.CapabilityRequired.Errorf("this relay has several capabilities: %s", ChoiceNames(choices))
}

// ChoiceNames lists the names of choices for a message.
func ChoiceNames(choices []api.Choice) string {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = choice.Name
	}
	return strings.Join(names, ", ")
}

// Storage reports a failing disk without naming the publisher's paths.
func Storage(err error) *api.Error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	} else if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return api.StorageError.Errorf("the relay cannot write to its disk: %v", err)
}
