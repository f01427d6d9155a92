package service

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"relay/internal/text"
)

const maxLogBytes = 10 << 20

// LogPath is where the relay's service logs.
func (r Relay) LogPath() string { return filepath.Join(r.Home, "relay.log") }

// OpenLog opens the log for the rest of the process's life, and keeps it from growing without end.
func (r Relay) OpenLog() (*os.File, error) {
	log, err := os.OpenFile(r.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	r.rotateLog()
	go func() {
		for range time.Tick(time.Minute) {
			r.rotateLog()
		}
	}()
	return log, nil
}

// rotateLog copies and truncates, since stderr and crash reports hold the file open.
func (r Relay) rotateLog() {
	if size := r.logSize(); size > maxLogBytes {
		_ = os.WriteFile(r.LogPath()+".1", r.logFrom(size-min(size, 2*maxLogBytes)), 0o600)
		_ = os.Truncate(r.LogPath(), 0)
	}
}

func (r Relay) logSize() int64 {
	info, err := os.Stat(r.LogPath())
	if err != nil {
		return 0
	}
	return info.Size()
}

func (r Relay) logFrom(offset int64) []byte {
	log, err := os.Open(r.LogPath())
	if err != nil {
		return nil
	}
	defer log.Close()
	content, _ := io.ReadAll(io.NewSectionReader(log, offset, 2*maxLogBytes))
	return content
}

// lastWords returns the end of what was logged after offset.
func (r Relay) lastWords(offset int64) string {
	if offset > r.logSize() {
		offset = 0 // it was rotated
	}
	return strings.TrimSpace(string(text.Tail(r.logFrom(offset), 2000)))
}
