package team_test

import (
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
	"relay/internal/test/testkit/readme"
)

func TestMain(m *testing.M) { agentlab.Main(m) }

func TestTheTeamsCapabilitiesAnswer(t *testing.T) {
	lab := agentlab.Codex(t)
	testkit.Need(t, "claude")
	serve := lab.Enter(readme.Serve(t))
	serve.Dir = "."
	relay := testkit.StartRelay(t, serve)
	lab.Model.Script(mockmodel.Say("It is."))

	if got := testkit.Run(t, readme.Ask(t, relay, "reviewer")); got.Stdout != "It is.\n" {
		t.Fatalf("got %+v", got)
	}
	if !strings.Contains(lab.Model.Last(t).Text(mockmodel.User), "Review for correctness first") {
		t.Error("the model did not get the instructions")
	}
	if got := testkit.Run(t, readme.Ask(t, relay, "checksum")); got.Stdout != "3287646509 5\n" {
		t.Errorf("got %+v", got)
	}
}
