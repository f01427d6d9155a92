package tunnel

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"relay/caller/api"
	"relay/internal/exec/process"
	"relay/internal/text"
)

const (
	// commandTimeout bounds an ssh that has only a question to answer.
	commandTimeout = 15 * time.Second
	stopGrace      = time.Second
	maxLine        = 400
)

// fixedOptions outrank the user's configuration. Who the hub is, and how to log in, stay the user's.
const fixedOptions = "-N -T -a -x -k -oBatchMode=yes -oExitOnForwardFailure=yes -oControlPersist=no -oTunnel=no -oPermitLocalCommand=no " +
	"-oConnectTimeout=10 -oServerAliveInterval=5 -oServerAliveCountMax=3 -oLogLevel=DEBUG1"

// runSSH returns when ssh, and whatever it started, is gone.
func (o Options) runSSH(ctx context.Context, guardian *process.Guardian, stdout, stderr io.Writer, args ...string) error {
	ssh, err := process.Find([]string{"ssh"}, "/")
	if err != nil {
		return api.LocalError.Errorf("--via needs the ssh program, which is not in PATH").WithHint("install OpenSSH's client")
	}
	// The ssh for a jump host does not inherit BatchMode. It has no terminal, and this denies it a dialog.
	env := process.Environment{Extra: []string{"SSH_ASKPASS_REQUIRE=never"}}
	if o.Key != "" {
		env.Secrets = []string{o.Key}
	}
	if i := slices.IndexFunc(o.Agents, exists); i >= 0 {
		env.Extra = append(env.Extra, "SSH_AUTH_SOCK="+o.Agents[i])
	}
	if ssh.Env, err = env.Build(ssh.Dir); err != nil {
		return err
	}
	ssh.Grace, ssh.Guardian = stopGrace, guardian
	return ssh.Run(ctx, process.Job{RunID: "tunnel_" + rand.Text(), Args: slices.Concat(args, o.Hub.args()), Stdout: stdout, Stderr: stderr})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// settings are ssh's for the hub, by their names in lower case.
type settings map[string]string

func (o Options) settings(ctx context.Context, guardian *process.Guardian) (settings, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var printed bytes.Buffer
	said := newTranscript()
	if err := o.runSSH(ctx, guardian, &printed, said, "-G"); err != nil {
		if said.last() == "" && ctx.Err() == nil {
			return nil, err
		}
		return nil, api.LocalError.Errorf("ssh cannot read its configuration: %s", cmp.Or(said.last(), err.Error())).WithHint("correct it, until this works: %s", o.Hub.login())
	}
	found := settings{}
	for line := range strings.Lines(printed.String()) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		found[name] = value
	}
	return found, nil
}

func (s settings) hasForwards() bool {
	return s["localforward"]+s["remoteforward"]+s["dynamicforward"] != ""
}

// options names the newer ones only to an ssh that has them set, as an older one would refuse them.
func (s settings) options() []string {
	options := strings.Fields(fixedOptions)
	if s["forkafterauthentication"] == "yes" {
		options = append(options, "-oForkAfterAuthentication=no")
	}
	if s["remotecommand"] != "" {
		options = append(options, "-oRemoteCommand=none")
	}
	if hops := s["proxyjump"]; hops != "" && runtime.GOOS != "windows" { // which has no ControlMaster
		options = append(options, jumpOption(strings.Split(hops, ",")))
	}
	return options
}

// jumpOption spells out ProxyJump, whose ssh inherits no options. With the user's
// ControlPersist it would outlive the relay, and hold up reconnecting after a drop.
func jumpOption(hops []string) string {
	command, last := "-oProxyCommand=ssh -oBatchMode=yes -oControlPath=none -W '[%h]:%p' ", len(hops)-1
	if last > 0 {
		command += text.ShellWord(strings.ReplaceAll(jumpOption(hops[:last]), "%", "%%")) + " "
	}
	return command + text.ShellWord("ssh://"+strings.TrimPrefix(hops[last], "ssh://"))
}

// transcript follows ssh's stderr. Only its debug lines tell how far it has got.
type transcript struct {
	loggedIn, forwarding chan struct{}
	// channels counts the callers' connections that ssh holds.
	channels atomic.Int64

	mu         sync.Mutex
	line       []byte
	complaints []string
}

func newTranscript() *transcript {
	return &transcript{loggedIn: make(chan struct{}, 1), forwarding: make(chan struct{}, 1)}
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, b := range p {
		if b == '\n' {
			t.read(strings.TrimSpace(string(t.line)))
			t.line = t.line[:0]
		} else if len(t.line) < maxLine {
			t.line = append(t.line, b)
		}
	}
	return len(p), nil
}

func (t *transcript) read(line string) {
	debug, isDebug := strings.CutPrefix(line, "debug1: ")
	switch {
	case strings.HasPrefix(debug, "Entering interactive session"):
		t.complaints = nil // a banner, or notes on logging in
		notify(t.loggedIn)
	case strings.HasPrefix(debug, "remote forward success"):
		notify(t.forwarding)
	case strings.HasPrefix(debug, "confirm forwarded-tcpip"):
		t.channels.Add(1)
	case strings.HasPrefix(debug, "channel ") && strings.Contains(debug, ": free: ") && t.channels.Load() > 0:
		t.channels.Add(-1)
	case isDebug, line == "", strings.HasPrefix(line, "OpenSSH_"), strings.HasPrefix(line, "Transferred: "), strings.HasPrefix(line, "Bytes per second"):
	default:
		t.complaints = append(t.complaints[max(0, len(t.complaints)-1):], text.Printable(strings.ToValidUTF8(line, "?")))
	}
}

// last returns ssh's last two lines of complaint.
func (t *transcript) last() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(t.complaints, " ")
}

func notify(event chan struct{}) {
	select {
	case event <- struct{}{}:
	default:
	}
}
