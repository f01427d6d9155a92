package sandbox

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnOlderKernelIsRefusedOrItsGapsAreNamed(t *testing.T) {
	for abi, want := range map[int]string{-1: "needs Landlock", 5: "needs Landlock", 6: "ssh-agent UDP] <nil>", 9: "[UDP] <nil>", 10: "[] <nil>"} {
		if got := fmt.Sprintln(gapsOf(abi)); !strings.Contains(got, want) {
			t.Errorf("version %d: got %s, want %s", abi, got, want)
		}
	}
}
