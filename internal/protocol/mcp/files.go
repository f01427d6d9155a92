package mcp

import (
	"bufio"
	"context"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"relay/caller/api"
	"relay/internal/wire"
)

const (
	// maxEmbeddedBytes, for all of a result's files, keeps them from filling a model's context.
	maxEmbeddedBytes = 32 << 10
	// maxImageBytes, for all of a result's images, is 5 MiB in base64. Models refuse more in one image.
	maxImageBytes = 5 << 20 * 3 / 4
	// maxAttached files come with a result.
	maxAttached = 20
	// maxResourceBytes bounds a file that is read as a resource, which is held in memory.
	maxResourceBytes = 16 << 20
	// sniffBytes is what http.DetectContentType looks at.
	sniffBytes = 512

	filesPath    = "/files/"
	fileTemplate = "{+relay}" + wire.RunsPath + "/{run_id}" + filesPath + "{+name}"
)

// imageTypes are those that models take.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

func mediaTypeOf(name string) string {
	if name == wire.PatchName {
		return "text/x-diff"
	}
	mediaType, _, _ := strings.Cut(mime.TypeByExtension(path.Ext(name)), ";")
	return mediaType
}

func (c Capability) fileURI(run api.Run, file api.File) string {
	return c.URL + wire.RunsPath + "/" + run.RunID + filesPath + (&url.URL{Path: file.Name}).EscapedPath()
}

// printedImage returns stdout if that is an image.
func (s *Server) printedImage(stdout []byte) mcp.Content {
	mediaType := http.DetectContentType(stdout)
	if len(stdout) > maxImageBytes || !slices.Contains(imageTypes, mediaType) {
		return nil
	} else if !s.onStdio() {
		stdout = s.config.Replies.Bytes(stdout)
	}
	return &mcp.ImageContent{MIMEType: mediaType, Data: stdout}
}

// filesOf gives images as images, small files themselves, and links to the rest.
func (s *Server) filesOf(ctx context.Context, at Capability, run api.Run) (attached []mcp.Content) {
	imageRoom, room := int64(maxImageBytes), int64(maxEmbeddedBytes)
	for _, file := range run.Files[:min(len(run.Files), maxAttached)] {
		uri, mediaType := at.fileURI(run, file), mediaTypeOf(file.Name)
		var content mcp.Content = &mcp.ResourceLink{URI: uri, Name: file.Name, MIMEType: mediaType, Size: &file.Size, Description: "Read it as a resource, or save it as hint says."}
		if file.Size >= 0 && (file.Size <= room || file.Size <= imageRoom && slices.Contains(imageTypes, mediaType)) {
			// A failure leaves the link.
			_ = at.Runs.ReadFile(ctx, run, file, func(r io.Reader) error {
				buffered := bufio.NewReader(r)
				start, _ := buffered.Peek(sniffBytes)
				if sniffed := http.DetectContentType(start); slices.Contains(imageTypes, sniffed) && file.Size <= imageRoom {
					data, err := s.hold(buffered, file.Size)
					if err == nil {
						content, imageRoom = &mcp.ImageContent{MIMEType: sniffed, Data: data}, imageRoom-file.Size
					}
					return err
				} else if file.Size > room {
					return errTooLarge(file)
				}
				resource, err := s.resourceOf(uri, file, buffered)
				if err == nil {
					content, room = &mcp.EmbeddedResource{Resource: resource}, room-file.Size
				}
				return err
			})
		}
		attached = append(attached, content)
	}
	return attached
}

// hold reads a file into the caller's share of memory.
func (s *Server) hold(content io.Reader, size int64) ([]byte, error) {
	if s.onStdio() {
		return io.ReadAll(content)
	}
	return s.config.Replies.File(content, size)
}

// resourceOf gives text as text, unless it is too large to hold uncounted.
func (s *Server) resourceOf(uri string, file api.File, content io.Reader) (resource *mcp.ResourceContents, err error) {
	resource = &mcp.ResourceContents{URI: uri, MIMEType: mediaTypeOf(file.Name)}
	if file.Size > maxEmbeddedBytes && !s.onStdio() {
		resource.Blob, err = s.hold(content, file.Size)
	} else if resource.Blob, err = io.ReadAll(content); len(resource.Blob) > 0 && utf8.Valid(resource.Blob) {
		resource.Text, resource.Blob = string(resource.Blob), nil
	}
	return resource, err
}

func errTooLarge(file api.File) error {
	return api.InvalidRequest.Errorf("%q has %d bytes, which is too many for a resource; save it with relay result --output-dir", file.Name, file.Size)
}

// readResource follows a link that filesOf gave. Only the run's ID and the file's name count, so it reaches no other host.
func (s *Server) readResource(ctx context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	uri := request.Params.URI
	_, rest, _ := strings.Cut(uri, wire.RunsPath+"/")
	id, escaped, _ := strings.Cut(rest, filesPath)
	name, _ := url.PathUnescape(escaped)
	found := &call{RunID: id}
	run, err := s.onRun(found, func(runs Runs) (api.Run, error) { return runs.Wait(ctx, id, time.Now(), nil) })
	if err != nil || run.Reply == nil {
		return nil, mcp.ResourceNotFoundError(uri)
	}
	i := slices.IndexFunc(run.Files, func(file api.File) bool { return file.Name == name })
	if i < 0 {
		return nil, mcp.ResourceNotFoundError(uri)
	} else if run.Files[i].Size > maxResourceBytes {
		return nil, errTooLarge(run.Files[i])
	}
	var resource *mcp.ResourceContents
	if err := found.at.Runs.ReadFile(ctx, run, run.Files[i], func(content io.Reader) (err error) {
		resource, err = s.resourceOf(uri, run.Files[i], content)
		return err
	}); err != nil {
		return nil, err
	}
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{resource}}, nil
}
