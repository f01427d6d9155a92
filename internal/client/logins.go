package client

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"relay/caller/api"
	"relay/internal/private"
	"relay/internal/text"
	"relay/internal/wire"
)

const loginVersion = 1

// Login is one saved link.
type Login struct {
	Version int    `json:"version"`
	Name    string `json:"-"`
	URL     string `json:"url"`
	Key     string `json:"key"`
	Pin     string `json:"pin,omitzero"`
	// Relay is the relay's own name, and Durable says that it keeps its pin over a restart.
	Relay   string `json:"relay,omitzero"`
	Durable bool   `json:"durable,omitzero"`
	// Hub says that the relay has a tunnel, so URL is kept though the relay turns up on a LAN.
	Hub bool `json:"hub,omitzero"`
	// Opens says what the key is for, even while the relay sleeps. Older logins lack it.
	Opens string `json:"opens,omitzero"`
}

// Logins is the folder of saved links. Each has a file of its own, so that
// saving one cannot lose another.
type Logins string

// OpenLogins returns this user's logins.
func OpenLogins() (Logins, error) {
	dir, err := configDir()
	if err != nil {
		return "", api.LocalError.Errorf("there is nowhere to keep logins: %v", err).WithHint("set HOME or XDG_CONFIG_HOME")
	}
	return Logins(filepath.Join(dir, "logins")), nil
}

// All returns the logins that can be read, and warns of the others.
func (f Logins) All(warn func(string, ...any)) (all []Login) {
	for _, name := range f.Names() {
		if login, err := f.load(name); err != nil {
			warn("%v", err)
		} else {
			all = append(all, login)
		}
	}
	return all
}

func (f Logins) path(name string) string { return filepath.Join(string(f), name+".json") }

// save replaces any login of that name.
func (f Logins) save(login Login) error { return f.place(login, os.Rename) }

func (f Logins) place(login Login, how func(draft, path string) error) error {
	if err := wire.CheckName("login", login.Name); err != nil {
		return err
	}
	login.Version = loginVersion
	return private.Place(f.path(login.Name), append(wire.Marshal(login), '\n'), how)
}

// add saves a login beside any other of that name, and returns the name it got.
func (f Logins) add(login Login) (string, error) {
	for wanted, n := login.Name, 2; ; n++ {
		if err := f.place(login, os.Link); !errors.Is(err, fs.ErrExist) {
			return login.Name, err
		}
		if there, err := f.load(login.Name); err == nil && there.Key == login.Key && (there.URL == login.URL || login.Pin != "" && there.Pin == login.Pin) {
			return login.Name, f.save(login)
		}
		login.Name = fmt.Sprint(wanted, "-", n)
	}
}

// load returns a login, or an error that is fs.ErrNotExist.
func (f Logins) load(name string) (Login, error) {
	login := Login{Name: name}
	if wire.CheckName("login", name) != nil {
		return login, fs.ErrNotExist
	}
	saved, err := text.ReadFile(f.path(name))
	if err == nil && (wire.Unmarshal([]byte(saved), &login) != nil || login.Version != loginVersion) {
		err = api.LocalError.Errorf("%s is damaged, or from a newer relay", f.path(name)).WithHint("use the newer relay, or run relay logout %s and log in again", name)
	}
	return login, err
}

// Names lists the logins.
func (f Logins) Names() (names []string) {
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		if name, isLogin := strings.CutSuffix(entry.Name(), ".json"); isLogin && wire.CheckName("login", name) == nil {
			names = append(names, name)
		}
	}
	return names
}

// Remove deletes a login, or returns an error that is fs.ErrNotExist.
func (f Logins) Remove(name string) error {
	if wire.CheckName("login", name) != nil {
		return fs.ErrNotExist
	}
	return os.Remove(f.path(name))
}
