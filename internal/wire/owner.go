package wire

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
)

// OwnerPrefix comes before the routes of the owner's listener.
const OwnerPrefix = "/owner/v1"

// Grant is what a named key may do. Zero values set no limit.
type Grant struct {
	Name         string    `json:"name,omitzero"`
	Capabilities []string  `json:"capabilities,omitempty"`
	ExpiresAt    time.Time `json:"expires_at,omitzero"`
	// Room and Role are set on a key that is for nothing but that role.
	Room string `json:"room,omitzero"`
	Role string `json:"role,omitzero"`
	// RateLimit is runs a minute, and MaxConcurrency unfinished runs, over all capabilities.
	RateLimit      int `json:"rate_limit,omitzero"`
	MaxConcurrency int `json:"max_concurrency,omitzero"`
	// Budgets are written as --budget takes them, as in runs=50/day.
	Budgets []string `json:"budgets,omitempty"`
}

// Allows reports whether the key is for a capability.
func (g Grant) Allows(capability string) bool {
	return g.Room == "" && (len(g.Capabilities) == 0 || slices.Contains(g.Capabilities, capability))
}

// Key describes a named key.
type Key struct {
	Grant
	CreatedAt time.Time `json:"created_at"`
	// Status is "active", "expired" or "revoked".
	Status string `json:"status"`
	// Link holds the key itself. It is shown only once.
	Link string `json:"link,omitzero"`
	// URLs come with Link: every address at which its key may work, the link's own first.
	URLs []string `json:"urls,omitempty"`
}

// KeyList is every named key.
type KeyList struct {
	Keys []Key `json:"keys"`
}

// OwnedRun is a run as the relay's owner sees it.
type OwnedRun struct {
	api.Run
	// Params are the values that it runs with. OutputSchema is set only with Input, until the run ends.
	Params       jsontext.Value `json:"params,omitzero"`
	OutputSchema jsontext.Value `json:"output_schema,omitzero"`

	Capability string `json:"capability"`
	Caller     string `json:"caller"`
	Address    string `json:"address"`
	// ChangesBase and Patch are the caller's own changes, until the run ends.
	ChangesBase string `json:"changes_base,omitzero"`
	Patch       string `json:"patch,omitzero"`
	// These are there when one run is asked for.
	Input     string     `json:"input,omitzero"`
	Attached  []api.File `json:"attached,omitempty"`
	FollowsUp bool       `json:"follows_up,omitzero"`
	// Stderr is the end of it, whether or not callers get it.
	Stderr string `json:"stderr,omitzero"`
	// Until the run ends, the attached files are in AttachedDir, and AttachedText has those that are short text.
	AttachedDir  string            `json:"attached_dir,omitzero"`
	AttachedText map[string]string `json:"attached_text,omitempty"`
}

// OwnedRunList is a page of runs, newest first.
type OwnedRunList struct {
	Runs []OwnedRun `json:"runs"`
	Next string     `json:"next_cursor,omitzero"`
}

// CallerUsage is what one caller has used in the last DefaultUsageSpan.
type CallerUsage struct {
	Caller  string  `json:"caller"`
	Runs    int     `json:"runs"`
	Failed  int     `json:"failed"`
	Seconds float64 `json:"seconds"`
	api.Usage
}

// Pause is a stop to new work. Its JSON is part of the state folder's format.
type Pause struct {
	Message string `json:"message,omitzero"`
	// Until is zero for a pause that lasts until it is resumed.
	Until time.Time `json:"until,omitzero"`
}

// PauseState is the reply to a pause or a resume.
type PauseState struct {
	Paused bool `json:"paused"`
	Pause
}

// Reloaded names the capabilities that a reload touched.
type Reloaded struct {
	Added   []string `json:"added"`
	Changed []string `json:"changed"`
	Removed []string `json:"removed"`
	// NeedsRestart has the keys of [relay] that differ from those at start.
	NeedsRestart []string `json:"needs_restart"`
}

// Status is what a relay tells its owner.
type Status struct {
	Name         string        `json:"name"`
	URL          string        `json:"url"`
	Pin          string        `json:"pin,omitzero"`
	StartedAt    time.Time     `json:"started_at"`
	SharedKey    bool          `json:"shared_key"`
	Capabilities []api.Choice  `json:"capabilities"`
	Runs         []OwnedRun    `json:"runs"`
	Usage        []CallerUsage `json:"usage"`
	// Paused is set while the relay takes no new work.
	Paused *Pause `json:"paused,omitzero"`
	// Tunnel is set under --via.
	Tunnel *Tunnel `json:"tunnel,omitzero"`
	// Rooms says that the relay hosts rooms.
	Rooms bool `json:"rooms,omitzero"`
	// Download is the system and processor of the binary at /download, as in linux-amd64.
	Download string `json:"download,omitzero"`
	// Page is the link to the owner's page. relay status adds it.
	Page string `json:"page,omitzero"`
	// Log is the file that a service from relay up logs to. relay status adds it.
	Log string `json:"log,omitzero"`
}
