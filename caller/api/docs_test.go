package api

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestEveryCodeIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/errors.md")
	if err != nil {
		t.Fatal(err)
	}
	for code, known := range catalogue {
		want := fmt.Sprintf("`%s` | %d |", code, known.status)
		if known.status == 0 || code == AgentMismatch {
			want = fmt.Sprintf("`%s`", code)
		}
		if !strings.Contains(string(manual), want) {
			t.Errorf("docs/errors.md lacks %s", want)
		}
	}
}
