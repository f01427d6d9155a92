package testkit

import (
	"fmt"
	"os/exec"
	"path/filepath"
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

// BinaryForLandlock builds a relay that uses no newer version of Landlock than abi.
func BinaryForLandlock(t testing.TB, abi int) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "relay")
	flags := fmt.Sprint("-ldflags=-w -X relay/internal/exec/sandbox.abiCap=", abi)
	if out, err := exec.Command("go", "build", flags, "-o", path, "relay/cmd/relay").CombinedOutput(); err != nil {
		t.Fatalf("building relay: %v\n%s", err, out)
	}
	return path
}
