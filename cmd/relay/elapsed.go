package main

import (
	"fmt"
	"os"
	"time"
)

// showElapsed shows a person how long they have waited, until stop is called.
func showElapsed(out *output) (stop func()) {
	if !out.person {
		return func() {}
	}
	const clearLine = "\r\x1b[K"
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		start, erase := time.Now(), ""
		for tick := time.Tick(time.Second); ; erase = clearLine {
			select {
			case <-tick:
				fmt.Fprintf(os.Stderr, "%swaiting %v", clearLine, time.Since(start).Round(time.Second))
			case <-stopping:
				fmt.Fprint(os.Stderr, erase)
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
