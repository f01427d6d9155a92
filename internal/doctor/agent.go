package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/capability"
	"relay/internal/exec/agent"
	"relay/internal/files"
)

func (p Publisher) checkAgent(found *Findings, spec capability.Spec) {
	home, err := os.MkdirTemp("", "relay-doctor-")
	defer files.RemoveAll(home)
	var cli *agent.Executor
	if err == nil {
		cli, err = capability.Host{Secrets: []string{cmp.Or(p.Config.AccessKey, rand.Text())}}.BareAgent(spec, home)
	}
	if err != nil {
		found.Judge("agent", err, "")
		return
	}
	name := spec.Agent
	facts, _ := agent.Lookup(name)
	if facts.Tested != "" && !checkVersion(found, cli, facts) {
		return
	} else if facts.SpeaksACP {
		checkSession(found, cli, spec.Name)
		return
	}
	switch login, err := cli.Login(context.Background()); {
	case err != nil:
		found.Warn("login", fmt.Sprintf("relay cannot tell whether %s is logged in: %v", name, err), "try relay ask once it is serving")
	case !login.LoggedIn:
		found.Judge("login", api.LocalError.Errorf("%s is not logged in, in the environment that relay gives it", name).WithHint("%s", login.Fix), "")
	case login.Subscription && p.OpenToOthers:
		caveat := cli.SubscriptionCaveat(login)
		found.Warn("login", caveat.Message, caveat.Fix)
	default:
		found.Pass("login", "%s is logged in (%s)", name, login.Method)
	}
}

func checkVersion(found *Findings, cli *agent.Executor, facts agent.Facts) (runs bool) {
	switch said, err := cli.Version(); {
	case err != nil:
		found.Judge("agent", api.LocalError.Errorf("%s --version failed: %v", facts.Name, err).WithHint("reinstall it: %s", facts.Install), "")
		return false
	case slices.Contains(strings.Fields(said), facts.Tested):
		found.Pass("agent", "%s is %s, the tested version", facts.Name, facts.Tested)
	default:
		found.Warn("agent", fmt.Sprintf("%s says %q, and relay is tested with %s", facts.Name, cmp.Or(said, "nothing"), facts.Tested), "if runs fail or it is not read-only, use: "+facts.Install)
	}
	return true
}

func checkSession(found *Findings, cli *agent.Executor, name string) {
	restores, err := cli.Handshake(context.Background())
	if found.Judge("agent", err, "%s speaks ACP and opens a session", name) && !restores {
		found.Warn("agent", name+" cannot restore a session", "nothing: follow-ups go on from relay's transcript")
	}
}
