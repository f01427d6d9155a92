// Package agents_test publishes real agent CLIs through the real relay binary.
package agents_test

import (
	"testing"

	"relay/internal/testkit/agentlab"
)

func TestMain(m *testing.M) { agentlab.Main(m) }
