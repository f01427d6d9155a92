package everyday_test

import (
	"testing"

	"relay/internal/test/testkit"
)

func TestAServiceGivesTheSshAgentOnlyToItsTunnel(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "ssh")
	s := newSession(t, "bin")
	s.logIn()
	s.sh(`mkdir -m 700 .ssh shop; touch agent; umask 077
		printf '%s\n' 'Host hub' 'HostName 10.7.0.1' 'ProxyCommand sh -c "cd; printenv SSH_AUTH_SOCK >seen"' >.ssh/config`)
	s.sh(`cd shop; SSH_AUTH_SOCK=$HOME/agent relay up --via hub --port 8787 --via-port 9000 -- sh -c 'echo ${SSH_AUTH_SOCK-none}'`,
		"https://10.7.0.1:9000", "down since", "ssh hub", "ssh-agent")
	s.sh("cat seen", s.home+"/agent")
	s.sh("relay invite bob --url https://10.7.0.1:8787 | relay login")
	s.sh("relay ask hi", "none")
	wantContains(t, s.try("relay doctor").Stdout, "via hub")
}
