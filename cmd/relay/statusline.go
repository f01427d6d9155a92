package main

import (
	"cmp"
	"fmt"
	"os"
	"sync"
	"time"
)

const clearLine = "\r\x1b[K"

// statusLine shows a person the time that has passed, or a transfer under way.
type statusLine struct {
	enabled bool

	mu       sync.Mutex
	activity string
	drawn    bool
	// held keeps it off a line that output has started.
	held bool
}

// start draws the line from now on, between other output.
func (s *statusLine) start() {
	if !s.enabled {
		return
	}
	began := time.Now()
	go func() {
		for range time.Tick(250 * time.Millisecond) {
			s.mu.Lock()
			if elapsed := time.Since(began).Truncate(time.Second); !s.held && (elapsed > 0 || s.activity != "") {
				fmt.Fprint(os.Stderr, clearLine, cmp.Or(s.activity, "waiting "+elapsed.String()))
				s.drawn = true
			}
			s.mu.Unlock()
		}
	}()
}

// transfer returns a function that shows how far a transfer has come.
func (s *statusLine) transfer(verb string) func(done, total int64) {
	return func(done, total int64) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.activity = ""; s.enabled && done < total {
			s.activity = fmt.Sprintf("%s %.1f of %.1f MB (%d%%)", verb, float64(done)/1e6, float64(total)/1e6, done*100/total)
		}
	}
}

// hold erases the line, and keeps it away until release.
func (s *statusLine) hold() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drawn {
		fmt.Fprint(os.Stderr, clearLine)
	}
	s.drawn, s.held = false, true
}

func (s *statusLine) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = false
}
