package everyday_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestAServiceOutlastsUpdatesCrashesAndLogins(t *testing.T) {
	t.Parallel()
	s := newSession(t, "my %n bin")
	s.fails("relay up -- cat", "no service manager", "--foreground")
	logOut := s.logIn()
	s.sh(`mkdir 'my %i shop' other`)
	const (
		command = ` -- sh -c 'echo "$(cat) $TOKEN $GIVEN ${UNNAMED-unset} $PWD"'`
		up      = `cd my*shop; TOKEN='to%ken $x' UNNAMED=1 relay up --env TOKEN --env GIVEN=secret-value `
		state   = ".local/state/relay/ann-my-i-shop"
	)
	s.sh(up+command, "Serving ann-my-i-shop on https://10.7.0.1:", "ann's sh, in my %i shop", "conversations for 30 days, runs for 7 days", "queue of 64", "by invitation only")
	s.sh("relay invite frontend | relay login")
	answer := "hi to%ken $x secret-value unset " + s.home + "/my %i shop"
	s.sh("relay ask hi", answer)
	s.sh("relay status", filepath.Join(s.home, state, "relay.log"))
	s.eventually("grep frontend " + state + "/relay.log")
	if holders := s.sh(`grep -rlE 'secret-value|to%ken' .config/systemd ` + state + `/*.json | xargs stat -c '%a %n'`); holders != "600 "+state+"/environment.json" {
		t.Errorf("the values are in %s", holders)
	}

	// The saved link has the key, the port and the pin.
	s.sh(up+"--max-queue 0 --run-ttl 48h"+command, "queue of 0", "runs for 2 days")
	s.sh("relay ask hi", answer)
	s.fails(up+"-- cat", "--replace")
	s.fails("cd other; relay up --name ann-my-i-shop"+command, "--replace")
	s.fails(up+"--replace -- no-such-program", "command check failed")
	s.fails(up+"--foreground"+command, "relay down ann-my-i-shop")
	// No check sees that this log cannot be opened.
	s.fails(up+"--replace --audit-log /etc/audit.log -- cat", "did not start", "/etc/audit.log", "earlier settings")
	s.sh("relay ask hi", answer)

	s.sh("kill -9 $(systemctl --user show -p MainPID --value relay-ann-my-i-shop)")
	s.eventually("relay ask hi")
	logOut()
	s.fails("relay status", "ann-my-i-shop is not running")
	s.logIn()
	s.eventually("relay ask hi")

	s.sh("relay down; test ! -e " + state + "/environment.json")
	s.fails("relay ask hi")
	s.fails(up+"-- cat", "--replace")
	s.sh(up + "--replace -- tr a-z A-Z")
	s.sh("relay ask hi", "HI")
	s.sh("relay down --purge")
	if left := s.sh("find .config/systemd .local/state/relay -name '*ann*'; systemctl --user list-units --all --no-legend 'relay-*'"); left != "" {
		t.Errorf("left behind: %s", left)
	}
}

// fakeCodex is enough for the checks.
const fakeCodex = `printf '#!/bin/sh\necho codex 0\n' >"${PATH%%:*}/codex"; chmod +x "${PATH%%:*}/codex"
	mkdir -p src/shop; cd src/shop; git init -qb main`

func TestAnAgentGetsCheckoutsAndItsLogin(t *testing.T) {
	t.Parallel()
	s := newSession(t, `ann's "$bin"`)
	s.logIn()
	s.sh(fakeCodex)
	const exports = "export CODEX_API_KEY=made-up CODEX_SANDBOX=outer ANTHROPIC_API_KEY=other; "
	const everyday = exports + "cd src/shop; relay up --agent codex; relay invite frontend"
	s.fails(everyday, "no commit yet", "--no-worktree")
	s.sh("cd src/shop; git -c user.name=Ann -c user.email=ann@example.com commit -q --allow-empty -m one")
	s.sh(everyday, "Serving ann-shop", "committed on main", "#key=")
	if saved := s.sh("cat .local/state/relay/ann-shop/environment.json", "CODEX_API_KEY=made-up"); strings.Contains(saved, "outer") || strings.Contains(saved, "ANTHROPIC") {
		t.Errorf("the service has too much: %s", saved)
	}
	// Only git's failure to find the branch shows which one a restart asks for.
	s.sh("cd src/shop; git branch -m main private; systemctl --user restart relay-ann-shop")
	s.eventually(`grep 'main.*names no commit' .local/state/relay/ann-shop/relay.log`)
	s.sh(exports+"cd src/shop; relay up --agent codex --no-worktree", "Works in    "+s.home+"/src/shop\n")
}

func TestSeveralRelaysInTheForeground(t *testing.T) {
	t.Parallel()
	s := newSession(t, "bin")
	must(t, os.WriteFile(filepath.Join(s.bin, "team.toml"), []byte("[relay]\nname = 'team'\nlan = false\n[capabilities.a]\ncommand = ['cat']\n[capabilities.b]\ncommand = ['cat']\nmax_queue = 0\nrun_ttl = '2h'\n"), 0o644))
	up := func(args string) string {
		p := testkit.Start(t, s.command("exec relay up --foreground "+args))
		testkit.Eventually(t, "it serves", func() bool { return p.Exited() || strings.Contains(p.Stdout.String(), "relay status") })
		return p.Stdout.String() + p.Stderr.String()
	}
	wantContains(t, up("--name slow --host 127.0.0.1 -- sleep 600"), "Serving slow on https://127.0.0.1:")
	s.sh("relay invite frontend | relay login")
	wantContains(t, up("--config bin/team.toml"), "Serving team on http://127.0.0.1:", "relay invite NAME --relay team", "queue of 64", "runs for 7 days", "queue of 0", "runs for 2h")
	s.sh("relay reload --relay team", "no capability has changed")
	s.sh(`printf '[capabilities.c]\ncommand = ["wc"]\n' | cat bin/team.toml - >new; mv new bin/team.toml; relay reload --relay team`, "Added")
	s.sh("relay status --relay team --json", "ann's wc, in bin")
	s.fails("relay status", "slow, team", "--relay NAME")
	s.fails("relay keys --relay fast", "no relay named", "slow, team")
	s.fails("relay down slow --purge", "Ctrl-C")
	s.fails("relay up --foreground --name slow -- sleep 600", "Ctrl-C")
	s.fails("relay up --foreground --name third --state-dir .local/state/relay/slow -- cat", "state folder of the relay slow")
	for _, flag := range []string{"--relay slow", "--state-dir .local/state/relay/slow"} {
		id := testkit.Decode(t, s.sh("relay ask --detach --json hi")).Text("run_id")
		s.sh("relay cancel "+flag+" "+id, "cancelled")
	}
}
