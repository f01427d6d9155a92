package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/capability"
	"relay/internal/exec/agent"
	"relay/internal/exec/process"
	"relay/internal/files"
)

func (c *doctorCommand) checkAgent(found *findings, spec capability.Spec, key string) {
	home, err := os.MkdirTemp("", "relay-doctor-")
	defer files.RemoveAll(home)
	var cli *agent.Executor
	if err == nil {
		cli, err = agentOf(spec, key, home)
	}
	if err != nil {
		found.judge("agent", err, "")
		return
	}
	name := spec.Agent
	facts, _ := agent.Lookup(name)
	switch said, err := cli.Version(); {
	case err != nil:
		found.judge("agent", api.LocalError.Errorf("%s --version failed: %v", name, err).WithHint("reinstall it: %s", facts.Install), "")
		return
	case slices.Contains(strings.Fields(said), facts.Tested):
		found.pass("agent", "%s is %s, the tested version", name, facts.Tested)
	default:
		found.warn("agent", fmt.Sprintf("%s says %q, and relay is tested with %s", name, cmp.Or(said, "nothing"), facts.Tested), "if runs fail or it is not read-only, use: "+facts.Install)
	}
	switch login, err := cli.Login(context.Background()); {
	case err != nil:
		found.warn("login", fmt.Sprintf("relay cannot tell whether %s is logged in: %v", name, err), "try relay ask once it is serving")
	case !login.LoggedIn:
		found.judge("login", api.LocalError.Errorf("%s is not logged in, in the environment that relay gives it", name).WithHint("%s", login.Fix), "")
	case login.Subscription && c.openToOthers():
		caveat := cli.SubscriptionCaveat(login)
		found.warn("login", caveat.Message, caveat.Fix)
	default:
		found.pass("login", "%s is logged in (%s)", name, login.Method)
	}
}

func (c *serveCommand) openToOthers() bool {
	return c.PublicURL != "" || len(c.TrustedProxy) > 0 || c.Host != "localhost" && !net.ParseIP(strings.Trim(c.Host, "[]")).IsLoopback()
}

// agentOf returns a capability's agent, outside any sandbox, to be asked about itself.
func agentOf(c capability.Spec, key, home string) (*agent.Executor, error) {
	command, err := process.Find([]string{c.Agent}, c.Dir)
	if err != nil {
		return nil, err
	}
	if command.Env, err = (process.Environment{Clean: c.CleanEnv, Extra: c.Env, Secrets: []string{cmp.Or(key, rand.Text())}}).Build(command.Dir); err != nil {
		return nil, err
	}
	return agent.New(agent.Config{Name: c.Agent, AllowWrite: c.AllowWrite, Model: c.Model, Args: c.AgentArgs, Home: home, Scratch: home, OnCaveat: func(agent.Caveat) {}}, command, command)
}
