package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/client"
	"relay/internal/client/checkout"
	"relay/internal/text"
	"relay/internal/wire"
)

func needsWorktree(flag string) error {
	return api.Unsupported.Errorf("%s needs a relay that gives each conversation a checkout", flag).WithHint("leave it out, or ask the publisher to pass --worktree")
}

// patchFlag names a flag that wants the patch, if one was given.
func (f *collectFlags) patchFlag() string {
	if f.Apply {
		return "--apply"
	} else if f.Patch != "" {
		return "--patch"
	}
	return ""
}

// preparePatch fails early if the patch would have nowhere to go.
func (c *collector) preparePatch(ctx context.Context) (err error) {
	if c.Patch != "" {
		if info, err := os.Stat(c.Patch); err == nil && info.IsDir() || c.Patch == "-" {
			return api.UsageError.Errorf("--patch needs the name of a file, and %q is not one", c.Patch).WithHint("as in --patch %s", wire.PatchName)
		}
		if err := os.MkdirAll(filepath.Dir(c.Patch), 0o777); err != nil {
			return api.LocalError.Errorf("cannot use --patch: %v", err).WithHint("name a file that you can write to")
		}
	}
	if c.Apply {
		c.checkout, err = checkout.Open(ctx, ".")
	}
	return err
}

// noteFork lets a fork's patch be applied on top of its source's.
func (c *collector) noteFork(run caller.Run, source string) {
	if source != "" {
		client.PatchesOf(run.RunID).Inherit(client.PatchesOf(source))
	}
}

// takePatch does what --patch and --apply ask. It returns a line for a person, and the files that it changed.
func (c *collector) takePatch(ctx context.Context, relay *caller.Client, run caller.Run) (summary string, applied []string, err error) {
	if run.Changes == nil {
		if c.patchFlag() != "" {
			return "", nil, needsWorktree(c.patchFlag())
		}
		return "", nil, nil
	}
	patches := client.PatchesOf(cmp.Or(run.ConversationID, run.RunID))
	patches.Inherit(client.PatchesOf(run.RunID))
	summary = fmt.Sprintf("Changes: %s, +%d -%d", countFiles(run.Changes.Files), run.Changes.Insertions, run.Changes.Deletions)
	if c.patchFlag() == "" {
		return c.offerPatch(run, patches, summary), nil, nil
	}
	patch, err := client.FetchPatch(ctx, relay, run)
	if err == nil && c.Patch != "" {
		err = client.SavePatch(c.Patch, patch)
		summary += "\nSaved as " + c.Patch
	}
	if err != nil {
		return "", nil, failureOf(run, err).WithHint("the relay still has the answer and the patch: %s", c.nextCommand(run))
	}
	kept := ""
	if run.ConversationID != "" && len(patch) > 0 {
		kept = c.keep(patches, patch)
	}
	if !c.Apply {
		return summary, nil, nil
	}
	if applied, err = patches.Apply(ctx, c.checkout, patch, patches.Missing(ctx, relay, run)); err != nil {
		return "", nil, c.notApplied(run, err, patch, cmp.Or(c.Patch, kept))
	} else if len(applied) == 0 {
		return summary + "\nNothing to apply: your checkout is up to date", []string{}, nil
	}
	return summary + "\nApplied to " + checkout.Names(applied), applied, nil
}

// offerPatch says how to fetch the patch, unless --output-dir has saved it.
func (c *collector) offerPatch(run caller.Run, patches client.Patches, summary string) string {
	if _, found := wire.PatchOf(run.Reply); !found {
		return ""
	}
	if c.OutputDir != "" {
		path := filepath.Join(c.OutputDir, wire.PatchName)
		if patch, err := os.ReadFile(path); err == nil && run.ConversationID != "" {
			c.keep(patches, patch)
		}
		return summary + "\nSaved as " + path
	}
	command := c.nextCommand(run)
	if c.out.json {
		c.out.warn("the patch was not fetched; apply it with: %s --apply", command)
	}
	return fmt.Sprintf("%s\nApply them with: %[2]s --apply\nOr save them with: %[2]s --patch %s", summary, command, wire.PatchName)
}

// keep returns where the patch was kept, if it could be.
func (c *collector) keep(patches client.Patches, patch []byte) string {
	path, err := patches.Keep(patch)
	if err != nil {
		c.out.warn("cannot keep a copy of the patch (%v), so a follow-up's --apply knows of it only while the relay keeps this run", err)
		return ""
	}
	return path
}

func (c *collector) notApplied(run caller.Run, err error, patch []byte, path string) error {
	failure := failureOf(run, err)
	if errors.Is(err, checkout.ErrHalfApplied) {
		return failure
	}
	failure.Message += "; nothing was changed"
	if path == "" {
		path = filepath.Join(os.TempDir(), "relay-"+rand.Text()+".patch")
		if client.SavePatch(path, patch) != nil {
			return failure.WithHint("the relay still has the patch: %s --patch FILE", c.withoutPatchFlags(run))
		}
	}
	failure.Message += ", and the patch is in " + text.ShellWord(path)
	return failure.WithHint("read it, and take what you want with git apply; to see the answer again: %s", c.withoutPatchFlags(run))
}

func (c *collector) withoutPatchFlags(run caller.Run) string {
	return (&collector{collectFlags: &collectFlags{}, call: c.call}).nextCommand(run)
}

// failureOf is a failure to take what a run has made, which must not be run again for it.
func failureOf(run caller.Run, err error) *api.Error {
	failure := wire.AsError(err, api.LocalError)
	failure.RunID, failure.Retryable = run.RunID, false
	return failure
}

func countFiles(n int) string {
	if n == 1 {
		return "1 file"
	}
	return fmt.Sprint(n, " files")
}
