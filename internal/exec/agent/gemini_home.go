package agent

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/pelletier/go-toml/v2"

	"relay/internal/wire"
)

// Each thread has a home folder of its own, because Gemini's tools may read
// every thread in the home that it runs in.

const geminiRecording = "responses.jsonl"

// geminiState is what Gemini keeps of its threads. It is never shared.
var geminiState = []string{"tmp", "history", "projects.json"}

// openGeminiHome furnishes a thread's home for one turn. Files are copied, so
// that a renewed token or a migration never touches the publisher's.
func openGeminiHome(t turn, own *geminiSettings) (thread, home string, err error) {
	if thread = t.thread; thread == "" {
		thread = uuid.NewString()
	} else if _, err := os.Stat(filepath.Join(t.home, thread)); err != nil {
		return "", "", errThreadGone
	}
	home = filepath.Join(t.home, thread)
	folder := filepath.Join(home, ".gemini")
	clearGeminiHome(home) // after a crash
	err = errors.Join(
		os.WriteFile(filepath.Join(t.scratch, "thread"), []byte(thread), 0o600), os.MkdirAll(folder, 0o700),
		os.WriteFile(filepath.Join(folder, "settings.json"), wire.Marshal(own.narrowed()), 0o600),
		own.lend(filepath.Join(filepath.Dir(own.folder), ".env"), home),
	)
	entries, _ := os.ReadDir(own.folder)
	for _, entry := range entries {
		if name := entry.Name(); name != "settings.json" && !slices.Contains(geminiState, name) {
			err = errors.Join(err, own.lend(filepath.Join(own.folder, name), folder))
		}
	}
	if err != nil {
		clearGeminiHome(home)
	}
	return thread, home, err
}

// writeGeminiImageCommand returns what a prompt must start with to bring the images. Gemini skips
// an image named as @path, but not one in a custom command, to which it adds the prompt as plain text.
func writeGeminiImageCommand(home string, images []string) (start string, err error) {
	if len(images) == 0 {
		return "", nil
	}
	template, err := toml.Marshal(map[string]string{"prompt": "@{" + strings.Join(images, "}\n@{") + "}"})
	// No command of the workspace can have this name, and the folder was a link to the publisher's.
	name, folder := "attached-images-"+rand.Text()[:8], filepath.Join(home, ".gemini", "commands")
	if err = errors.Join(err, os.RemoveAll(folder), os.Mkdir(folder, 0o700)); err != nil {
		return "", err
	}
	return "/" + name + "\n\n", os.WriteFile(filepath.Join(folder, name+".toml"), template, 0o600)
}

// lend copies a file into folder, or links a folder there.
func (g *geminiSettings) lend(path, folder string) error {
	const maxLentFile = 16 << 20 // no login or instruction file is near it
	lent := filepath.Join(folder, filepath.Base(path))
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case info.IsDir() && filepath.Base(path) != ".env":
		if g.reads = append(g.reads, path); os.Symlink(path, lent) != nil {
			return os.CopyFS(lent, os.DirFS(path)) // on Windows, links need a privilege
		}
	case info.Mode().IsRegular() && info.Size() <= maxLentFile:
		content, err := os.ReadFile(path)
		return errors.Join(err, os.WriteFile(lent, content, 0o600))
	}
	return nil
}

// clearGeminiHome leaves nothing but the thread.
func clearGeminiHome(home string) {
	for _, folder := range []string{home, filepath.Join(home, ".gemini")} {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if name := entry.Name(); name != ".gemini" && !slices.Contains(geminiState, name) {
				_ = os.RemoveAll(filepath.Join(folder, name))
			}
		}
	}
}

// geminiHomeOf returns the home that was opened for a turn.
func geminiHomeOf(t turn) (home string, found bool) {
	thread, _ := os.ReadFile(filepath.Join(t.scratch, "thread"))
	return filepath.Join(t.home, string(thread)), len(thread) > 0
}
