package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"relay/caller/api"
	"relay/internal/capability"
	"relay/internal/doctor"
	"relay/internal/service"
	"relay/internal/store"
	"relay/internal/wire"
)

// upCommand is serve, with the choices made for a relay that stays on.
type upCommand struct {
	Foreground bool   `group:"Staying on" help:"Run here, without a service."`
	Replace    bool   `group:"Staying on" help:"Give the name, and its invitations, to another command or folder."`
	NoWorktree bool   `group:"Staying on" help:"Let an agent work in the folder itself, not in checkouts."`
	Service    string `hidden:"" help:"Be the service of the relay with this folder."`
	serveCommand

	// given has the names of the flags that were set.
	given map[string]bool
}

// AfterApply fills in how the relay listens, and whom it lets in.
func (c *upCommand) AfterApply(ctx *kong.Context) error {
	c.given = map[string]bool{}
	for _, step := range ctx.Path {
		if step.Flag != nil {
			c.given[step.Flag.Name] = true
		}
	}
	// The [relay] table passes on no false, which to serve is as good as silence.
	written, _ := capability.ReadRelayTable(c.table.path, slices.Collect(maps.Keys(c.table.flags)))
	for key, value := range written {
		if value == false && !slices.Contains(c.table.overridden, key) {
			c.given[c.table.flags[key].Name] = true
		}
	}
	if c.NoWorktree && c.Worktree {
		return api.UsageError.Errorf("--no-worktree contradicts --worktree: keep one")
	}
	if c.Via != "" && c.given["tls"] && !c.TLS {
		return errViaNeedsTLS()
	}
	if !c.given["no-shared-key"] {
		c.NoSharedKey = c.AccessKey == nil && c.AccessKeyFile == ""
	}
	if !c.given["lan"] {
		c.LAN = !isLoopback(c.Host)
		c.TLS = c.TLS || !c.NoTLS
	}
	tls, announce := c.TLS, c.Announce
	err := c.serveCommand.AfterApply()
	if c.given["tls"] {
		c.TLS = tls
	}
	if c.given["announce"] {
		c.Announce = announce
	}
	return err
}

func (c *upCommand) run(out *output) error {
	if c.Service != "" {
		return runService(out, c.Service)
	}
	var manager service.Manager
	p, err := c.plan()
	if err == nil && !c.Foreground {
		manager, err = service.NewManager()
	}
	if err != nil {
		return err
	}
	_, running := p.previous.Status()
	if err := c.checkTakeover(p, manager, running); err != nil {
		return err
	}
	if dir := setting("", "RELAY_STATE_DIR"); dir != "" && dir != p.StateDir {
		out.note("relay: warning: RELAY_STATE_DIR names another folder; unset it, or pass --relay %s to invite and status", p.Name())
	}
	warnOfLostKeys(out, p)
	if c.Foreground {
		if err := c.check(out, p, false); err != nil {
			return err
		} else if err := p.Save(); err != nil {
			return err
		}
		c.greet = func(b banner) string { return c.summary(p, wire.Status{URL: b.best, Pin: b.pin}, "") }
		return c.serveCommand.run(out)
	}
	launch, err := c.launch(p)
	if err != nil {
		return err
	}
	// What passes only with this shell's other variables would fail in the service.
	restore := service.Adopt(launch.Env)
	err = c.check(out, p, running)
	if restore(); err != nil {
		return err
	}
	status, err := manager.Install(p.Relay, p.previous, launch)
	if err != nil {
		return err
	}
	if c.Via != "" {
		status.Tunnel = awaitTunnel(p.StateDir)
	}
	return out.write([]byte(c.summary(p, status, manager.Path(p.Relay))))
}

// warnOfLostKeys names the changes that look like an update, yet leave the invitations behind.
func warnOfLostKeys(out *output, p plan) {
	if p.isUpdate() && p.StateDir != p.previous.StateDir {
		out.note("relay: warning: the keys, pin and history stay in %s, so links made there will not work with this state folder", p.previous.StateDir)
	}
	for _, other := range service.All() {
		if !p.isUpdate() && p.Published.Config != "" && other.Published.Config == p.Published.Config {
			out.note("relay: warning: a new name makes a new relay; %[1]s has the same file, and keeps its invitations until relay down %[1]s --purge", other.Name())
		}
	}
}

// checkTakeover refuses to take a name or a state folder from something else.
func (c *upCommand) checkTakeover(p plan, manager service.Manager, running bool) error {
	name := p.Name()
	if other, kept := service.Keeping(p.StateDir); kept && other.Name() != name {
		return api.LocalError.Errorf("%s is the state folder of the relay %s", p.StateDir, other.Name()).WithHint("choose another --state-dir, or pass --name %s", other.Name())
	}
	const rename = "choose another name with --name NAME, or hand it over with --replace"
	switch {
	case c.Replace:
	case p.isUpdate() && !p.previous.Published.Equal(p.Published):
		return api.LocalError.Errorf("the name %s, with its invitations, belongs to another command or folder: %s", name, p.previous.Published).WithHint(rename)
	case !p.isUpdate() && holdsAnything(p.Home):
		return api.LocalError.Errorf("%s is in use, and not by relay up", p.Home).WithHint(rename)
	case !c.Foreground && !p.HasService() && exists(manager.Path(p.Relay)):
		return api.LocalError.Errorf("there is already a service at %s", manager.Path(p.Relay)).WithHint(rename)
	}
	if running && !p.HasService() {
		return inForeground(p.Relay)
	} else if c.Foreground && p.HasService() {
		return api.LocalError.Errorf("the relay %s is a service", name).WithHint("first run: relay down %s", name)
	}
	return nil
}

