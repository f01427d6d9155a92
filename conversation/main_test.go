package conversation_test

import (
	"flag"
	"testing"
)

// A fixed seed makes every run alike; -rapid.seed=0 tries new cases.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}
