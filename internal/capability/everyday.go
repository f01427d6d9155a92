package capability

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"relay/internal/text"
)

// The limits of a relay that stays on. They allow ten people some 140 runs and
// 16 new conversations a day each, before anything goes ahead of its time.
const (
	everydayRunTTL          = 7 * 24 * time.Hour
	everydayConversationTTL = 30 * 24 * time.Hour
	everydayKeptRuns        = 10_000
	everydayKeptBytes       = 256 << 20
	everydayConversations   = 5000
	everydayQueue           = 64
)

// ForEveryday fills in what relay up chooses for the publisher. given reports
// whether an option was set, by its TOML key, for those whose zero is a choice.
func (s Spec) ForEveryday(publisher string, given func(key string) bool) Spec {
	dir, _ := filepath.Abs(s.Dir)
	if program := s.Argv(); len(program) > 0 {
		s.Description = cmp.Or(s.Description, text.Printable(publisher+"'s "+filepath.Base(program[0])+", in "+strings.ToValidUTF8(filepath.Base(dir), "?")))
	}
	if !given("max_queue") {
		s.MaxQueue = everydayQueue
	}
	if !given("worktree") {
		s.Worktree = s.Agent != "" && inRepository(dir)
	}
	usual := s.WithDefaults()
	s.RunTTL = cmp.Or(s.RunTTL, everydayRunTTL)
	s.ConversationTTL = cmp.Or(s.ConversationTTL, everydayConversationTTL)
	s.MaxKeptRuns = cmp.Or(s.MaxKeptRuns, max(everydayKeptRuns, usual.MaxKeptRuns))
	s.MaxKeptBytes = cmp.Or(s.MaxKeptBytes, max(everydayKeptBytes, usual.MaxKeptBytes))
	s.MaxConversations = cmp.Or(s.MaxConversations, everydayConversations)
	return s
}

// inRepository does not ask git: if git fails, that must not publish the folder itself.
func inRepository(dir string) bool {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return true
		} else if dir == filepath.Dir(dir) {
			return false
		}
	}
}

// Tables returns what a config file says of each capability, by name and key.
func Tables(path string) (map[string]map[string]any, error) {
	saved, err := text.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct{ Capabilities map[string]map[string]any }
	err = toml.Unmarshal([]byte(saved), &file)
	return file.Capabilities, err
}
