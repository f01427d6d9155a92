package server

import (
	"net/http"
	"strings"
	"unicode/utf8"

	"relay/caller/api"
	"relay/internal/text"
	"relay/internal/wire"
)

const maxPauseMessage = 500

func (s *Server) startPause(r *http.Request) (wire.PauseState, error) {
	var pause wire.Pause
	if err := readObject(r, maxOwnerBody, &pause); err != nil {
		return wire.PauseState{}, err
	}
	if pause.Message = strings.Join(strings.Fields(text.Printable(pause.Message)), " "); utf8.RuneCountInString(pause.Message) > maxPauseMessage {
		return wire.PauseState{}, api.InvalidRequest.Errorf("the message is longer than %d characters", maxPauseMessage).WithHint("shorten it")
	}
	err := s.pause.Set(pause)
	if err == nil {
		s.audit.Owner("pause", "")
	}
	return wire.PauseState{Paused: s.pause.Current() != nil, Pause: pause}, err
}

func (s *Server) endPause(*http.Request) (wire.PauseState, error) {
	err := s.pause.End()
	if err == nil {
		s.audit.Owner("resume", "")
	}
	return wire.PauseState{}, err
}

func (s *Server) resumeEngines() {
	for _, c := range s.registry.All() {
		c.Engine.Resume()
	}
}
