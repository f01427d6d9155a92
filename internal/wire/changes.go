package wire

import (
	"strings"

	"relay/caller/api"
)

const (
	// PatchName is the output file with what a conversation has changed.
	PatchName = "changes.patch"
	// ChangesPart is the part of an upload with the caller's own changes.
	ChangesPart = "changes"
	// BasePath takes a BaseQuery, and gives a Base.
	BasePath = "/v1/base"
	// MaxBaseCommits bounds a BaseQuery.
	MaxBaseCommits = 2000
)

// BaseQuery lists a caller's commits, newest first.
type BaseQuery struct {
	Commits []string `json:"commits"`
}

// Base is the first commit of a BaseQuery that the published ref has.
type Base struct {
	Base string `json:"base"`
	Ref  string `json:"ref"`
}

// IsCommitID reports whether id is a whole SHA-1 or SHA-256, and so safe to hand to git.
func IsCommitID(id string) bool {
	return (len(id) == 40 || len(id) == 64) && strings.Trim(id, "0123456789abcdef") == ""
}

// TakesNoChanges is the refusal of a caller's changes by a relay without --worktree.
func TakesNoChanges() *api.Error {
	return api.InvalidRequest.Errorf("this relay gives runs no checkout to put your changes in").WithHint("send the diff as text, or ask the publisher to pass --worktree")
}

// PatchOf finds the patch among the files of a reply, which may be nil.
func PatchOf(reply *api.Reply) (api.File, bool) {
	if reply != nil && reply.Changes != nil {
		for _, file := range reply.Files {
			if file.Name == PatchName {
				return file, true
			}
		}
	}
	return api.File{}, false
}
