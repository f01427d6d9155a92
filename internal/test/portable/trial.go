package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// patience bounds every wait. Emulators are slow.
const patience = 40 * time.Second

// trial is one step's folder and processes. A failed check panics with a failure.
type trial struct {
	relay     []string
	self, dir string
	env       []string
	started   []*process
}

type failure struct{ error }

func try(relay []string, run func(*trial)) (err error) {
	t := &trial{relay: slices.Clone(relay)}
	defer func() {
		for _, p := range t.started {
			p.kill()
		}
		_ = os.RemoveAll(t.dir)
		if caught := recover(); caught != nil {
			failed, ok := caught.(failure)
			if !ok {
				panic(caught)
			}
			err = failed.error
		}
	}()
	t.relay[len(relay)-1] = must(filepath.Abs(relay[len(relay)-1]))
	t.self, t.dir = must(os.Executable()), must(os.MkdirTemp("", "relay tried é "))
	t.env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "RELAY_") || strings.HasPrefix(entry, "XDG_")
	})
	t.env = append(t.env, "HOME="+t.dir, "USERPROFILE="+t.dir, "RELAY_ACCESS_KEY=a-key-for-this-trial")
	run(t)
	return nil
}

func check(ok bool, format string, args ...any) {
	if !ok {
		panic(failure{fmt.Errorf(format, args...)})
	}
}

func succeed(err error) { check(err == nil, "%v", err) }

func must[T any](value T, err error) T {
	succeed(err)
	return value
}

func eventually(what string, holds func() bool) {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		check(time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

func (t *trial) write(name, content string) {
	path := filepath.Join(t.dir, name)
	succeed(os.MkdirAll(filepath.Dir(path), 0o700))
	succeed(os.WriteFile(path, []byte(content), 0o600))
}

// read returns "" for a file that is not there.
func (t *trial) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(t.dir, name))
	return string(content)
}

// process is a run of relay.
type process struct {
	trial *trial
	cmd   *exec.Cmd
	name  string
	done  chan struct{}
}

func (t *trial) start(stdin string, args ...string) *process {
	p := &process{t, exec.Command(t.relay[0], slices.Concat(t.relay[1:], args)...), strconv.Itoa(len(t.started)), make(chan struct{})}
	stdout, stderr := must(os.Create(filepath.Join(t.dir, p.name+".out"))), must(os.Create(filepath.Join(t.dir, p.name+".err")))
	defer stdout.Close()
	defer stderr.Close()
	p.cmd.Dir, p.cmd.Env, p.cmd.SysProcAttr = t.dir, t.env, ownConsole()
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(stdin), stdout, stderr
	succeed(p.cmd.Start())
	t.started = append(t.started, p)
	go func() {
		_ = p.cmd.Wait()
		close(p.done)
	}()
	return p
}

func (t *trial) run(args ...string) *process { return t.start("", args...) }

// serve starts a relay on a free port, and makes it the target.
func (t *trial) serve(args ...string) *process {
	p := t.run(append([]string{"serve", "--port", "0"}, args...)...)
	eventually("relay listens", func() bool {
		check(!p.exited(), "relay serve ended: %s", p.stderr())
		return strings.Contains(p.stdout(), "\nServing ")
	})
	_, serving, _ := strings.Cut(p.stdout(), "\nServing ")
	t.env = append(t.env, "RELAY_TARGET="+strings.Fields(serving)[2])
	return p
}

func (p *process) stdout() string { return p.trial.read(p.name + ".out") }
func (p *process) stderr() string { return p.trial.read(p.name + ".err") }

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

func (p *process) interrupt() {
	helper := exec.Command(p.trial.self, "act", "ctrl-c", strconv.Itoa(p.cmd.Process.Pid))
	said, err := helper.CombinedOutput()
	check(err == nil, "cannot press Ctrl-C: %v: %s", err, said)
}

// exits waits for this status, and returns stdout.
func (p *process) exits(status int) string {
	eventually(fmt.Sprint(p.cmd.Args, " ends"), p.exited)
	got := p.cmd.ProcessState.ExitCode()
	check(got == status, "%q: exit %d, want %d\n%s%s", p.cmd.Args, got, status, p.stdout(), p.stderr())
	return p.stdout()
}

func (p *process) prints(want string) {
	got := strings.TrimSuffix(p.exits(0), "\n")
	check(got == want, "%q printed\n%.500s\nwant\n%.500s", p.cmd.Args, got, want)
}

func (p *process) fails(saying string) {
	p.exits(1)
	check(strings.Contains(p.stderr(), saying), "%q does not say %q: %s", p.cmd.Args, saying, p.stderr())
}

type reply struct {
	Result       string `json:"result"`
	Run          string `json:"run_id"`
	Conversation string `json:"conversation_id"`
}

func (p *process) reply() (r reply) {
	succeed(json.Unmarshal([]byte(p.exits(0)), &r))
	return r
}

// grandchild waits for the child of the "parent" role, and returns a wait for its end.
func (t *trial) grandchild() (awaitEnd func()) {
	eventually("the command's child listens", func() bool { return t.read(addressFile) != "" })
	return func() {
		eventually("the command's child is gone", func() bool {
			conn, err := net.Dial("tcp", t.read(addressFile))
			if err == nil {
				_ = conn.Close()
			}
			return err != nil
		})
	}
}
