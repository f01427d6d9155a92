package engine

import (
	"sync"
	"sync/atomic"
	"time"

	"relay/caller/api"
	"relay/internal/store"
	"relay/internal/wire"
)

const pauseBucket, pauseKey = "relay", "pause"

// Pause stops all of a relay's engines from starting work. On nil, nothing is ever paused.
type Pause struct {
	db    *store.DB
	onEnd func()
	// latest has an Until in the past once it is over.
	latest atomic.Pointer[wire.Pause]

	changing sync.Mutex
	timer    *time.Timer
}

// OpenPause loads the pause of a state folder. onEnd must call each engine's Resume.
func OpenPause(db *store.DB, onEnd func()) (*Pause, error) {
	p := &Pause{db: db, onEnd: onEnd}
	return p, db.Each(pauseBucket, func(key string, value []byte) error {
		var saved wire.Pause
		if key != pauseKey {
			return nil
		} else if err := wire.Unmarshal(value, &saved); err != nil {
			return err
		}
		p.publish(saved)
		return nil
	})
}

// Set starts a pause, in place of any earlier one.
func (p *Pause) Set(pause wire.Pause) error { return p.save(pause, wire.Marshal(pause)) }

// End lets work start again.
func (p *Pause) End() error { return p.save(wire.Pause{Until: time.Now().Round(0)}, nil) }

func (p *Pause) save(pause wire.Pause, value []byte) error {
	p.changing.Lock()
	defer p.changing.Unlock()
	if err := p.db.Apply(store.Change{Bucket: pauseBucket, Key: pauseKey, Value: value}); err != nil {
		return wire.Storage(err)
	}
	p.publish(pause)
	return nil
}

func (p *Pause) publish(pause wire.Pause) {
	if p.latest.Store(&pause); p.timer != nil {
		p.timer.Stop()
	}
	if !pause.Until.IsZero() {
		p.timer = time.AfterFunc(time.Until(pause.Until), p.onEnd)
	}
}

// Current returns nil unless the relay is paused.
func (p *Pause) Current() *wire.Pause { return p.since(time.Now()) }

// since returns the latest pause, unless it was over by t.
func (p *Pause) since(t time.Time) *wire.Pause {
	if p == nil {
		return nil
	} else if pause := p.latest.Load(); pause != nil && (pause.Until.IsZero() || pause.Until.After(t)) {
		return pause
	}
	return nil
}

func (p *Pause) refusal() error {
	pause := p.Current()
	if pause == nil {
		return nil
	}
	refusal := api.Paused.Errorf("the publisher has paused this relay")
	if !pause.Until.IsZero() {
		refusal.After(time.Until(pause.Until)).Message += " until " + pause.Until.UTC().Format(time.RFC3339)
	}
	if pause.Message != "" {
		refusal.Message += ": " + pause.Message
	}
	return refusal
}

// Resume starts the runs that a pause held.
func (e *Engine) Resume() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.queue.dispatch()
}
