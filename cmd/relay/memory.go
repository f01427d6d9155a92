package main

import (
	"cmp"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"relay/internal/capability"
)

// What a relay can need with default limits: for its connections, bodies and
// replies, and for the runs and conversations of each capability.
const (
	trafficMemory    = 128 << 20
	capabilityMemory = 256 << 20
)

// limitMemory makes the collector work harder near what the limits allow, where
// it would otherwise let garbage double that. Nothing is refused for it.
func limitMemory(capabilities []capability.Spec) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	limit := float64(trafficMemory) // limits can be large enough to overflow an integer
	for _, c := range capabilities {
		limit += capabilityMemory + raisedBy(c)
	}
	limit = min(max(limit, trafficMemory+capabilityMemory), 1<<50)
	if allowed, err := memlimit.FromCgroup(); err == nil && allowed > 0 {
		limit = min(limit, 0.75*float64(allowed)) // the rest is for the binary, sockets and commands
	}
	debug.SetMemoryLimit(int64(limit))
}

// raisedBy estimates what a capability's own limits add to the default ones.
func raisedBy(c capability.Spec) float64 {
	const mib = 1 << 20
	request, output := float64(cmp.Or(c.MaxRequestBytes, mib)), float64(cmp.Or(c.MaxOutputBytes, mib))
	history := float64(cmp.Or(c.MaxConversations, 1000)) * float64(cmp.Or(c.MaxHistoryBytes, mib/4))
	return 2*float64(c.MaxKeptBytes) + max(0, history-250*mib) + 32*max(0, request+output-2*mib) +
		2*float64(c.MaxConcurrency)*(request+output) + float64(c.MaxQueue)*request
}
