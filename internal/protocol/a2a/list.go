package a2a

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"relay/caller/api"
	"relay/internal/engine"
)

const (
	usualPageSize = 50
	maxPageSize   = 100
)

// ListTasks gives the caller's tasks, last changed first.
func (h *Handler) ListTasks(_ context.Context, request *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	if err := h.checkVersion(); err != nil {
		return nil, err
	}
	page := &a2a.ListTasksResponse{Tasks: []*a2a.Task{}, PageSize: cmp.Or(request.PageSize, usualPageSize)}
	if page.PageSize < 0 || page.PageSize > maxPageSize || request.PageToken != "" && !strings.Contains(request.PageToken, "-run_") {
		return nil, h.refuse(nil, api.InvalidRequest.Errorf("the page is not valid").WithHint("use a pageSize of 1 to %d, and the last nextPageToken", maxPageSize))
	}
	byPlace := map[string]*engine.Run{}
	for _, r := range h.Session.List() {
		task := h.taskOf(r, r.Summary())
		if cmp.Or(request.ContextID, task.ContextID) == task.ContextID && cmp.Or(request.Status, task.Status.State) == task.Status.State &&
			(request.StatusTimestampAfter == nil || !task.Status.Timestamp.Before(*request.StatusTimestampAfter)) {
			byPlace[fmt.Sprintf("%019d-%s", math.MaxInt64-task.Status.Timestamp.UnixNano(), task.ID)] = r
		}
	}
	page.TotalSize = len(byPlace)
	for _, place := range slices.Sorted(maps.Keys(byPlace)) {
		switch r := byPlace[place]; {
		case place < request.PageToken:
		case len(page.Tasks) == page.PageSize:
			page.NextPageToken = place
			return page, nil
		case request.IncludeArtifacts:
			state, err := r.View()
			if err != nil {
				return nil, h.refuse(nil, err)
			}
			task := h.taskOf(r, state)
			task.Artifacts = h.artifacts(r, state.Reply, 0)
			page.Tasks = append(page.Tasks, task)
		default:
			page.Tasks = append(page.Tasks, h.taskOf(r, r.Summary()))
		}
	}
	return page, nil
}
