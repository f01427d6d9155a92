// Package service keeps what relay up knows of each relay, and has the
// system's service manager keep that relay running.
package service

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/private"
	"relay/internal/wire"
)

const (
	relayFile   = "up.json"
	fileVersion = 1
)

// ErrNone means that relay up has published nothing.
var ErrNone = errors.New("relay up has published nothing")

// Relay is what lasts from one relay up to the next.
type Relay struct {
	Version int `json:"version"`
	// Home is the folder that has its name, and holds this record.
	Home      string    `json:"-"`
	Published Published `json:"published"`
	Port      int       `json:"port"`
	StateDir  string    `json:"state_dir"`
	// SharesStateDir says that the state folder was there first, and may hold other things.
	SharesStateDir bool `json:"shares_state_dir,omitzero"`
}

// Published is what a relay's invitations were given out for.
type Published struct {
	Agent   string   `json:"agent,omitzero"`
	Command []string `json:"command,omitzero"`
	Config  string   `json:"config,omitzero"`
	Dir     string   `json:"dir,omitzero"`
}

// Equal reports whether both are the same command in the same folder.
func (p Published) Equal(other Published) bool {
	return p.Agent == other.Agent && slices.Equal(p.Command, other.Command) && p.Config == other.Config && p.Dir == other.Dir
}

// String leaves out a command's arguments, which may be secret.
func (p Published) String() string {
	switch {
	case p.Config != "":
		return "the capabilities in " + p.Config
	case len(p.Command) > 1:
		return p.Command[0] + " ... in " + p.Dir
	case len(p.Command) == 1:
		return p.Command[0] + " in " + p.Dir
	}
	return cmp.Or(p.Agent, "rooms") + " in " + p.Dir
}

// Name is what --relay takes.
func (r Relay) Name() string { return filepath.Base(r.Home) }

// Save writes the record.
func (r Relay) Save() error {
	r.Version = fileVersion
	return private.Place(filepath.Join(r.Home, relayFile), wire.Marshal(r), os.Rename)
}

func root() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "relay"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", api.LocalError.Errorf("there is no home folder to keep relays in").WithHint("set HOME or XDG_STATE_HOME")
	}
	return filepath.Join(home, ".local", "state", "relay"), nil
}

// Named returns the relay with a name. If there is none, only Home is set.
func Named(name string) (r Relay, found bool, err error) {
	folder, err := root()
	if err != nil {
		return r, false, err
	}
	if name = strings.TrimSpace(name); wire.CheckName("relay", name) != nil {
		name = wire.PlainName(name)
	}
	r, err = Load(filepath.Join(folder, name))
	if errors.Is(err, fs.ErrNotExist) {
		return r, false, nil
	}
	return r, err == nil, err
}

// Load reads the record in a relay's own folder.
func Load(home string) (Relay, error) {
	r := Relay{Home: home}
	return r, read(filepath.Join(home, relayFile), &r, &r.Version)
}

func read(path string, into any, version *int) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if wire.Unmarshal(content, into) != nil || *version != fileVersion {
		return api.LocalError.Errorf("%s is damaged, or from a newer relay", path).WithHint("use that relay, or delete the file and run relay up --replace")
	}
	return nil
}

// All returns the relays whose records can be read.
func All() (all []Relay) {
	folder, err := root()
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if r, err := Load(filepath.Join(folder, entry.Name())); err == nil {
			all = append(all, r)
		}
	}
	return all
}

// Find returns the relay with a name or, without one, the only relay that is not down.
// naming is how the user would name one, as in "--relay NAME".
func Find(name, naming string) (Relay, error) {
	all := All()
	if name != "" {
		r, found, err := Named(name)
		if err == nil && !found {
			hint := "relay up has published nothing"
			if len(all) > 0 {
				hint = "choose from " + Names(all)
			}
			err = api.UsageError.Errorf("there is no relay named %.80q", name).WithHint("%s", hint)
		}
		return r, err
	}
	if on := slices.DeleteFunc(slices.Clone(all), Relay.isDown); len(on) > 0 {
		all = on
	}
	switch len(all) {
	case 0:
		return Relay{}, ErrNone
	case 1:
		return all[0], nil
	}
	return Relay{}, api.UsageError.Errorf("there are several relays: %s", Names(all)).WithHint("choose one with %s", naming)
}

func (r Relay) isDown() bool {
	_, err := auth.LoadOwner(r.StateDir)
	return err != nil && !r.HasService()
}

// Names lists relays for a message.
func Names(relays []Relay) string {
	var names []string
	for _, r := range relays {
		names = append(names, r.Name())
	}
	return strings.Join(names, ", ")
}

// Keeping returns the relay that has a state folder.
func Keeping(stateDir string) (Relay, bool) {
	wanted, err := os.Stat(stateDir)
	if err != nil {
		return Relay{}, false
	}
	for _, r := range All() {
		if info, err := os.Stat(r.StateDir); err == nil && os.SameFile(info, wanted) {
			return r, true
		}
	}
	return Relay{}, false
}

// NotRunning is the failure of a publisher's command that cannot reach the relay.
func (r Relay) NotRunning() error {
	hint := fmt.Sprintf("run relay up again for %s", r.Published)
	if r.HasService() {
		hint = "see why in " + r.LogPath() + ", or " + hint
	}
	return api.ConnectionError.Errorf("the relay %s is not running", r.Name()).WithHint("%s", hint)
}
