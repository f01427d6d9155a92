package caller

import (
	"context"
	"net/http"
	"slices"

	"relay/caller/api"
	"relay/internal/wire"
)

// FindBase returns the first of commits, given newest first, that is in the
// published ref's history, or api.BaseUnknown. It looks at no more than 2,000.
func (c *Client) FindBase(ctx context.Context, commits []string) (string, error) {
	card, err := c.Card(ctx)
	if err != nil {
		return "", err
	}
	if !card.Has(api.FeatureWorktree) {
		return "", takesNoChanges(card)
	}
	query := call{method: http.MethodPost, path: wire.BasePath, keyed: true, maxReply: maxCardBytes}
	query.setJSON(wire.Marshal(wire.BaseQuery{Commits: commits[:min(len(commits), wire.MaxBaseCommits)]}))
	var found wire.Base
	if err := c.insist(ctx, query, &found); err != nil {
		return "", err
	}
	if !slices.Contains(commits, found.Base) {
		return "", api.InvalidResponse.Errorf("the relay names a base that is not one of your commits")
	}
	return found.Base, nil
}

func takesNoChanges(card Card) error {
	return unsupported(card, "take a caller's changes").WithHint("put the diff in the prompt, or ask the publisher to run relay serve with --worktree")
}

func checkChanges(request Request, card Card) error {
	switch limit := card.Limits.MaxFileBytes; {
	case request.ChangesBase == "" && len(request.Changes) == 0:
		return nil
	case !card.Has(api.FeatureWorktree):
		return takesNoChanges(card)
	case request.ChangesBase == "":
		return api.InvalidRequest.Errorf("the request has Changes and no ChangesBase").WithHint("name the commit that they were made against")
	case limit > 0 && int64(len(request.Changes)) > limit:
		return api.RequestTooLarge.Errorf("your changes are %d bytes, and this relay takes %d", len(request.Changes), limit).
			WithHint("put large files in .gitignore, or ask the publisher to raise --max-file-bytes")
	}
	return nil
}
