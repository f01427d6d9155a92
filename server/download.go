package server

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"relay/caller/api"
)

// maxDownloads is how many copies of the binary a caller who is alone may fetch at once.
const maxDownloads = 4

// runningBinary stays open, so that it outlasts an upgrade or the removal of its file.
var runningBinary = sync.OnceValues(func() (*io.SectionReader, error) {
	file, err := openExecutable()
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(file, 0, info.Size()), nil
})

func openExecutable() (*os.File, error) {
	if runtime.GOOS == "linux" {
		return os.Open("/proc/self/exe")
	}
	path, err := os.Executable()
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, err
	}
	// Unlike os.Open, this lets Windows rename the file meanwhile.
	return os.OpenInRoot(filepath.Split(path))
}

// binarySystem is what /download is built for, as in linux-amd64, or empty if there is nothing there.
func (s *Server) binarySystem() string {
	if !s.config.OfferBinary {
		return ""
	} else if _, err := runningBinary(); err != nil {
		return ""
	}
	return runtime.GOOS + "-" + runtime.GOARCH
}

// binaryHandler opens the binary now, while its path still leads to it.
func (s *Server) binaryHandler() handler {
	system := s.binarySystem()
	name := "relay-" + system
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return func(w http.ResponseWriter, r *http.Request, v visit) error {
		if system == "" {
			return api.NotFound.Errorf("this relay does not offer its binary").WithHint("ask the publisher for a package of relay")
		}
		release, err := v.traffic.places.take(v.caller, placeKind{what: "downloads of relay"}, maxDownloads)
		if err != nil {
			return err
		}
		defer release()
		header := w.Header()
		header.Set("Content-Type", "application/octet-stream")
		header.Set("Content-Disposition", `attachment; filename="`+name+`"`)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		// A download resumed after an upgrade would join halves of two binaries.
		r.Header.Del("Range")
		binary, _ := runningBinary()
		content := &pacedFile{SectionReader: io.NewSectionReader(binary, 0, binary.Size()), w: w, ctx: r.Context()}
		http.ServeContent(v.reply.ResponseWriter, r, name, time.Time{}, content)
		return nil
	}
}
