package main

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"relay/internal/capability"
	"relay/internal/service"
	"relay/internal/text"
	"relay/internal/wire"
)

// summary says what relay up chose, and what to do next. unit is empty in the foreground.
func (c *upCommand) summary(p plan, status wire.Status, unit string) string {
	var lines strings.Builder
	fact := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&lines, "  %-11s %s\n", name, value)
		}
	}
	fmt.Fprintf(&lines, "Serving %s on %s\n", p.name, status.URL)
	for _, spec := range p.specs {
		if c.Config != "" {
			fact("Capability", spec.Name)
		}
		fact("Described", spec.Description)
		fact("Works in", workplace(spec))
		fact("Keeps", fmt.Sprintf("conversations for %s, runs for %s", inDays(spec.ConversationTTL), inDays(spec.RunTTL)))
		fact("Runs", fmt.Sprintf("%d at once, with a queue of %d", spec.WithDefaults().MaxConcurrency, spec.MaxQueue))
	}
	if key, generated, _ := c.accessKey(); c.NoSharedKey {
		fact("Callers", "by invitation only")
	} else if generated {
		fact("Callers", "by invitation, or with the shared key "+key)
	} else {
		fact("Callers", "by invitation, or with your shared key")
	}
	for _, row := range tunnelFacts(status.Tunnel) {
		fact(row[0], row[1])
	}
	fact("Pin", status.Pin)
	fact("State", p.StateDir)
	if unit != "" {
		fact("Service", unit)
		fact("Log", p.LogPath())
	}
	if address, err := url.Parse(status.URL); err == nil && isLoopback(address.Hostname()) {
		lines.WriteString("Only this computer can reach it at that address.\n")
	} else if err == nil && address.Scheme == "http" {
		lines.WriteString("Warning: this is plain HTTP. Others on the network can read keys, requests and answers.\n")
	}
	if unit != "" && runtime.GOOS == "linux" && !exists(filepath.Join("/var/lib/systemd/linger", userName())) {
		lines.WriteString("It runs while you are logged in. To keep it on after that: loginctl enable-linger\n")
	}
	if unit != "" && c.Via != "" && os.Getenv("SSH_AUTH_SOCK") != "" {
		lines.WriteString("The tunnel may be using this session's ssh-agent. To outlast the session, it needs an IdentityFile without a passphrase.\n")
	}
	which := ""
	if only, err := service.Find("", ""); err != nil || only.Home != p.Home {
		which = " --relay " + p.Name()
	}
	fmt.Fprintf(&lines, "Give a caller a link, or see what is running:\n  relay invite NAME%s\n  relay status%[1]s\n", which)
	if unit != "" {
		fmt.Fprintf(&lines, "Stop it with: relay down %s\n", p.Name())
	}
	return text.Printable(lines.String())
}

func workplace(spec capability.Spec) string {
	place := realPath(spec.Dir)
	if spec.Worktree {
		place = "private checkouts (--worktree) of " + cmp.Or(spec.Published(), place)
	}
	if spec.AllowWrite {
		place += "; callers may have it change files"
	}
	return place
}

func inDays(d time.Duration) string {
	const day = 24 * time.Hour
	if d > day && d%day == 0 {
		return fmt.Sprintf("%d days", d/day)
	}
	return d.String()
}