func inForeground(r service.Relay) error {
	return api.LocalError.Errorf("the relay %s is running without a service", r.Name()).WithHint("stop it first, with Ctrl-C where it runs")
}

// check runs doctor's checks, but not on what the running relay holds, and shows what is amiss.
func (c *upCommand) check(out *output, p plan, running bool) error {
	var found doctor.Findings
	key, _, err := c.accessKey()
	if err != nil {
		return err
	}
	if !running || p.Port != p.previous.Port {
		listener, err := c.listen()
		if found.Judge("port", err, "") {
			_ = listener.Close()
		}
	}
	if !running || p.StateDir != p.previous.StateDir {
		found.Judge("state", store.Check(p.StateDir), "")
	}
	if c.Via != "" { // a hub that is out of reach now is no reason not to start
		_, err := c.tunnelOptions(p.Port, key)
		found.Judge("tunnel", err, "")
	}
	(&doctorCommand{serveCommand: c.serveCommand}).checkCapabilities(&found, key)
	for _, one := range found {
		switch {
		case one.Status == doctor.Failed:
			return api.CheckFailed.Errorf("the %s check failed: %s", one.Check, one.Message).WithHint("%s", c.fixFor(one, p))
		case one.Status == doctor.Warned && one.Fix != "":
			out.note("relay: warning: %s; %s", one.Message, one.Fix)
		case one.Status == doctor.Warned:
			out.note("relay: warning: %s", one.Message)
		}
	}
	return nil
}

func (c *upCommand) fixFor(failed doctor.Finding, p plan) string {
	fix := cmp.Or(failed.Fix, doctor.CheckAgain)
	if fix == doctor.CheckAgain {
		fix = "correct that, and repeat relay up"
	}
	if failed.Check == "port" && p.isUpdate() && p.Port == p.previous.Port {
		fix = "stop what has that port, or name another with --port N, which breaks the links that callers have"
	}
	if failed.Check == "login" && !c.Foreground {
		fix += "; the service gets only the agent's usual variables, so name any other with --env NAME"
	}
	if failed.Check == "command" && !c.Worktree && slices.ContainsFunc(p.specs, func(s capability.Spec) bool { return s.Worktree }) {
		fix += "; --no-worktree publishes the folder itself, in place of git checkouts"
	}
	return fix
}

func (c *upCommand) launch(p plan) (service.Launch, error) {
	var names []string
	if !c.NoSharedKey {
		names = append(names, "RELAY_ACCESS_KEY")
	}
	var grace time.Duration
	for _, spec := range p.specs {
		grace = max(grace, spec.WithDefaults().StopGrace)
	}
	dir, err := os.Getwd()
	launch := service.Launch{
		Dir: dir, Args: os.Args[1:], Env: service.Environment(p.specs, names...), Name: p.name, Refs: p.refs,
		StopSeconds: int((time.Duration(c.DrainTimeout) + grace).Seconds()) + 20,
	}
	if c.Via != "" {
		launch.SSHAgent = os.Getenv("SSH_AUTH_SOCK")
	}
	return launch, cmp.Or(err, launch.Check())
}

// runService is what the service manager starts: the relay up that was saved, in its folder and with its variables.
func runService(out *output, home string) error {
	relay, err := service.Load(home)
	if err != nil {
		return err
	}
	log, err := relay.OpenLog()
	if err != nil {
		return err
	}
	os.Stdout, os.Stderr = log, log
	_ = debug.SetCrashOutput(log, debug.CrashOptions{})
	launch, err := relay.Launch()
	if err != nil {
		return err
	}
	sessionAgent := os.Getenv("SSH_AUTH_SOCK")
	service.Adopt(append(launch.Env, "PWD="+launch.Dir))
	if err := os.Chdir(launch.Dir); err != nil {
		return fmt.Errorf("the folder where relay up was run is gone: %w", err)
	}
	saved, err := parse(launch.Args)
	c, ok := saved.(*upCommand)
	if !ok {
		return cmp.Or[error](err, api.LocalError.Errorf("the service's arguments are damaged").WithHint("run relay up again"))
	}
	c.adopt(relay, launch.Name, launch.Refs)
	c.sshAgents = []string{launch.SSHAgent, sessionAgent}
	c.greet = func(banner) string { return "" } // it may have a key, and this is a log
	return c.serveCommand.run(out)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func holdsAnything(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return len(entries) > 0
}
