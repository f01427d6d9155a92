package main

import "relay/internal/version"

type versionCommand struct {
	JSON bool `help:"Print one JSON object."`
}

func (c *versionCommand) run(out *output) error {
	if c.JSON {
		return out.object(map[string]string{"version": version.Number()})
	}
	return out.write([]byte(version.Number() + "\n"))
}
