package main

import (
	"io"
	"sync"
	"time"
)

const (
	maxLogBacklog = 4 << 20
	// logPause gathers the lines of a busy relay, as waking a writer for each slows its replies.
	logPause     = 10 * time.Millisecond
	logFlushTime = time.Second
)

// logQueue keeps a paused reader of the log, such as less, from holding up
// replies and shutdown. Past its backlog it drops whole lines.
type logQueue struct {
	mu      sync.Mutex
	backlog []byte
	dropped int
	wake    chan struct{}
	closing chan struct{}
	closed  chan struct{}
}

func newLogQueue() *logQueue {
	return &logQueue{wake: make(chan struct{}, 1), closing: make(chan struct{}), closed: make(chan struct{})}
}

func (q *logQueue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.backlog) > maxLogBacklog {
		q.dropped++
	} else {
		q.backlog = append(q.backlog, line...)
	}
	select {
	case q.wake <- struct{}{}:
	default:
	}
	return len(line), nil
}

// copyTo writes lines out until close.
func (q *logQueue) copyTo(w io.Writer, reportDropped func(lines int)) {
	defer close(q.closed)
	for closing := false; !closing; {
		select {
		case <-q.wake:
		case <-q.closing:
			closing = true
		}
		q.mu.Lock()
		lines, dropped := q.backlog, q.dropped
		q.backlog, q.dropped = nil, 0
		q.mu.Unlock()
		_, _ = w.Write(lines)
		if dropped > 0 {
			reportDropped(dropped)
		}
		if !closing {
			time.Sleep(logPause)
		}
	}
}

func (q *logQueue) close() {
	close(q.closing)
	select {
	case <-q.closed:
	case <-time.After(logFlushTime):
	}
}
