package agent

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
	"github.com/go-json-experiment/json/jsontext"
)

const maxOpenTools, maxToolPaths, maxPathBytes = 1000, 100, 4096

// acpTool is all that the agent has said of one tool call. A request for permission need not repeat it.
type acpTool struct {
	kind  acp.ToolKind
	paths []string
	// unclear says that it may touch other paths.
	unclear bool
}

type acpPermissionRequest struct {
	ToolCall jsontext.Value `json:"toolCall"`
	Options  []struct {
		ID   acp.PermissionOptionId   `json:"optionId"`
		Kind acp.PermissionOptionKind `json:"kind"`
	} `json:"options"`
}

// noteTool adds an update to what is known of its call, and returns that.
func (r *acpReader) noteTool(update []byte) acpTool {
	type located struct {
		Path string `json:"path"`
	}
	call, ok := decode[struct {
		ID        string             `json:"toolCallId"`
		Kind      acp.ToolKind       `json:"kind"`
		Status    acp.ToolCallStatus `json:"status"`
		Locations []located          `json:"locations"`
		Content   []located          `json:"content"`
		RawInput  any                `json:"rawInput"`
	}](update)
	tool := r.tools[call.ID]
	tool.kind, tool.unclear = cmp.Or(call.Kind, tool.kind), tool.unclear || !ok
	places := append(call.Locations, call.Content...)
	input, _ := call.RawInput.(map[string]any)
	for name, value := range input {
		if path, is := value.(string); is && strings.HasSuffix(strings.ToLower(name), "path") {
			places = append(places, located{path})
		}
	}
	for _, place := range places {
		if len(tool.paths) == maxToolPaths || len(place.Path) > maxPathBytes {
			tool.unclear = true
		} else if place.Path != "" && !slices.Contains(tool.paths, place.Path) {
			tool.paths = append(tool.paths, place.Path)
		}
	}
	delete(r.tools, call.ID)
	if call.Status != acp.ToolCallStatusCompleted && call.Status != acp.ToolCallStatusFailed && len(r.tools) < maxOpenTools {
		r.tools[call.ID] = tool
	}
	return tool
}

// choose never picks an option that the agent would remember.
func (request acpPermissionRequest) choose(allow bool) (outcome acp.RequestPermissionOutcome, granted bool) {
	outcome = acp.NewRequestPermissionOutcomeCancelled()
	for _, option := range request.Options {
		if allow && option.Kind == acp.PermissionOptionKindAllowOnce {
			return acp.NewRequestPermissionOutcomeSelected(option.ID), true
		} else if option.Kind == acp.PermissionOptionKindRejectOnce && outcome.Selected == nil {
			outcome = acp.NewRequestPermissionOutcomeSelected(option.ID)
		}
	}
	return outcome, false
}

// editsOnly reports whether the call is an edit of files in these folders. The first is the workspace.
func (t acpTool) editsOnly(folders []string) bool {
	if t.kind != acp.ToolKindEdit || t.unclear || len(t.paths) == 0 || len(folders) == 0 {
		return false
	}
	return !slices.ContainsFunc(t.paths, func(path string) bool {
		target, known := editTarget(folders[0], path)
		return !known || !slices.ContainsFunc(folders, func(folder string) bool { return mayEdit(realPath(folder), target) })
	})
}

// editTarget returns where a write to path would land, whether or not the file exists.
func editTarget(dir, path string) (target string, known bool) {
	// Programs disagree on where these lead.
	if strings.HasPrefix(path, "~") || strings.TrimSpace(path) != path || slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") ||
		!filepath.IsAbs(path) && (!filepath.IsLocal(path) || strings.Contains(path, ":")) {
		return "", false
	}
	existing, rest := filepath.Clean(pathFrom(dir, path)), ""
	// Links there lead elsewhere for the agent than for relay.
	if within("/proc", existing) || within("/dev/fd", existing) {
		return "", false
	}
	for existing != filepath.Dir(existing) {
		if _, err := os.Lstat(existing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		existing, rest = filepath.Dir(existing), filepath.Join(filepath.Base(existing), rest)
	}
	resolved, err := filepath.EvalSymlinks(existing)
	return filepath.Join(resolved, rest), err == nil
}

// mayEdit keeps an edit from git's and the agents' settings, which can name programs to run.
func mayEdit(folder, target string) bool {
	if !within(folder, target) {
		return false
	}
	inside, _ := filepath.Rel(folder, target)
	names := strings.Split(strings.ToLower(filepath.ToSlash(inside)), "/")
	return !slices.ContainsFunc(append([]string{".git"}, acpSettingsPaths...), func(settings string) bool {
		return slices.Contains(names, settings) || within(realPath(filepath.Join(folder, settings)), target)
	})
}
