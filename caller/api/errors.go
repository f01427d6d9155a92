package api

import (
	"errors"
	"fmt"
	"time"
)

// Code names a kind of failure. It works as the target of errors.Is.
type Code string

// Codes that a relay answers with.
const (
	InvalidJSON           Code = "INVALID_JSON"
	InvalidRequest        Code = "INVALID_REQUEST"
	InvalidParams         Code = "INVALID_PARAMS"
	CapabilityRequired    Code = "CAPABILITY_REQUIRED"
	Unauthorized          Code = "UNAUTHORIZED"
	ConversationForbidden Code = "CONVERSATION_FORBIDDEN"
	Denied                Code = "DENIED"
	OutOfScope            Code = "OUT_OF_SCOPE"
	NotFound              Code = "NOT_FOUND"
	ConversationNotFound  Code = "CONVERSATION_NOT_FOUND"
	RunNotFound           Code = "RUN_NOT_FOUND"
	BaseUnknown           Code = "BASE_UNKNOWN"
	IdempotencyConflict   Code = "IDEMPOTENCY_CONFLICT"
	OutcomeUnknown        Code = "OUTCOME_UNKNOWN"
	RequestTimeout        Code = "REQUEST_TIMEOUT"
	Cancelled             Code = "CANCELLED"
	RequestTooLarge       Code = "REQUEST_TOO_LARGE"
	Busy                  Code = "BUSY"
	RateLimited           Code = "RATE_LIMITED"
	BudgetExceeded        Code = "BUDGET_EXCEEDED"
	ExecutionFailed       Code = "EXECUTION_FAILED"
	OutputTooLarge        Code = "OUTPUT_TOO_LARGE"
	SchemaMismatch        Code = "SCHEMA_MISMATCH"
	Paused                Code = "PAUSED"
	ShuttingDown          Code = "SHUTTING_DOWN"
	ExecutionTimeout      Code = "EXECUTION_TIMEOUT"
	Interrupted           Code = "INTERRUPTED"
	QueueTimeout          Code = "QUEUE_TIMEOUT"
	ApprovalTimeout       Code = "APPROVAL_TIMEOUT"
	NodeUnavailable       Code = "NODE_UNAVAILABLE"
	UnknownRole           Code = "UNKNOWN_ROLE"
	Deadlock              Code = "DEADLOCK"
	AlreadyAnswered       Code = "ALREADY_ANSWERED"
	ContractConflict      Code = "CONTRACT_CONFLICT"
	StaleTurn             Code = "STALE_TURN"
	StickHeld             Code = "STICK_HELD"
	RoomClosed            Code = "ROOM_CLOSED"
	StorageError          Code = "STORAGE_ERROR"
)

// Codes that arise on the calling side.
const (
	AgentMismatch    Code = "AGENT_MISMATCH"
	PinMismatch      Code = "PIN_MISMATCH"
	ConnectionError  Code = "CONNECTION_ERROR"
	InvalidTarget    Code = "INVALID_TARGET"
	InvalidResponse  Code = "INVALID_RESPONSE"
	InvalidAgentCard Code = "INVALID_AGENT_CARD"
	HTTPError        Code = "HTTP_ERROR"
	LocalError       Code = "LOCAL_ERROR"
	UsageError       Code = "USAGE_ERROR"
	Unsupported      Code = "UNSUPPORTED"
	CheckFailed      Code = "CHECK_FAILED"
)

type entry struct {
	status    int
	retryable bool
	hint      string
}

