package service

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"relay/caller/api"
	"relay/internal/private"
	"relay/internal/wire"
)

const launchFile = "environment.json"

// Launch is how a service starts its relay. Arguments and variables may hold
// secrets, so they are in a private file, and the unit names only its folder.
type Launch struct {
	Version int      `json:"version"`
	Dir     string   `json:"dir"`
	Args    []string `json:"args"`
	Env     []string `json:"env"`
	// Name is the one that callers see.
	Name string `json:"name"`
	// Refs has the branch that each folder was on, so that a restart does not publish another.
	Refs map[string]string `json:"refs,omitzero"`
	// SSHAgent is SSH_AUTH_SOCK, for the tunnel. It is not in Env, which commands inherit.
	SSHAgent string `json:"ssh_agent,omitzero"`
	// StopSeconds is how long the relay may take to stop.
	StopSeconds int `json:"stop_seconds"`
}

func (l Launch) stopTimeout() time.Duration { return time.Duration(l.StopSeconds) * time.Second }

// Check refuses what could not be saved exactly.
func (l Launch) Check() error {
	if !utf8.ValidString(strings.Join(slices.Concat(l.Args, l.Env, []string{l.Dir}), " ")) {
		return api.LocalError.Errorf("a service's folder, arguments and variables must be UTF-8, and one is not").WithHint("change it, or use --foreground")
	}
	return nil
}

func (r Relay) launchPath() string { return filepath.Join(r.Home, launchFile) }

// HasService reports whether a service is installed for the relay.
func (r Relay) HasService() bool {
	_, err := os.Stat(r.launchPath())
	return err == nil
}

// Launch reads how the service starts.
func (r Relay) Launch() (l Launch, err error) {
	err = read(r.launchPath(), &l, &l.Version)
	return l, err
}

func (r Relay) saveLaunch(l Launch) error {
	l.Version = fileVersion
	return private.Place(r.launchPath(), wire.Marshal(l), os.Rename)
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
