package agents_test

import (
	"cmp"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

// setting is something that a publisher, or their workspace, has configured.
type setting struct {
	name string
	// apply sets it up in a new lab.
	apply func(*testing.T, *agentlab.Lab)
	// alone is the command line of the control, in which the CLI runs without relay, with the prompt on stdin.
	alone []string
	// flags are further flags of relay serve.
	flags []string
	// prompt, and steps of the model, put it to the test in one turn. Both are optional.
	prompt func(*agentlab.Lab) string
	steps  func(*agentlab.Lab) []mockmodel.Reply
	// effects says, for each thing that it should bring about, whether the last turn shows it.
	effects func(*testing.T, *agentlab.Lab) map[string]bool
	// dropped says that through relay it must have none of them. Otherwise it must have all.
	dropped bool
	// forks adds a forked turn to the first and the resumed one.
	forks bool
	// caveat is part of what relay must say about it at start and in doctor.
	caveat string
	// writes says that relay must not claim read_only.
	writes bool
}

// settings has each CLI's, added by a file of its own.
var settings = map[string][]setting{}

func TestRelayOnlyNarrows(t *testing.T) {
	t.Parallel()
	for _, c := range clis {
		for _, s := range settings[c.name] {
			t.Run(c.name+"/"+s.name, func(t *testing.T) {
				t.Parallel()
				s.control(t, c.lab(t))
				s.throughRelay(t, c, c.lab(t))
			})
		}
	}
}

// script readies the model for one turn, and returns its prompt.
func (s setting) script(lab *agentlab.Lab) (prompt string) {
	if s.steps != nil {
		lab.Model.Script(s.steps(lab)...)
	}
	if lab.Model.Script(mockmodel.Say("Done.")); s.prompt != nil {
		prompt = s.prompt(lab)
	}
	return cmp.Or(prompt, "have a look")
}

func (s setting) expect(t *testing.T, lab *agentlab.Lab, when string, want bool) {
	t.Helper()
	effects := s.effects(t, lab)
	if len(effects) == 0 {
		t.Fatal("the setting has no effect to look for")
	}
	for effect, shown := range effects {
		if shown != want {
			t.Errorf("%s: %s is %v, want %v; the tools said: %.2000s", when, effect, shown, want, lab.Model.Last(t).Text(mockmodel.Tool))
		}
	}
}

func (s setting) control(t *testing.T, lab *agentlab.Lab) {
	s.apply(t, lab)
	cmd := lab.Enter(exec.Command(s.alone[0], s.alone[1:]...))
	cmd.Stdin = strings.NewReader(s.script(lab))
	if result := testkit.Run(t, cmd); result.Code != 0 {
		t.Fatalf("without relay: %+v", result)
	}
	s.expect(t, lab, "without relay", true)
}

func (s setting) throughRelay(t *testing.T, c cli, lab *agentlab.Lab) {
	s.apply(t, lab)
	flags := append([]string{"--agent", c.name}, s.flags...)
	relay, id := lab.Serve(t, flags...), ""
	turns := []string{"--new-conversation", "--conversation"}
	if s.forks {
		turns = append(turns, "--fork")
	}
	for _, turn := range turns {
		result := relay.Call(t, "ask", "--json", strings.TrimSuffix(turn+"="+id, "="), s.script(lab))
		if result.Code != 0 {
			t.Fatalf("%s: %s\nrelay's log: %s", turn, result.Stderr, relay.Stderr)
		}
		reply := testkit.Decode(t, result.Stdout)
		if id = reply.Text("conversation_id"); reply["thread_restarted"] != nil {
			t.Errorf("%s: the thread was lost", turn)
		}
		s.expect(t, lab, turn, !s.dropped)
	}
	if claimed, want := cardOf(t, relay)["read_only"] == true, !s.writes && !slices.Contains(flags, "--allow-write"); claimed != want {
		t.Errorf("the card's read_only is %v, want %v: %s", claimed, want, relay.Stderr)
	}
	if s.caveat != "" {
		doctor := testkit.Run(t, lab.Enter(testkit.Command(t, append([]string{"doctor", "--port", "0"}, flags...)...)))
		if !strings.Contains(relay.Stderr.String(), s.caveat) || !strings.Contains(doctor.Stdout, s.caveat) {
			t.Errorf("want %q at start and in doctor, got:\n%s\n%s", s.caveat, relay.Stderr, doctor.Stdout)
		}
	}
}

func cardOf(t *testing.T, relay *testkit.Relay) testkit.Object {
	t.Helper()
	response, err := http.Get(relay.URL + "/.well-known/agent-card.json")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return testkit.Decode(t, string(body))
}