var catalogue = map[Code]entry{
	InvalidJSON:           {400, false, `send a UTF-8 JSON object such as {"input":"hello"}; other bytes go in input_base64`},
	InvalidRequest:        {400, false, `send a JSON object such as {"input":"hello"}`},
	InvalidParams:         {400, false, "relay list, and params in the card, say what each parameter takes"},
	CapabilityRequired:    {400, false, "pick one with --capability NAME, or add /c/NAME to the address"},
	Unauthorized:          {401, false, "ask the publisher for a new link, and give it to relay login; a bare key goes in RELAY_ACCESS_KEY, or in Authorization: Bearer KEY"},
	ConversationForbidden: {403, false, "start one of your own; with the shared key, use the caller ID that started this one (--caller-id, or the X-Relay-Caller-Id header)"},
	Denied:                {403, false, "ask the publisher why before you ask again"},
	OutOfScope:            {403, false, "use what your key is for, or ask the publisher for a wider invitation"},
	NotFound:              {404, false, "check the method and address: POST /v1/invoke, POST /a2a or POST /mcp; /openapi.json lists every route"},
	ConversationNotFound:  {404, false, "start a new conversation and repeat what it needs to know"},
	RunNotFound:           {404, false, "check the ID with relay runs, and use the key that started the run; the shared key also needs the same caller ID"},
	BaseUnknown:           {409, false, "push that commit to the published branch, or name one that is on it: --with-changes=BASE"},
	IdempotencyConflict:   {409, false, "use a new key for a new request"},
	OutcomeUnknown:        {409, false, "the command may have run; ask again only if running it twice is harmless"},
	RequestTimeout:        {408, true, "send the request again over a steadier connection"},
	Cancelled:             {409, false, "ask again if you still need the answer"},
	RequestTooLarge:       {413, false, "send less, or ask the publisher to raise --max-request-bytes"},
	Busy:                  {429, true, "try again shortly; relay ask --retry 2m does so for you"},
	RateLimited:           {429, true, "wait for retry_after_seconds, then try again"},
	BudgetExceeded:        {429, true, "wait until it renews, or ask the publisher for a larger budget"},
	ExecutionFailed:       {500, false, "read output, if there is any; else send run_id to the publisher, whose log has the command's stderr"},
	OutputTooLarge:        {502, false, "ask for a shorter answer, or ask the publisher to raise --max-output-bytes"},
	SchemaMismatch:        {502, false, "read the answer in output; ask again, or loosen the schema"},
	Paused:                {503, true, "try again once the publisher has resumed; results can still be collected"},
	ShuttingDown:          {503, true, "try again once the publisher has restarted the relay"},
	ExecutionTimeout:      {504, false, "ask for less at a time, or ask the publisher to raise --execution-timeout"},
	Interrupted:           {500, false, "the command may have done part of its work; ask again if repeating it is harmless"},
	QueueTimeout:          {503, true, "try again when the relay is less busy"},
	ApprovalTimeout:       {503, true, "tell the publisher that a request is coming, then ask again"},
	NodeUnavailable:       {503, false, "try again once it is back, or ask anew: new work goes to the other nodes"},
	UnknownRole:           {400, false, "use one of those; relay room who says what each does"},
	Deadlock:              {409, false, "answer the open question to you first (relay room reply ID TEXT), or post instead of asking"},
	AlreadyAnswered:       {409, false, "to add to the answer, use relay room post"},
	ContractConflict:      {409, false, "read it again with relay room contract, merge your change, and set it with that version"},
	StaleTurn:             {409, false, "stop editing shared files, and wait for a new turn with relay room stick take"},
	StickHeld:             {409, false, "wait your turn with relay room stick take"},
	RoomClosed:            {409, false, "stop working on its task, and tell your user"},
	StorageError:          {507, true, "tell the publisher, who must free disk space or mend the state folder"},

	AgentMismatch:    {409, false, "check --target; nothing was run and no key was sent"},
	PinMismatch:      {0, false, "no key was sent; the relay has restarted, or another computer has its address: ask the publisher for a new link, and give it to relay login"},
	ConnectionError:  {0, false, "the publisher's computer may be asleep or on another network: check your own network or VPN, then ask the publisher; relay ask --retry 10m waits for it"},
	InvalidTarget:    {0, false, "use the link or address that the publisher gave you, such as http://192.168.1.20:8787"},
	InvalidResponse:  {0, false, "check that --target is a relay, and that no proxy alters its replies"},
	InvalidAgentCard: {0, false, "check that --target is a relay, with the right port and path"},
	HTTPError:        {0, false, "something other than a relay answered: check --target and any proxy on the way"},
	LocalError:       {0, false, "mend what the message names, which is on this computer, and try again"},
	Unsupported:      {0, false, "do without it, or ask the publisher to switch to a current relay"},
	CheckFailed:      {0, false, "apply the fix of each finding"},
	UsageError:       {0, false, "see relay --help"},
}

func (c Code) Error() string { return string(c) }

// Errorf makes an error with this code's usual status, hint and retryability.
func (c Code) Errorf(format string, args ...any) *Error {
	known := catalogue[c]
	return &Error{Status: known.status, Code: c, Message: fmt.Sprintf(format, args...), Hint: known.hint, Retryable: known.retryable}
}

// Error is a failure as callers see it.
type Error struct {
	// Status is the HTTP status, or 0 where none applies.
	Status  int    `json:"status,omitzero"`
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Hint says what to do next.
	Hint string `json:"hint"`
	// Retryable means that nothing ran and repeating may succeed.
	Retryable bool `json:"retryable"`
	// RetryAfter is the least number of seconds to wait before repeating.
	RetryAfter int    `json:"retry_after_seconds,omitzero"`
	RunID      string `json:"run_id,omitzero"`
	// Param names the parameter that is wrong, missing or unknown.
	Param string `json:"param,omitzero"`
	// ExitCode is nil unless the command exited by itself.
	ExitCode *int `json:"exit_code,omitzero"`
	// Output is the end of the command's stdout.
	Output string `json:"output,omitzero"`
	// Stderr is the end of the command's stderr, if the publisher shares it.
	Stderr string `json:"stderr,omitzero"`
	// Usage is what an agent is known to have spent before the run ended.
	Usage *Usage `json:"usage,omitzero"`

	cause error
}

func (e *Error) Error() string { return e.Message }

// Unwrap lets errors.Is match the code, and any cause.
func (e *Error) Unwrap() error {
	if e.cause == nil {
		return e.Code
	}
	return errors.Join(e.Code, e.cause)
}

// WithCause records the local error behind this one. It is never sent.
func (e *Error) WithCause(cause error) *Error {
	e.cause = cause
	return e
}

// WithHint replaces the usual hint.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// After sets RetryAfter, rounded up to whole seconds.
func (e *Error) After(wait time.Duration) *Error {
	e.RetryAfter = int((wait + time.Second - 1) / time.Second)
	return e
}
