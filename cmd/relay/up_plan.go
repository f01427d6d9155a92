package main

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/capability"
	"relay/internal/exec/workspace"
	"relay/internal/service"
	"relay/internal/wire"
)

// relay up picks a port from these: clear of serve's, and of those that systems give to outgoing connections.
const firstPort, portCount = 8800, 1000

// plan is what relay up chose.
type plan struct {
	service.Relay
	// previous has only Home if the name is new.
	previous service.Relay
	// name is the one that callers see.
	name  string
	specs []capability.Spec
	refs  map[string]string
}

func (p plan) isUpdate() bool { return p.previous.StateDir != "" }

func (c *upCommand) plan() (p plan, err error) {
	if len(c.Command) == 0 && c.Agent == "" && c.Config == "" && !c.Rooms {
		return p, api.UsageError.Errorf("there is no command to publish").WithHint("name one after --, as in: relay up -- ./report.sh; or pass --agent or --config")
	} else if _, err := c.capabilities(); err != nil {
		return p, err
	}
	published, folder := service.Published{Config: realPath(c.Config)}, filepath.Dir(realPath(c.Config))
	if c.Config == "" {
		command := c.Command
		if len(command) > 0 && command[0] == "--" {
			command = command[1:]
		}
		folder = realPath(c.Dir)
		published = service.Published{Agent: c.Agent, Command: command, Dir: folder}
	}
	p.name = cmp.Or(c.Name, wire.PlainName(userName()+"-"+filepath.Base(folder)))
	if p.previous, _, err = service.Named(p.name); err != nil {
		return p, err
	}
	p.Relay = p.previous
	p.Published, p.StateDir = published, cmp.Or(p.StateDir, p.Home)
	if dir := strings.TrimSpace(c.StateDir); dir != "" && realPath(dir) != realPath(p.StateDir) {
		p.StateDir, p.SharesStateDir = realPath(dir), holdsAnything(dir)
	}
	if c.given["port"] && c.Port != 0 {
		p.Port = int(c.Port)
	} else if p.Port == 0 {
		if p.Port, err = c.freePort(); err != nil {
			return p, err
		}
	}
	p.refs = map[string]string{}
	c.adopt(p.Relay, p.name, p.refs)
	if p.specs, err = c.capabilities(); err != nil {
		return p, err
	}
	for _, spec := range p.specs {
		if !spec.Worktree || spec.Ref != "" {
			continue
		}
		if source, err := workspace.Find(context.Background(), spec.Dir, ""); err == nil { // the checks report a failure
			p.refs[realPath(spec.Dir)] = source.Ref
		}
	}
	return p, nil
}

// adopt makes serve run as that relay.
func (c *upCommand) adopt(relay service.Relay, name string, refs map[string]string) {
	c.Port, c.StateDir = port(relay.Port), relay.StateDir
	if c.Config != "" {
		c.Name = name
	}
	c.fill = func(specs []capability.Spec) (_ []capability.Spec, err error) {
		var tables map[string]map[string]any
		if c.Config != "" {
			tables, err = capability.Tables(c.Config)
		}
		for i, spec := range specs {
			spec = spec.ForEveryday(userName(), func(key string) bool {
				return tables[spec.Name][key] != nil || c.given[strings.ReplaceAll(key, "_", "-")] || key == "worktree" && c.NoWorktree
			})
			if spec.Name = cmp.Or(spec.Name, name); spec.Worktree {
				spec.Ref = cmp.Or(spec.Ref, refs[realPath(spec.Dir)])
			}
			specs[i] = spec
		}
		return specs, err
	}
}

// freePort also avoids the ports of relays that are down.
func (c *upCommand) freePort() (int, error) {
	others := service.All()
	var err error = api.LocalError.Errorf("no port is free").WithHint("choose one with --port")
	for _, offset := range rand.Perm(portCount) {
		if slices.ContainsFunc(others, func(r service.Relay) bool { return r.Port == firstPort+offset }) {
			continue
		}
		c.Port = port(firstPort + offset)
		listener, failure := c.listen()
		if err = failure; err == nil {
			return int(c.Port), listener.Close()
		}
	}
	return 0, err
}

func userName() string {
	name := cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"))
	if name == "" {
		if account, err := user.Current(); err == nil {
			name = account.Username
		}
	}
	return cmp.Or(name, "someone")
}

// realPath gives one spelling to every way of naming a path.
func realPath(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
