package server_test

import (
	"strings"
	"testing"

	"relay/server"
)

func TestTheRequestLimitIsExact(t *testing.T) {
	t.Parallel()
	fits := ask("héllo")
	r := start(t, server.Capability{MaxRequestBytes: len(fits)})
	inChunks := r.head(invoke, "Transfer-Encoding: chunked")
	r.post(t, fits).ok(t)
	r.send(t, inChunks+chunked(fits)).ok(t)
	r.post(t, fits+" ").fails(t, 413, "REQUEST_TOO_LARGE")
	r.send(t, inChunks+chunked(fits, " ")).fails(t, 413, "REQUEST_TOO_LARGE")
	// A declared length is enough to be refused.
	r.send(t, r.head(invoke, length(1<<30))).fails(t, 413, "REQUEST_TOO_LARGE")
}

// Python's client, among others, reads nothing until it has sent everything.
func TestARefusalReachesAClientThatSendsEverythingFirst(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{})
	body := strings.Repeat("x", 16<<20) // more than socket buffers hold
	r.post(t, body).fails(t, 413, "REQUEST_TOO_LARGE")
	r.send(t, r.head(invoke, "Transfer-Encoding: chunked")+chunked(body)).fails(t, 413, "REQUEST_TOO_LARGE")
	r.bearing("Bearer wrong").post(t, body).fails(t, 401, "UNAUTHORIZED")
}

func TestOnlyRunsSpendTheRateLimit(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{MaxConcurrency: 1, RateLimit: 2})
	held := r.open(t, r.request(ask("hold")))
	r.Pids(t, 1)
	for range 3 {
		has(t, r.post(t, ask("hi")).fails(t, 429, "BUSY"), `{"retryable":true}`)
		r.post(t, "{}").fails(t, 400, "INVALID_REQUEST")
		r.post(t, next("conv_unknown", "hi")).fails(t, 404, "CONVERSATION_NOT_FOUND")
	}
	r.Release(t)
	receive(held).ok(t)
	r.post(t, ask("hi")).ok(t)
}

func TestTheRateLimitGoesByAddress(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{RateLimit: 1})
	r.post(t, ask("fail")).fails(t, 500, "EXECUTION_FAILED")
	// Callers choose their IDs, so a new one must not bring a new allowance.
	has(t, r.as("bob").post(t, ask("hi")).fails(t, 429, "RATE_LIMITED"), `{"retryable":true}`)
	r.elsewhere(t).post(t, ask("hi")).ok(t)
}
