package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/text"
)

const (
	clearLine      = "\r\x1b[K"
	maxLatestBytes = 4096
	usualColumns   = 80
	// From here on, a character may take two columns.
	firstWideCharacter = 0x1100
)

// statusLine shows a person the time that has passed and the run's latest words, or a transfer under way.
type statusLine struct {
	enabled bool

	mu       sync.Mutex
	activity string
	// latest is a line of progress or, while drafting, the end of the draft.
	latest   string
	drafting bool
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
			if elapsed := time.Since(began).Truncate(time.Second); !s.held && (elapsed > 0 || s.activity != "" || s.latest != "") {
				fmt.Fprint(os.Stderr, clearLine, cmp.Or(s.activity, s.describe(elapsed)))
				s.drawn = true
			}
			s.mu.Unlock()
		}
	}()
}

// follow takes the latest line from an event.
func (s *statusLine) follow(event caller.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if event.Type != api.EventProgress && event.Type != api.EventDraft {
		return
	}
	if !s.drafting || event.Type == api.EventProgress {
		s.latest = ""
	}
	s.latest, s.drafting = text.Tail(s.latest+event.Text, maxLatestBytes), event.Type == api.EventDraft
}

// describe fits the terminal, as a line that wraps cannot be erased.
func (s *statusLine) describe(elapsed time.Duration) string {
	latest := strings.TrimSpace(text.Printable(s.latest))
	latest = strings.Join(strings.Fields(latest[strings.LastIndexByte(latest, '\n')+1:]), " ")
	line := strings.TrimSpace("waiting " + elapsed.String() + "  " + latest)
	columns, _, _ := term.GetSize(int(os.Stderr.Fd()))
	room := cmp.Or(columns, usualColumns) - 1
	for i, r := range line {
		if room--; r >= firstWideCharacter {
			room--
		}
		if room < 0 {
			return line[:i]
		}
	}
	return line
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
