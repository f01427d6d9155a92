package testkit

import (
	"strings"
	"testing"
)

// NeedSandbox is Need for a kernel that can enforce --sandbox.
func NeedSandbox(t testing.TB) {
	t.Helper()
	if said := Run(t, Command(t, "doctor", "--port", "0", "--sandbox", "--", "cat")).Stdout; strings.Contains(said, "--sandbox needs") {
		Lacking(t, said)
	}
}
