package main

// version is replaced at release, with -ldflags "-X main.version=...".
var version = "0.2.0"

type versionCommand struct {
	JSON bool `help:"Print one JSON object."`
}

func (c *versionCommand) run(out *output) error {
	if c.JSON {
		return out.object(map[string]string{"version": version})
	}
	return out.write([]byte(version + "\n"))
}
