package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"relay/internal/exec/process"
	"relay/internal/exec/sandbox"
	"relay/internal/text"
)

const (
	askTimeout  = 20 * time.Second
	maxAskBytes = 1 << 20
	// reviewInterval keeps callers without a key, who can ask for the card, from keeping the disk busy.
	reviewInterval = 2 * time.Second
	dnsPort        = 53
)

func (e *Executor) setup(ctx context.Context) setup {
	c := e.config
	ask := func(args ...string) (stdout, stderr string, err error) { return e.ask(ctx, nil, args...) }
	askWith := func(env []string, args ...string) (stdout, stderr string, err error) { return e.ask(ctx, env, args...) }
	return setup{dir: e.command.Dir, worktree: c.Worktree, homes: c.Homes, allowWrite: c.AllowWrite, sandboxed: c.Sandbox != nil, model: c.Model, extraArgs: c.Args, getenv: e.command.Getenv, ask: ask, askWith: askWith}
}

func (e *Executor) ask(ctx context.Context, env []string, args ...string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, askTimeout, fmt.Errorf("no answer within %v", askTimeout))
	defer cancel()
	out, log := &text.TailBuffer{Limit: maxAskBytes}, &text.TailBuffer{Limit: maxAskBytes}
	err = e.command.Run(ctx, process.Job{RunID: "check_" + rand.Text(), Args: args, Env: env, Stdout: out, Stderr: log})
	return out.String(), log.String(), err
}

// Version returns what the CLI says to --version.
func (e *Executor) Version() (string, error) {
	said, _, err := e.ask(context.Background(), nil, "--version")
	return oneLine(said, 200), err
}

// Login asks the CLI about its account, in the environment that a turn gets.
func (e *Executor) Login(ctx context.Context) (Login, error) { return e.adapter.login(e.setup(ctx)) }

// SubscriptionCaveat is for an agent that others can reach, and that a personal plan pays for.
func (e *Executor) SubscriptionCaveat(login Login) Caveat {
	return Caveat{
		Message: e.config.Name + " is logged in with a personal subscription, and its vendor's consumer terms forbid letting others use that",
		Fix:     cmp.Or(login.Fix, "publish it with an API key"),
	}
}

// reviews remembers the latest look at the publisher's settings.
type reviews struct {
	mu      sync.Mutex
	at      time.Time
	caveats []Caveat
	err     error
}

func (e *Executor) review() ([]Caveat, error) {
	r := &e.reviews
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.at) < reviewInterval {
		return r.caveats, r.err
	}
	known := r.caveats
	r.caveats, r.err = e.adapter.review(e.setup(context.Background()))
	r.at = time.Now()
	for _, caveat := range r.caveats {
		if !slices.Contains(known, caveat) {
			e.config.OnCaveat(caveat)
		}
	}
	return r.caveats, r.err
}

// ReadOnly reports whether a turn can change nothing, with the settings as they are now.
func (e *Executor) ReadOnly() bool {
	if e.config.AllowWrite || len(e.config.Args) > 0 {
		return false
	}
	caveats, err := e.review()
	return err == nil && !slices.ContainsFunc(caveats, func(c Caveat) bool { return c.Writes })
}

// checkSandbox refuses a sandbox in which every turn would fail.
func (e *Executor) checkSandbox() error {
	granted := e.config.Sandbox
	if granted == nil {
		return nil
	}
	needed := e.adapter.needs(e.setup(context.Background()))
	var flags []string
	require := func(flag string, paths, open []string) {
		for _, path := range paths {
			if _, err := os.Stat(path); err == nil && !slices.ContainsFunc(open, func(folder string) bool { return sandbox.Holds(folder, path) }) {
				flags = append(flags, flag, text.ShellWord(path))
			}
		}
	}
	require("--sandbox-read", needed.reads, slices.Concat(granted.Read, granted.Write, []string{e.command.Dir}))
	require("--sandbox-write", needed.writes, granted.Write)
	for _, port := range e.portsFor(needed.modelURL) {
		if !slices.Contains(granted.Connect, port) {
			flags = append(flags, "--sandbox-connect", fmt.Sprint(port))
		}
	}
	if len(flags) > 0 {
		return fmt.Errorf("%s cannot work in this sandbox: add %s", e.config.Name, strings.Join(flags, " "))
	}
	return nil
}

// portsFor returns the ports on the way to the model: its own or a proxy's, and that of DNS.
func (e *Executor) portsFor(modelURL string) (ports []uint16) {
	address, err := url.Parse(modelURL)
	if err != nil || address.Host == "" {
		return nil
	}
	isLocal := func(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
	env := func(name string) string {
		return cmp.Or(e.command.Getenv(name), e.command.Getenv(strings.ToUpper(name)))
	}
	proxy, err := url.Parse(env(address.Scheme + "_proxy"))
	if err == nil && proxy.Host != "" && !isLocal(address.Hostname()) && !strings.Contains(env("no_proxy"), address.Hostname()) {
		address = proxy
	}
	usual := map[string]string{"http": "80", "https": "443"}[address.Scheme]
	if port, err := strconv.ParseUint(cmp.Or(address.Port(), usual), 10, 16); err == nil {
		ports = append(ports, uint16(port))
	}
	if host := address.Hostname(); !isLocal(host) && net.ParseIP(host) == nil {
		ports = append(ports, dnsPort)
	}
	return ports
}
