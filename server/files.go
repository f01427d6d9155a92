package server

import (
	"bufio"
	"context"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"path"
	"sync/atomic"
	"time"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/files"
	"relay/internal/wire"
)

// partOverhead allows for the boundary and headers of one part.
const partOverhead = 4 << 10

// readRequest reads a JSON body, or an upload.
func (e *endpoint) readRequest(r *http.Request, into *engine.Request) (err error) {
	var body io.Reader = r.Body
	if kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind == "multipart/form-data" {
		// JSON is JSON whatever its Content-Type says.
		peeking := bufio.NewReader(body)
		if start, _ := peeking.Peek(1); string(start) == "-" || string(start) == "\r" {
			return e.readUpload(peeking, r.ContentLength, parameters["boundary"], into)
		}
		body = peeking
	}
	into.Request, err = e.readJSON(body, r.ContentLength)
	return err
}

func (e *endpoint) readJSON(body io.Reader, length int64) (wire.Request, error) {
	data, err := readBody(body, length, e.MaxRequestBytes)
	if err != nil {
		return wire.Request{}, err
	}
	return wire.DecodeRequest(data)
}

func (e *endpoint) readUpload(body io.Reader, length int64, boundary string, into *engine.Request) error {
	if length > int64(e.MaxRequestBytes+e.MaxFileBytes+(files.MaxFiles+1)*partOverhead) && e.Files {
		return wire.FilesTooLarge(e.area.MaxBytes)
	}
	release, err := occupy(e.uploads, "uploads")
	if err != nil {
		return err
	}
	defer release()
	limited := io.LimitReader(body, int64(e.MaxRequestBytes+e.MaxFileBytes+(files.MaxFiles+2)*partOverhead))
	parts := multipart.NewReader(limited, boundary)
	for first := true; ; first = false {
		part, err := parts.NextPart()
		if err == io.EOF && !first { //nolint:errorlint // a wrapped EOF is a body that was cut short
			_, _ = io.Copy(io.Discard, limited) // a disconnect is noticed only past the end
			return nil
		}
		switch {
		case err != nil:
			return unreadableBody(err)
		case first && part.FormName() == wire.RequestPart:
			into.Request, err = e.readJSON(part, -1)
		case !first && part.FormName() == wire.FilePart:
			err = e.receive(part, into)
		default:
			err = api.InvalidRequest.Errorf("an upload has one part named request, then parts named file").
				WithHint(`with curl: -F 'request={"input":"hello"}' -F file=@PATH`)
		}
		if err != nil {
			return err
		}
	}
}

func (e *endpoint) receive(part *multipart.Part, into *engine.Request) (err error) {
	if !e.Files {
		return wire.TakesNoFiles()
	}
	if into.Folder == nil {
		if into.Folder, err = e.area.New(); err != nil {
			return err
		}
	}
	// Not part.FileName, which would turn a path into another name unasked.
	_, parameters, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
	err = into.Folder.Receive(parameters["filename"], part)
	if _, coded := errors.AsType[*api.Error](err); err != nil && !coded {
		return unreadableBody(err)
	}
	return err
}

func download(w http.ResponseWriter, r *http.Request, _ visit, found *engine.Run) error {
	return found.DeliverFile(r.PathValue("name"), func(file *os.File, listed api.File) bool {
		header := w.Header()
		header.Set("Content-Type", "application/octet-stream")
		header.Set("Content-Disposition", "attachment")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		header.Set("ETag", `"`+listed.SHA256+`"`)
		content := &pacedFile{SectionReader: io.NewSectionReader(file, 0, listed.Size), w: w, ctx: r.Context()}
		http.ServeContent(w, r, path.Base(listed.Name), time.Time{}, content)
		return (content.reachedEnd.Load() || listed.Size == 0) && flush(w)
	})
}

// pacedFile extends the write deadline for as long as a download moves.
type pacedFile struct {
	*io.SectionReader
	ctx        context.Context
	w          http.ResponseWriter
	reachedEnd atomic.Bool
}

func (f *pacedFile) Read(p []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err // the key may have been revoked
	}
	allowWrite(f.w, len(p))
	n, err := f.SectionReader.Read(p)
	offset, _ := f.Seek(0, io.SeekCurrent)
	f.reachedEnd.Store(offset == f.Size())
	return n, err
}
