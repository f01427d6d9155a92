package server

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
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

const maxPartHeaderBytes = 4 * partOverhead

// readRequest reads a JSON body, or an upload.
func (v visit) readRequest(r *http.Request, into *engine.Request) (err error) {
	v.traffic.bodies.fit(v.MaxRequestBytes)
	held := v.traffic.bodies.leaseTo(v.caller)
	defer held.release()
	var body io.Reader = r.Body
	if kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind == "multipart/form-data" {
		// JSON is JSON whatever its Content-Type says.
		peeking := bufio.NewReader(body)
		if start, _ := peeking.Peek(1); string(start) == "-" || string(start) == "\r" {
			return v.readUpload(r, peeking, parameters["boundary"], held, into)
		}
		body = peeking
	}
	into.Request, err = v.readJSON(r.Context(), body, r.ContentLength, held)
	return err
}

func (v visit) readJSON(ctx context.Context, body io.Reader, length int64, held *lease) (wire.Request, error) {
	data, err := readBody(ctx, body, length, v.MaxRequestBytes, held)
	if err == nil {
		_, err = wire.Measure(data)
	}
	if err != nil {
		return wire.Request{}, err
	}
	return wire.DecodeRequestFor(data, len(v.Params) > 0)
}

func (v visit) readUpload(r *http.Request, body io.Reader, boundary string, held *lease, into *engine.Request) error {
	if r.ContentLength > int64(v.MaxRequestBytes+v.MaxFileBytes+(files.MaxFiles+1)*partOverhead) && (v.Files || v.Worktree) {
		return wire.FilesTooLarge(v.Area.MaxBytes)
	}
	release, err := v.traffic.places.take(v.caller, placeKind{"uploads", v.Name}, v.MaxConcurrency+v.MaxQueue+uploadHeadroom)
	if err != nil {
		return err
	}
	defer release()
	limited := io.LimitReader(body, int64(v.MaxRequestBytes+v.MaxFileBytes+(files.MaxFiles+2)*partOverhead))
	headers := &io.LimitedReader{R: limited}
	parts := multipart.NewReader(headers, boundary)
	for first := true; ; first = false {
		headers.N = maxPartHeaderBytes // the library would take 10 MB
		part, err := parts.NextPart()
		headers.N = math.MaxInt64
		if err == io.EOF && !first { //nolint:errorlint // a wrapped EOF is a body that was cut short
			_, _ = io.Copy(io.Discard, limited) // a disconnect is noticed only past the end
			return nil
		}
		switch {
		case err != nil:
			return unreadableBody(err)
		case first && part.FormName() == wire.RequestPart:
			into.Request, err = v.readJSON(r.Context(), part, -1, held)
		case !first && (part.FormName() == wire.FilePart || part.FormName() == wire.ChangesPart):
			err = v.receive(part, into)
		default:
			err = api.InvalidRequest.Errorf("an upload has one part named request, then parts named file").
				WithHint(`with curl: -F 'request={"input":"hello"}' -F file=@PATH`)
		}
		if err != nil {
			return err
		}
	}
}

func (v visit) receive(part *multipart.Part, into *engine.Request) (err error) {
	isChanges := part.FormName() == wire.ChangesPart
	if isChanges && !v.Worktree {
		return wire.TakesNoChanges()
	} else if !isChanges && !v.Files {
		return wire.TakesNoFiles()
	}
	if into.Folder == nil {
		if into.Folder, err = v.Area.New(); err != nil {
			return err
		}
	}
	// Not part.FileName, which would turn a path into another name unasked.
	_, parameters, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
	if isChanges {
		err = into.Folder.ReceiveChanges(part)
	} else {
		err = into.Folder.Receive(parameters["filename"], part)
	}
	if _, coded := errors.AsType[*api.Error](err); err != nil && !coded {
		return unreadableBody(err)
	}
	return err
}

func download(_ http.ResponseWriter, r *http.Request, v visit, found *engine.Run) error {
	return found.DeliverFile(r.PathValue("name"), func(file *os.File, listed api.File) bool { return sendFile(v.reply.ResponseWriter, r, file, listed) })
}

// sendFile reports whether the end of the file went out.
func sendFile(w http.ResponseWriter, r *http.Request, file *os.File, listed api.File) bool {
	header := w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", "attachment")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	header.Set("ETag", `"`+listed.SHA256+`"`)
	content := &pacedFile{SectionReader: io.NewSectionReader(file, 0, listed.Size), w: w, ctx: r.Context()}
	http.ServeContent(w, r, path.Base(listed.Name), time.Time{}, content)
	return (content.reachedEnd.Load() || listed.Size == 0) && flush(w)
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
