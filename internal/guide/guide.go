// Package guide writes the instructions that an agent needs. They never hold a key.
package guide

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	"relay/caller/api"
	"relay/internal/params"
	"relay/internal/text"
	"relay/internal/wire"
)

//go:embed callers.md
var callers string

// Relay is one that the guide tells of.
type Relay struct {
	// Flags reach it.
	Flags string
	// Card is zero if it did not answer.
	Card     api.Card
	NeedsKey bool
}

// Flags returns those for an address or a login, and a pin if there is one.
func Flags(target, pin string) string {
	if pin != "" {
		return "--target " + text.ShellWord(target) + " --pin " + pin
	}
	return "--target " + text.ShellWord(target)
}

// ForCallers says how to ask these relays.
func ForCallers(relays ...Relay) string {
	var list strings.Builder
	needsKey := false
	for _, relay := range relays {
		needsKey = needsKey || relay.NeedsKey
		for _, choice := range relay.Card.Offers() {
			if list.WriteString("- `" + relay.Flags); len(relay.Card.Choices) > 0 {
				list.WriteString(" --capability " + text.ShellWord(strings.Join(strings.Fields(text.Printable(choice.Name)), "")))
			}
			if list.WriteString("`"); choice.Name != "" {
				fmt.Fprintf(&list, " (it describes itself as %s)", quote(strings.TrimSuffix(choice.Name+": "+choice.Description, ": ")))
			}
			list.WriteString("\n")
			for _, p := range params.FromSchema(choice.Params) {
				fmt.Fprintf(&list, "  - `-p %s=VALUE`: %s\n", p.Name, quote(strings.TrimSuffix(strings.ReplaceAll(p.Summary(), `"`, "'")+". "+p.Description, " ")))
			}
		}
	}
	if len(relays) == 0 {
		list.WriteString("- `--target NAME`, for a name that `relay logins` lists\n")
	}
	if needsKey {
		list.WriteString("\nThe key must be in `RELAY_ACCESS_KEY`. If it is not, ask your user.\n")
	}
	return strings.Replace(callers, "{{targets}}\n", list.String(), 1)
}

// quote keeps a publisher's words from passing for the guide's own.
func quote(words string) string {
	return strconv.Quote(text.Head(strings.Join(strings.Fields(words), " "), 300))
}

// OtherDoors says how to call the relay at url without relay's own command.
func OtherDoors(url string) string {
	return fmt.Sprintf("\nWithout the relay command, send `Authorization: Bearer KEY` to:\n\n"+
		"- `POST %[1]s/v1/invoke` with `{\"input\":\"hello\"}`, and any parameters in `params`; every route is in %[1]s/openapi.json\n"+
		"- MCP at %[1]s/mcp, or A2A by the card at %[1]s%[2]s\n", url, wire.CardPath)
}

//go:embed members.md
var members string

// ForMember gives a role's working rules. login is empty if its link is not saved.
func ForMember(room, role, login string) string {
	target := "Your link must be in `RELAY_TARGET`; if it is not, ask your user."
	if login != "" {
		target = "Add `" + Flags(login, "") + "` to each command."
	}
	return strings.NewReplacer("{{room}}", quote(room), "{{role}}", quote(role), "{{target}}", target).Replace(members)
}
