package workspace

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"

	"relay/caller/api"
)

const (
	savedVersion = 1
	// callerPatch and mirrorFile are in a conversation's folder, beside its latest patch.
	callerPatch = "caller.patch"
	mirrorFile  = "mirror"
	// earlierPatch is the latest patch of a conversation that starts from a finished run.
	earlierPatch = "earlier.patch"
)

// saved is what the engine stores with each turn. With the patches that it names, a checkout can be made from it.
type saved struct {
	Version int    `json:"version"`
	Mirror  string `json:"mirror"`
	Ref     string `json:"ref"`
	Commit  string `json:"commit"`
	// Settings is the ref's newest commit when the conversation began. A caller's base may be older.
	Settings      string      `json:"settings"`
	CallerChanges bool        `json:"caller_changes,omitzero"`
	Patch         string      `json:"patch,omitzero"`
	Changes       api.Changes `json:"changes,omitzero"`
	// Folder has the patches: the conversation's own, or until a fork's first turn its source's.
	Folder string `json:"folder,omitzero"`
}

func parseSaved(text string) (s saved, err error) {
	if json.Unmarshal([]byte(text), &s) != nil || s.Version != savedVersion {
		return s, api.ExecutionFailed.Errorf("this relay cannot read the record of the conversation's checkout").WithHint("start a new conversation")
	}
	return s, nil
}

func (s saved) String() string {
	text, _ := json.Marshal(s)
	return string(text)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return cmp.Or(err, target.Sync(), target.Close())
}

// removeStalePatches leaves those of the last turn that was stored.
func removeStalePatches(folder string, s saved) {
	for _, name := range namesIn(folder) {
		if name != s.Patch && name != callerPatch && name != mirrorFile {
			_ = os.Remove(filepath.Join(folder, name))
		}
	}
}
