package caller

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"relay/caller/api"
	"relay/internal/wire"
)

// File is an output file of a run: Name, Size and SHA256. See [api.File].
type File = api.File

// attach makes post an upload, which is read from disk afresh for each attempt.
func attach(ctx context.Context, post *call, body []byte, request Request, card Card) error {
	total, err := checkFiles(request.Files, card)
	if err != nil {
		return err
	}
	boundary := rand.Text()
	post.header.Set("Content-Type", "multipart/form-data; boundary="+boundary)
	post.length, post.body = -1, func() io.ReadCloser {
		reader, writer := io.Pipe()
		go func() {
			defer context.AfterFunc(ctx, func() { writer.CloseWithError(ended(ctx)) })()
			parts := multipart.NewWriter(writer)
			_ = parts.SetBoundary(boundary)
			counter := &uploadCounter{total: total + int64(len(request.Changes)), report: request.OnUpload}
			writer.CloseWithError(writeParts(parts, body, request, counter))
		}()
		return reader
	}
	return nil
}

func checkFiles(paths []string, card Card) (total int64, err error) {
	if len(paths) == 0 {
		return 0, nil
	} else if !card.Has(api.FeatureFiles) {
		return 0, unsupported(card, "take files").WithHint("put the text in the prompt, or ask the publisher to run relay serve with --files")
	}
	if len(paths) > card.Limits.MaxFiles {
		return 0, wire.TooManyFiles(card.Limits.MaxFiles)
	}
	names := map[string]bool{}
	for _, path := range paths {
		name := filepath.Base(path)
		switch info, err := os.Stat(path); {
		case err != nil:
			return 0, unattachable(err)
		case !info.Mode().IsRegular():
			return 0, api.LocalError.Errorf("cannot attach %q: it is not a regular file", path).WithHint("name each file, or send an archive")
		case names[name] || !wire.ValidFileName(name):
			return 0, api.LocalError.Errorf("cannot attach %q: its name is used twice, or has a backslash or a control character", path).WithHint("rename it")
		default:
			names[name], total = true, total+info.Size()
		}
	}
	if total > card.Limits.MaxFileBytes {
		return 0, wire.FilesTooLarge(card.Limits.MaxFileBytes)
	}
	return total, nil
}

func unattachable(err error) error {
	return api.LocalError.Errorf("cannot attach a file: %v", err).WithCause(err).WithHint("check its path and permissions")
}

func writeParts(parts *multipart.Writer, body []byte, request Request, counter io.Writer) error {
	if err := parts.WriteField(wire.RequestPart, string(body)); err != nil {
		return err
	}
	if len(request.Changes) > 0 {
		part, err := parts.CreateFormField(wire.ChangesPart)
		if err != nil {
			return err
		}
		if _, err := io.MultiWriter(part, counter).Write(request.Changes); err != nil {
			return err
		}
	}
	for _, path := range request.Files {
		part, err := parts.CreateFormFile(wire.FilePart, filepath.Base(path))
		if err != nil {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return unattachable(err)
		}
		_, err = io.Copy(io.MultiWriter(part, counter), file)
		if err := errors.Join(err, file.Close()); err != nil {
			return unattachable(err)
		}
	}
	return parts.Close()
}

type uploadCounter struct {
	sent, total int64
	report      func(sent, total int64)
}

func (c *uploadCounter) Write(p []byte) (int, error) {
	if c.sent += int64(len(p)); c.report != nil {
		c.report(c.sent, c.total)
	}
	return len(p), nil
}

// Download writes an output file to w, resuming if the connection drops. If it
// returns an error, discard what was written.
func (c *Client) Download(ctx context.Context, runID string, file File, w io.Writer) error {
	hash := sha256.New()
	to := &downloadWriter{to: io.MultiWriter(w, hash)}
	for silence := (outage{}); ; {
		before := to.written
		err := c.downloadRest(ctx, runID, file, to)
		if to.written > before {
			silence = outage{}
		}
		if to.err != nil {
			return api.LocalError.Errorf("cannot save %q: %v", file.Name, to.err).WithCause(to.err)
		} else if err == nil || to.written == file.Size && file.Size > 0 {
			break
		} else if err := silence.endure(ctx, err); err != nil {
			return err
		}
	}
	if to.written != file.Size || hex.EncodeToString(hash.Sum(nil)) != file.SHA256 {
		return api.InvalidResponse.Errorf("%q does not match its listed size and SHA-256", file.Name)
	}
	return nil
}

// Skip tells the relay that an output file is not needed, by taking only its
// last byte. A relay keeps room for a run until all its files have been taken.
func (c *Client) Skip(ctx context.Context, runID string, file File) error {
	return c.downloadRest(ctx, runID, file, &downloadWriter{to: io.Discard, written: max(0, file.Size-1)})
}

func (c *Client) downloadRest(ctx context.Context, runID string, file File, to *downloadWriter) error {
	get := call{method: http.MethodGet, path: runPath(runID) + "/files/" + url.PathEscape(file.Name), keyed: true}
	if to.written > 0 {
		get.header = http.Header{"Range": {fmt.Sprintf("bytes=%d-", to.written)}}
	}
	response, err := c.send(ctx, get)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(to, io.LimitReader(response.Body, file.Size-to.written+1)); err != nil {
		return c.connectionFailure(ctx, get, err)
	}
	return nil
}

// downloadWriter tells a failing disk from a failing connection.
type downloadWriter struct {
	to      io.Writer
	written int64
	err     error
}

func (w *downloadWriter) Write(p []byte) (n int, err error) {
	n, w.err = w.to.Write(p)
	w.written += int64(n)
	return n, w.err
}
