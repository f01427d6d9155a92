package mcp

import (
	"context"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"relay/caller/api"
	"relay/internal/wire"
)

const (
	// maxEmbeddedPatch keeps a patch from filling a model's context.
	maxEmbeddedPatch = 32 << 10
	patchType        = "text/x-diff"
)

// patchResource is the run's patch itself if it is small, and otherwise a link to it.
func (c Capability) patchResource(ctx context.Context, run api.Run, file api.File) mcp.Content {
	uri := c.URL + wire.RunsPath + "/" + run.RunID + "/files/" + wire.PatchName
	if file.Size <= maxEmbeddedPatch {
		if patch, err := c.Runs.Patch(ctx, run); err == nil && utf8.Valid(patch) {
			return &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: uri, MIMEType: patchType, Text: string(patch)}}
		} else if err == nil {
			return &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: uri, MIMEType: patchType, Blob: patch}}
		}
	}
	return &mcp.ResourceLink{URI: uri, Name: wire.PatchName, MIMEType: patchType, Size: &file.Size, Description: "Fetch it with the same key, or with the command in hint."}
}
