//go:build unix

package main_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

// withheld is what relay keeps from the command.
var withheld = []string{
	"RELAY_ACCESS_KEY", "RELAY_CALLER_ID", "RELAY_RUNNER_KEY", "RELAY_TARGET", "RELAY_STATE_DIR",
	"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT",
}

// childEnv returns the environment that a published command sees, having
// checked that it holds the run's ID.
func childEnv(t *testing.T, inherited []string, flags ...string) testkit.Object {
	t.Helper()
	cmd := testkit.Command(t, slices.Concat([]string{"serve", "--port", "0"}, flags, []string{"env"})...)
	reply := testkit.StartRelay(t, withEnv(cmd, inherited...)).Call(t, "ask", "--json", "go").Reply(t)
	env := testkit.Object{}
	for line := range strings.SplitSeq(reply.Text("result"), "\n") {
		name, value, _ := strings.Cut(line, "=")
		if _, twice := env[name]; twice {
			t.Errorf("%s is set twice", name)
		}
		env[name] = value
	}
	wantFields(t, env, testkit.Object{"RELAY_RUN_ID": find(t, reply.Text("run_id"), `^(run_\S{22,})$`)})
	return env
}

func TestTheCommandInheritsAllButSecrets(t *testing.T) {
	t.Parallel()
	inherited := []string{"ORDINARY=kept", "RELAY_RUN_ID=run_of_an_outer_relay"}
	for _, name := range withheld {
		if name != "RELAY_STATE_DIR" {
			inherited = append(inherited, name+"="+testkit.Key)
		}
	}
	env := childEnv(t, append(inherited, "RELAY_STATE_DIR="+t.TempDir()))
	wantFields(t, env, testkit.Object{"ORDINARY": "kept"})
	for _, name := range withheld {
		if _, ok := env[name]; ok {
			t.Errorf("the command was given %s", name)
		}
	}
}

func TestEnvSetsAndOverrides(t *testing.T) {
	t.Parallel()
	env := childEnv(t, []string{"MODE=old"}, "--env", "MODE=new", "--env", "LIST=a,b=c", "--env=EMPTY=")
	wantFields(t, env, testkit.Object{"MODE": "new", "LIST": "a,b=c", "EMPTY": ""})
}

func TestCleanEnvKeepsOnlyTheBasicsAndWhatIsNamed(t *testing.T) {
	t.Parallel()
	env := childEnv(t, []string{"LANG=C.UTF-8", "LC_TIME=C", "CLOUD_TOKEN=secret", "NAMED=kept"},
		"--clean-env", "--env", "NAMED", "--env", "GIVEN=value")
	wantFields(t, env, testkit.Object{"LANG": "C.UTF-8", "NAMED": "kept", "GIVEN": "value"})
	want := []string{"GIVEN", "HOME", "LANG", "LC_TIME", "NAMED", "PATH", "PYTHONUNBUFFERED", "RELAY_RUN_ID"}
	if got := slices.Sorted(maps.Keys(env)); !slices.Equal(got, want) {
		t.Errorf("want %v, got %v", want, got)
	}
}

func TestEnvCannotPassOnTheKey(t *testing.T) {
	t.Parallel()
	for _, value := range []string{"RELAY_ACCESS_KEY", "TOKEN=" + testkit.Key} {
		got := run(t, "serve", "--port", "0", "--env", value, "env")
		if got.Code == 0 {
			t.Errorf("want --env %s refused, got %+v", value, got)
		}
		wantContains(t, got.Stderr, "--env", "access key")
		wantAbsent(t, got.Stdout+got.Stderr, testkit.Key)
	}
}
