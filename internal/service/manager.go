package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"relay/caller/api"
	"relay/internal/client"
	"relay/internal/private"
	"relay/internal/wire"
)

// startTimeout allows for reading and compacting a large state folder.
const startTimeout = 2 * time.Minute

// system is a service manager. Each method takes the relay's name.
type system interface {
	// path is where the service's definition goes.
	path(name string) string
	definition(name string, argv []string, stopTimeout time.Duration) []byte
	// start also has it start at each login.
	start(name string) error
	// stop undoes start, and returns once the relay has ended.
	stop(name string, timeout time.Duration) error
	// forget follows the removal of a definition.
	forget()
	// ended says how the service's process ended, or is empty if it has not.
	ended(name string) string
}

// Manager installs relays as services of the user's.
type Manager struct{ system system }

// NewManager fails where no service manager answers.
func NewManager() (Manager, error) {
	var m Manager
	var err error
	switch runtime.GOOS {
	case "linux":
		m.system, err = newSystemd()
	case "darwin":
		m.system, err = newLaunchd()
	default:
		err = errors.New("relay knows only systemd and launchd")
	}
	if err != nil {
		return m, api.LocalError.Errorf("there is no service manager to use: %v", err).WithHint("relay up --foreground does the same without a service")
	}
	return m, nil
}

// Path returns the relay's unit or property list.
func (m Manager) Path(r Relay) string { return m.system.path(r.Name()) }

// Install starts the relay as launch says, in place of its running service, and waits until it answers.
// If it does not, the service that was there before, as previous, comes back.
func (m Manager) Install(r, previous Relay, launch Launch) (wire.Status, error) {
	before, noneBefore := previous.Launch()
	if err := m.stop(r); err != nil {
		return wire.Status{}, err
	}
	status, err := m.start(r, launch)
	if err == nil {
		return status, nil
	}
	if noneBefore == nil && m.stop(r) == nil {
		if _, again := m.start(previous, before); again == nil {
			return status, api.LocalError.Errorf("%v", err).WithHint("it is running again with its earlier settings; correct that, and repeat relay up")
		}
	}
	if previous.StateDir != "" {
		err = errors.Join(err, previous.Save())
	}
	return status, api.LocalError.Errorf("%v", errors.Join(err, m.Remove(r))).WithHint("correct that, and repeat relay up; the log is %s", r.LogPath())
}

func (m Manager) start(r Relay, launch Launch) (status wire.Status, err error) {
	program, err := ownPath()
	if err != nil {
		return status, err
	}
	definition := m.system.definition(r.Name(), []string{program, "up", "--service", r.Home}, launch.stopTimeout())
	logged := r.logSize()
	if err := errors.Join(r.Save(), r.saveLaunch(launch), private.Place(m.Path(r), definition, os.Rename)); err != nil {
		return status, err
	}
	if err := m.system.start(r.Name()); err != nil {
		return status, err
	}
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		// The address is known only once callers' port is open.
		if status, running := r.Status(); running && status.URL != "" {
			return status, nil
		}
		if how := m.system.ended(r.Name()); how != "" {
			return status, fmt.Errorf("the relay did not start: %s", cmp.Or(strings.TrimPrefix(r.lastWords(logged), "relay: "), how))
		}
	}
	return status, fmt.Errorf("the relay did not answer within %v: %s", startTimeout, cmp.Or(r.lastWords(logged), "it logged nothing"))
}

func (m Manager) stop(r Relay) error {
	if _, err := os.Stat(m.Path(r)); err != nil && !r.HasService() {
		return nil
	}
	launch, _ := r.Launch()
	return m.system.stop(r.Name(), max(launch.stopTimeout(), time.Minute))
}

// Remove stops the relay's service, and deletes it and its variables.
func (m Manager) Remove(r Relay) error {
	if err := m.stop(r); err != nil {
		return err
	}
	defer m.system.forget()
	return errors.Join(removeIfThere(m.Path(r)), removeIfThere(r.launchPath()))
}

// Status asks the relay about itself.
func (r Relay) Status() (status wire.Status, running bool) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	err := client.Owner(r.StateDir).Call(ctx, http.MethodGet, "/status", nil, &status)
	return status, err == nil
}

// ownPath prefers the name on PATH, which may be a link that outlasts an upgrade.
func ownPath() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	if strings.Contains(filepath.ToSlash(program), "/go-build") {
		return "", errors.New("a service would outlive the program that go run builds: use go install, or --foreground")
	}
	onPath, _ := exec.LookPath("relay")
	own, _ := os.Stat(program)
	if found, err := os.Stat(onPath); err == nil && filepath.IsAbs(onPath) && os.SameFile(own, found) {
		return onPath, nil
	}
	return program, nil
}

// control runs a service manager's command.
func control(program string, args ...string) (string, error) {
	output, err := exec.Command(program, args...).CombinedOutput()
	said := strings.TrimSpace(string(output))
	if err != nil {
		return said, fmt.Errorf("%s %s: %s", program, strings.Join(args, " "), cmp.Or(said, err.Error()))
	}
	return said, nil
}
