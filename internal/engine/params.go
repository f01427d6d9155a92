package engine

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"relay/internal/redact"
	"relay/internal/wire"
)

// bind gives a request the values that it is to run with.
func (s *settings) bind(request *Request) error {
	values, err := s.Params.Bind(request.givenParams, request.earlierParams)
	if err == nil {
		_, err = s.Params.Fill(s.Args, values)
	}
	if err == nil {
		request.Params = values
	}
	return err
}

func (r Request) isFollowUp() bool { return r.Continue || r.ConversationID+r.ForkID != "" }

// paramsBefore returns the values of the turn that a request follows, even one that is still under way.
func (e *Engine) paramsBefore(request Request) jsontext.Value {
	if seed := request.followed.seed; seed != nil {
		return seed.turn.Params
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	c := e.conversations.all[cmp.Or(e.namedID(request), request.ConversationID, request.ForkID, request.followed.conversationID)]
	if c == nil || !request.caller.MayAccess(c.CallerID) {
		return nil
	} else if underWay := c.underWay(); len(underWay) > 0 {
		return underWay[len(underWay)-1].record.Params
	}
	return c.Params
}

// paramsAsked is the same for two requests that ask the same. What a follow-up inherits may change between them.
func (r Request) paramsAsked() jsontext.Value {
	if !r.isFollowUp() {
		return r.Params
	}
	given := slices.Clone(r.givenParams)
	if given.Format(jsontext.ReorderRawObjects(true)) != nil || string(given) == "{}" {
		return nil
	}
	return given
}

// MaskParams masks secrets in values, and leaves them JSON.
func MaskParams(values jsontext.Value, secrets []string) jsontext.Value {
	if len(values) == 0 {
		return nil
	}
	masked := jsontext.Value(redact.String(string(values), secrets))
	if !masked.IsValid() { // the secret was in a number
		return wire.Marshal(map[string]string{"masked": string(masked)})
	}
	return masked
}
