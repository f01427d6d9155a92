// Package logins keeps a caller's saved links. Each has a file of its own, so
// that saving one cannot lose another.
package logins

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

const version = 1

// Login is one saved link.
type Login struct {
	Version int    `json:"version"`
	Name    string `json:"-"`
	URL     string `json:"url"`
	Key     string `json:"key"`
	Pin     string `json:"pin,omitzero"`
}

// Folder is where logins are kept.
type Folder string

func (f Folder) path(name string) string { return filepath.Join(string(f), name+".json") }

// Save replaces any login of that name.
func (f Folder) Save(login Login) error { return f.place(login, os.Rename) }

func (f Folder) place(login Login, how func(draft, path string) error) error {
	if err := wire.CheckName("login", login.Name); err != nil {
		return err
	}
	login.Version = version
	return private.Place(f.path(login.Name), append(wire.Marshal(login), '\n'), how)
}

// Add saves a login beside any other of that name, and returns the name it got.
func (f Folder) Add(login Login) (string, error) {
	for wanted, n := login.Name, 2; ; n++ {
		if err := f.place(login, os.Link); !errors.Is(err, fs.ErrExist) {
			return login.Name, err
		}
		if there, err := f.Load(login.Name); err == nil && there.Key == login.Key && (there.URL == login.URL || login.Pin != "" && there.Pin == login.Pin) {
			return login.Name, f.Save(login)
		}
		login.Name = fmt.Sprint(wanted, "-", n)
	}
}

// Load returns a login, or an error that is fs.ErrNotExist.
func (f Folder) Load(name string) (Login, error) {
	login := Login{Name: name}
	if wire.CheckName("login", name) != nil {
		return login, fs.ErrNotExist
	}
	saved, err := text.ReadFile(f.path(name))
	if err == nil && (wire.Unmarshal([]byte(saved), &login) != nil || login.Version != version) {
		err = api.LocalError.Errorf("%s is damaged, or from a newer relay", f.path(name)).WithHint("use the newer relay, or run relay logout %s and log in again", name)
	}
	return login, err
}

// Names lists the logins.
func (f Folder) Names() (names []string) {
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		if name, isLogin := strings.CutSuffix(entry.Name(), ".json"); isLogin && wire.CheckName("login", name) == nil {
			names = append(names, name)
		}
	}
	return names
}

// Remove deletes a login, or returns an error that is fs.ErrNotExist.
func (f Folder) Remove(name string) error {
	if wire.CheckName("login", name) != nil {
		return fs.ErrNotExist
	}
	return os.Remove(f.path(name))
}
