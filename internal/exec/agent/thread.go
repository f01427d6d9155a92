package agent

import (
	"crypto/sha256"
	"fmt"
	"math"
	"strings"

	"relay/caller/api"
	"relay/internal/wire"
)

// thread finds an agent's own record of a conversation. Its JSON is part of
// the state folder's format.
type thread struct {
	ID string `json:"id"`
	// Setup tells whether the relay has been restarted with other settings.
	Setup string `json:"setup"`
	// Dir is the checkout that it worked in, if any.
	Dir string `json:"dir,omitempty"`
	// Reported is the usage that the last turn ended with.
	Reported api.Usage `json:"reported"`
}

func (e *Executor) setupHash() string {
	settings := []string{e.config.Name, e.command.Dir, e.config.Instructions}
	if e.config.Name == ACP {
		settings = append(settings, e.command.Args...)
	}
	sum := sha256.Sum256(wire.Marshal(settings))
	return fmt.Sprintf("%x", sum[:8])
}

func (e *Executor) parseThread(saved string) (t thread, usable bool) {
	err := wire.Unmarshal([]byte(saved), &t)
	return t, err == nil && t.Setup == e.setupHash()
}

func (e *Executor) threadAfter(said *report, dir string) string {
	// The ID becomes an argument, except over ACP.
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if id := said.thread; id == "" || len(id) > 128 || !e.adapter.facts().SpeaksACP && (id[0] == '-' || strings.Trim(id, plain) != "") {
		return ""
	}
	t := thread{ID: said.thread, Setup: e.setupHash(), Dir: dir}
	if said.usage != nil {
		t.Reported = *said.usage
	}
	return string(wire.Marshal(t))
}

// usageOfTurn takes the earlier turns out of a running total.
func (e *Executor) usageOfTurn(reported *api.Usage, before api.Usage) *api.Usage {
	if reported == nil {
		return nil
	}
	usage, facts := *reported, e.adapter.facts()
	if facts.tokensAccumulate && usage.InputTokens >= before.InputTokens && usage.OutputTokens >= before.OutputTokens {
		usage.InputTokens -= before.InputTokens
		usage.OutputTokens -= before.OutputTokens
	}
	if facts.costAccumulates && usage.CostUSD >= before.CostUSD {
		usage.CostUSD -= before.CostUSD
	}
	usage.CostUSD = math.Round(usage.CostUSD*1e9) / 1e9
	return &usage
}
