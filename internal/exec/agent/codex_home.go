package agent

import (
	"cmp"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// codexLinked is what a turn's home shares with the publisher's. A token is renewed through the link.
var codexLinked = []string{"auth.json", ".env", "AGENTS.md", "AGENTS.override.md", "hooks.json", "plugins", "rules", "skills"}

// sharesHome says that turns need the publisher's own CODEX_HOME:
// a keyring's entry is named after that folder, and on Windows few may make links.
func (c *codexSettings) sharesHome() bool {
	store := c.merged.text("cli_auth_credentials_store")
	inKeyring := store == "keyring" || store == "auto" && !codexExists(filepath.Join(c.home, "auth.json"))
	return inKeyring && c.usesOpenAILogin() || runtime.GOOS == "windows" && codexExists(c.home)
}

func (c *codexSettings) turnHome(s setup) string {
	if c.sharesHome() {
		return c.home
	}
	return filepath.Join(realPath(s.home), "codex")
}

func codexDatabases(s setup) string { return filepath.Join(realPath(s.home), "codex-databases") }

// prepareHome brings the callers' CODEX_HOME up to date with the publisher's.
func (c *codexSettings) prepareHome(t turn) (how invocation, err error) {
	home := c.turnHome(t.setup)
	// Codex sets up no apply_patch if its home is in the temporary folder.
	how.env = []string{"CODEX_HOME=" + home, "TMPDIR=" + t.scratch}
	how.writes = []string{t.home, t.scratch}
	// In relay's sandbox, an earlier turn can have left links here.
	root, err := os.OpenRoot(t.home)
	if err != nil {
		return how, err
	}
	defer root.Close()
	if err = root.MkdirAll(filepath.Base(codexDatabases(t.setup)), 0o700); err != nil || c.sharesHome() {
		return how, err
	}
	targets := map[string]string{}
	if t.checkout != nil {
		c.user.merge(c.project)
		if targets["rules"], err = c.gatherRules(root); err != nil {
			return how, err
		}
	}
	config, files := c.relocated(home)
	data, err := toml.Marshal(config)
	// Each entry is renamed into place, as other turns are running.
	fresh := "new-" + rand.Text()
	err = errors.Join(err, root.MkdirAll("codex/sessions", 0o700), root.WriteFile(fresh, data, 0o600), root.Rename(fresh, "codex/config.toml"))
	names := codexLinked
	if profile := codexProfileArgument(t.extraArgs); profile != "" {
		names = append([]string{profile + ".config.toml"}, names...)
	}
	for _, name := range names {
		link, target := filepath.Join("codex", name), cmp.Or(targets[name], filepath.Join(c.home, name))
		now, notLink := root.Readlink(link)
		if !codexExists(target) {
			if notLink == nil || name != "skills" && name != "plugins" { // Codex unpacks its own there
				err = errors.Join(err, root.RemoveAll(link))
			}
			continue
		}
		if name != "auth.json" && name != ".env" { // the publisher grants those
			files = append(files, target)
		}
		if notLink != nil {
			if info, missing := root.Lstat(link); missing == nil && info.IsDir() {
				err = errors.Join(err, root.RemoveAll(link))
			}
		}
		if now != target {
			err = errors.Join(err, root.Symlink(target, fresh), root.Rename(fresh, link))
		}
	}
	how.reads = files
	return how, err
}

// relocated returns the publisher's config.toml as it must read in another home, and the files that it names.
func (c *codexSettings) relocated(home string) (config codexTable, files []string) {
	config = codexTable{}
	config.merge(c.user)
	for _, key := range []string{"model_instructions_file", "experimental_compact_prompt_file", "model_catalog_json"} {
		if path := config.text(key); path != "" && path[0] != '~' {
			path = pathFrom(c.home, path)
			config[key], files = path, append(files, path)
		}
	}
	// A hook is trusted under the path of its file.
	trusted := config.table("hooks").table("state")
	for key, state := range maps.Clone(trusted) {
		file, hook, _ := strings.Cut(key, ":")
		if realPath(filepath.Dir(file)) == c.home {
			trusted[filepath.Join(home, filepath.Base(file))+":"+hook] = state
		}
	}
	return config, files
}
