package main

import (
	"context"
	"errors"
	"io/fs"

	"relay/caller/api"
	"relay/internal/client"
	"relay/internal/text"
	"relay/internal/wire"
)

type loginCommand struct {
	Name string `arg:"" optional:"" help:"What to call it (default: the relay's name). The link, or the message that it came in, goes on stdin."`
	jsonFlag
}

// shownLogin has the key masked.
type shownLogin struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	Key  string `json:"key"`
	Pin  string `json:"pin,omitzero"`
}

func masked(login client.Login) shownLogin {
	return shownLogin{login.Name, login.URL, "****" + text.Tail(login.Key, 4), login.Pin}
}

func (c *loginCommand) run(out *output) error {
	if c.Name != "" && wire.CheckName("login", c.Name) != nil {
		return api.UsageError.Errorf("a login's name has up to 64 letters, digits, - and _").
			WithHint("the link goes on stdin, where other programs cannot see it: run relay login NAME, and paste it")
	}
	folder, err := client.OpenLogins()
	if err != nil {
		return err
	}
	link, err := readLink()
	if err != nil {
		return err
	}
	login, err := folder.LogIn(context.Background(), c.Name, link, out.warn)
	if err != nil {
		return err
	}
	return out.show(masked(login), [][]string{{"Saved " + login.URL + " as " + login.Name + ". Use it with --target " + login.Name}})
}

func readLink() (wire.Link, error) {
	pasted, err := readPaste()
	if err != nil {
		return wire.Link{}, err
	}
	link, err := client.FindLink(pasted)
	if err == nil && link.Key == "" { // as serve --lan prints it for a configured key
		if link.Key = setting("", "RELAY_ACCESS_KEY"); link.Key == "" {
			err = api.UsageError.Errorf("the link has a pin but no key").WithHint("ask the publisher for the key, and put it in RELAY_ACCESS_KEY")
		}
	}
	return link, err
}

type loginsCommand struct {
	jsonFlag
}

func (c *loginsCommand) run(out *output) error {
	folder, err := client.OpenLogins()
	if err != nil {
		return err
	}
	var all []shownLogin
	rows := [][]string{{"NAME", "URL", "KEY"}}
	for _, login := range folder.All(out.warn) {
		all, rows = append(all, masked(login)), append(rows, []string{login.Name, login.URL, masked(login).Key})
	}
	return out.show(map[string]any{"logins": all}, rows)
}

type logoutCommand struct {
	Name string `arg:"" help:"The login to forget."`
	jsonFlag
}

func (c *logoutCommand) run(out *output) error {
	folder, err := client.OpenLogins()
	if err == nil {
		err = folder.Remove(c.Name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return api.LocalError.Errorf("there is no such login").WithHint("relay logins lists yours")
	} else if err != nil {
		return err
	}
	return out.show(map[string]string{"name": c.Name}, [][]string{{"Forgot " + c.Name + ". Its key works until the publisher revokes it."}})
}
