package main

import (
	"net/http"
	"strings"
	"time"

	"relay/internal/wire"
)

type pauseCommand struct {
	For     timeLimit `placeholder:"TIME" help:"Resume by itself after this long, as in 1h (default: at relay resume)."`
	Message string    `placeholder:"TEXT" help:"What callers are told."`
	ownerFlags
}

func (c *pauseCommand) run(out *output) error {
	pause := wire.Pause{Message: c.Message}
	if c.For > 0 {
		pause.Until = time.Now().Add(time.Duration(c.For)).UTC().Truncate(time.Millisecond)
	}
	var state wire.PauseState
	if err := c.manage(http.MethodPost, "/pause", pause, &state); err != nil {
		return err
	}
	return out.show(state, [][]string{{"Paused " + describePause(state.Pause)}})
}

func describePause(pause wire.Pause) string {
	until := "until relay resume"
	if !pause.Until.IsZero() {
		until = "until " + pause.Until.Local().Format(time.DateTime)
	}
	return strings.TrimSuffix(until+": "+pause.Message, ": ")
}

type resumeCommand struct {
	ownerFlags
}

func (c *resumeCommand) run(out *output) error {
	var state wire.PauseState
	if err := c.manage(http.MethodPost, "/resume", nil, &state); err != nil {
		return err
	}
	return out.show(state, [][]string{{"The relay takes new work"}})
}
