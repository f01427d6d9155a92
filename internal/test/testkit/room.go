package testkit

import "testing"

// OpenRoom creates a room, and returns the relay as each role sees it.
func (r *Relay) OpenRoom(t testing.TB, name, roles string, flags ...string) map[string]*Relay {
	t.Helper()
	seats := map[string]*Relay{}
	for role, link := range r.Own(t, append([]string{"room", "create", name, "--roles", roles, "--task", "ship the cart"}, flags...)...).Reply(t).Object("links") {
		seats[role] = r.At(link.(string))
	}
	return seats
}

// Room runs a member's command.
func (r *Relay) Room(t testing.TB, args ...string) Result {
	t.Helper()
	return r.Call(t, append([]string{"room"}, args...)...)
}
