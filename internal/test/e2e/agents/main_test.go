// Package agents_test publishes real agent CLIs through the real relay binary.
package agents_test

import (
	"testing"

	"relay/internal/test/testkit/agentlab"
)

func TestMain(m *testing.M) { agentlab.Main(m) }
