package client

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/client/checkout"
	"relay/internal/private"
	"relay/internal/text"
	"relay/internal/wire"
)

const (
	maxPatchBytes = 1 << 30
	digestBytes   = 12
	// maxPatches of each conversation are kept, for patchRetention after the last.
	maxPatches     = 32
	patchRetention = 30 * 24 * time.Hour
)

// FetchPatch returns a run's patch, which is empty if nothing has changed.
func FetchPatch(ctx context.Context, relay *caller.Client, run caller.Run) ([]byte, error) {
	file, found := wire.PatchOf(run.Reply)
	if !found {
		if run.Changes.Files > 0 {
			return nil, api.InvalidResponse.Errorf("the run has changes, and no %s", wire.PatchName)
		}
		return nil, nil
	}
	if file.Size > maxPatchBytes {
		return nil, api.LocalError.Errorf("the patch is larger than 1 GiB; save it with --output-dir")
	}
	var patch bytes.Buffer
	err := relay.Download(ctx, run.RunID, file, &patch)
	return patch.Bytes(), err
}

// Patches are those that this user has fetched from one conversation. Each
// holds all changes so far, so the next can only be applied by knowing which
// of them the checkout has.
type Patches struct{ dir string }

// PatchesOf takes the ID of a conversation or, until that is known, of its first run.
func PatchesOf(id string) Patches {
	cache, err := os.UserCacheDir()
	if err != nil || id == "" {
		return Patches{}
	}
	return Patches{filepath.Join(cache, "relay", "patches-v1", digest([]byte(id)))}
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:digestBytes])
}

func (p Patches) path(patch []byte) string { return filepath.Join(p.dir, digest(patch)+".patch") }

// appliedMark is the empty file that says a patch went into a checkout.
func appliedMark(patchPath string, to *checkout.Checkout) string {
	return patchPath + "." + digest([]byte(to.Top))
}

// Keep saves a patch and returns its path.
func (p Patches) Keep(patch []byte) (string, error) {
	if p.dir == "" {
		return "", errors.New("there is no cache folder")
	}
	defer p.prune()
	return p.path(patch), private.Place(p.path(patch), patch, os.Rename)
}

// Inherit gives a fork the patches of its source.
func (p Patches) Inherit(source Patches) {
	entries, _ := os.ReadDir(source.dir)
	if len(entries) == 0 || p.dir == "" || os.MkdirAll(p.dir, 0o700) != nil {
		return
	}
	for _, entry := range entries {
		_ = os.Link(filepath.Join(source.dir, entry.Name()), filepath.Join(p.dir, entry.Name()))
	}
}

// Missing fetches the patches of a run's earlier turns that were not kept here,
// as far as the relay still has them. They may have come by curl, or to another computer.
func (p Patches) Missing(ctx context.Context, relay *caller.Client, run caller.Run) (missing []checkout.Patch) {
	var list wire.RunList
	if run.ConversationID == "" || relay.Call(ctx, http.MethodGet, wire.RunsPath+"?conversation_id="+url.QueryEscape(run.ConversationID), nil, &list) != nil {
		return nil
	}
	own, _ := wire.PatchOf(run.Reply)
	seen := map[string]bool{own.SHA256: true}
	for _, turn := range list.Runs[:min(len(list.Runs), maxPatches)] {
		if turn.Status != api.StatusSucceeded || turn.RunID == run.RunID || turn.CreatedAt.After(run.CreatedAt) {
			continue
		}
		turn, err := relay.Wait(ctx, caller.Run{RunID: turn.RunID}, caller.Waiting{})
		file, found := wire.PatchOf(turn.Reply)
		if err != nil || !found || turn.ConversationID != run.ConversationID || seen[file.SHA256] || p.has(file) {
			continue
		}
		seen[file.SHA256] = true
		if patch, err := FetchPatch(ctx, relay, turn); err == nil {
			missing = append(missing, checkout.Patch{Content: patch})
		}
	}
	return missing
}

func (p Patches) has(file caller.File) bool {
	return slices.Contains(p.newestFirst(), filepath.Join(p.dir, text.Head(file.SHA256, 2*digestBytes)+".patch"))
}

// Apply applies a patch to a checkout that may have any of those kept, or of others.
func (p Patches) Apply(ctx context.Context, to *checkout.Checkout, patch []byte, others []checkout.Patch) ([]string, error) {
	for _, path := range p.newestFirst() {
		_, unmarked := os.Stat(appliedMark(path, to))
		if path == p.path(patch) && unmarked != nil {
			continue
		}
		if content, err := os.ReadFile(path); err == nil {
			others = append(others, checkout.Patch{Content: content, Applied: unmarked == nil})
		}
	}
	changed, err := to.Apply(ctx, patch, others)
	if err == nil && p.dir != "" && len(patch) > 0 {
		_ = os.WriteFile(appliedMark(p.path(patch), to), nil, 0o600) // without it, more counts as a conflict
	}
	return changed, err
}

func (p Patches) newestFirst() (paths []string) {
	entries, _ := os.ReadDir(p.dir)
	saved := map[string]time.Time{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), ".patch") {
			path := filepath.Join(p.dir, entry.Name())
			paths, saved[path] = append(paths, path), info.ModTime()
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return saved[b].Compare(saved[a]) })
	return paths
}

func (p Patches) prune() {
	paths := p.newestFirst()
	for _, path := range paths[min(len(paths), maxPatches):] {
		_ = os.Remove(path)
	}
	all := filepath.Dir(p.dir)
	conversations, _ := os.ReadDir(all)
	for _, folder := range conversations {
		if info, err := folder.Info(); err == nil && time.Since(info.ModTime()) > patchRetention {
			_ = os.RemoveAll(filepath.Join(all, folder.Name()))
		}
	}
}

// SavePatch writes a patch to path. It replaces a link there, which an earlier patch may have made.
func SavePatch(path string, patch []byte) error {
	if strings.HasPrefix(filepath.Clean(path), "/dev/") {
		return os.WriteFile(path, patch, 0o600)
	}
	return private.Place(path, patch, os.Rename)
}
