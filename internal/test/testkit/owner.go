package testkit

import (
	"slices"
	"strings"
	"testing"
)

// Own runs one of the owner's commands, with --json, on a relay that has a state folder.
func (r *Relay) Own(t testing.TB, args ...string) Result {
	t.Helper()
	dir := r.Cmd.Args[slices.Index(r.Cmd.Args, "--state-dir")+1]
	return Run(t, Command(t, append(slices.Clip(args), "--json", "--state-dir", dir)...))
}

// Invite returns the relay as the holder of a new link sees it.
func (r *Relay) Invite(t testing.TB, name string, flags ...string) *Relay {
	t.Helper()
	return r.At(r.Own(t, append([]string{"invite", name}, flags...)...).Reply(t).Text("link"))
}

// At returns the relay as it is called through another address or link.
func (r *Relay) At(target string) *Relay { return &Relay{Process: r.Process, URL: target} }

// LinkKey returns the key in a link.
func LinkKey(link string) string {
	_, rest, _ := strings.Cut(link, "key=")
	key, _, _ := strings.Cut(rest, "&")
	return key
}
