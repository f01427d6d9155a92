// Package api declares what a relay sends, as [relay/caller] returns it and as
// JSON: a [Card], a [Run] with its [Event] log, and a [Reply] or an [Error].
//
//	switch run.Status {
//	case api.StatusSucceeded:
//		fmt.Println(run.Result) // a field of its Reply
//	case api.StatusFailed, api.StatusCancelled:
//		fmt.Println(run.Error.Message, run.Error.Hint)
//	}
//
// Each [Code] works with [errors.Is]:
//
//	if errors.Is(err, api.ConversationNotFound) {
//		request.ConversationID, request.NewConversation = "", true
//	} else if failure, ok := errors.AsType[*api.Error](err); ok && failure.Retryable {
//		time.Sleep(time.Duration(max(1, failure.RetryAfter)) * time.Second)
//	}
//
// A newer relay may add fields, codes, features and types of event.
package api
