package mcp

import (
	"context"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"relay/caller/api"
	"relay/internal/wire"
)

const (
	rootsQuestion = "roots"
	rootsTimeout  = 5 * time.Second
)

// Paths is what a call asks of the caller's own disk.
type Paths struct {
	Files       []string `json:"files"`
	WithChanges bool     `json:"with_changes"`
	OutputDir   string   `json:"output_dir"`
	// Roots are the folders that the client says it works in.
	Roots []string `json:"-"`
}

func (p Paths) any() bool { return len(p.Files) > 0 || p.WithChanges || p.OutputDir != "" }

// Disk is what Runs also has on the caller's own computer.
type Disk interface {
	// StartWith also returns what the caller should know of what was sent.
	StartWith(context.Context, wire.Request, Paths) (run api.Run, note string, err error)
	// Save returns the folder that the run's files are now in.
	Save(context.Context, api.Run, Paths) (string, error)
}

func (c *call) readPaths(hasDisk bool) error {
	if wire.Unmarshal(c.Params.Arguments, &c.paths) != nil {
		return errArguments()
	} else if c.paths.any() && !hasDisk {
		return api.Unsupported.Errorf("files, with_changes and output_dir are about your computer, which this relay cannot reach").
			WithHint("put the text in input, or connect through the command relay mcp")
	}
	return nil
}

// findRoots asks the client for its roots, or returns the result that does so. Without them, the working folder is all there is.
//
//nolint:staticcheck // roots are deprecated, and still how clients name their folders
func (c *call) findRoots(ctx context.Context) (question *mcp.CallToolResult) {
	if can := c.ClientCapabilities(); !c.paths.any() || can == nil || can.RootsV2 == nil {
		return nil
	}
	listed, _ := c.Params.InputResponses[rootsQuestion].(*mcp.ListRootsResult)
	if c.ProtocolVersion() < statelessVersion {
		ctx, release := context.WithTimeout(ctx, rootsTimeout)
		defer release()
		listed, _ = c.Session.ListRoots(ctx, nil)
	} else if listed == nil && c.Params.RequestState == "" {
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{rootsQuestion: &mcp.ListRootsParams{}}, RequestState: rootsQuestion}
	}
	if listed == nil {
		return nil
	}
	for _, root := range listed.Roots {
		if root == nil {
			continue
		}
		if address, err := url.Parse(root.URI); err == nil && address.Scheme == "file" && (address.Host == "" || address.Host == "localhost") {
			if runtime.GOOS == "windows" {
				address.Path = strings.TrimPrefix(address.Path, "/")
			}
			c.paths.Roots = append(c.paths.Roots, filepath.FromSlash(address.Path))
		}
	}
	return nil
}

func (c *call) start(ctx context.Context, request wire.Request) (api.Run, error) {
	disk, hasDisk := c.at.Runs.(Disk)
	if !hasDisk || !c.paths.any() {
		return c.at.Runs.Start(ctx, request)
	}
	run, note, err := disk.StartWith(ctx, request, c.paths)
	if note != "" {
		c.hints = append(c.hints, note)
	}
	return run, err
}

// save puts a run's files where the call asked for them, if it did.
func (c *call) save(ctx context.Context, run api.Run) (dir string, _ *api.Error) {
	disk, hasDisk := c.at.Runs.(Disk)
	if !hasDisk || c.paths.OutputDir == "" || len(run.Files) == 0 {
		return "", nil
	}
	dir, err := disk.Save(ctx, run, c.paths)
	if err == nil {
		return dir, nil
	}
	failure := wire.AsError(err, api.LocalError)
	failure.Retryable = false
	return "", failure.WithHint(`the run succeeded, so do not ask again: call %s with {"run_id":%q} and another output_dir`, resultTool, run.RunID)
}
