package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// files compares peak memory with a tiny file and a large one. ask checks the
// SHA-256 of what comes back.
func files(ctx context.Context, b *bench) error {
	var peaks [2]struct{ serve, ask int }
	for i, size := range []int64{1, 200e6} {
		sent, out := filepath.Join(b.dir, "sent"), filepath.Join(b.dir, fmt.Sprint("out", i))
		file, err := os.Create(sent)
		if err != nil {
			return err
		}
		_, err = io.CopyN(file, rand.Reader, size)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		r, err := b.serve(ctx, "--files", "--", "sh", "-c", `sleep 0.2; mv "$RELAY_INPUT_DIR/sent" "$RELAY_OUTPUT_DIR"`)
		if err != nil {
			return err
		}
		defer r.stop()
		ask := r.ask(ctx, "--file", sent, "--output-dir", out, "x")
		if err := ask.Start(); err != nil {
			return err
		}
		// The system's own account of a child also counts the parent it was forked from.
		for peak := 1; peak > 0; time.Sleep(time.Millisecond) {
			peak = statusBytes(ask.Process.Pid, "VmHWM:")
			peaks[i].ask = max(peaks[i].ask, peak)
		}
		if err := ask.Wait(); err != nil {
			return err
		}
		if info, err := os.Stat(filepath.Join(out, "sent")); err != nil || info.Size() != size {
			return errors.New("the file did not come back whole")
		}
		if peaks[i].serve = statusBytes(r.cmd.Process.Pid, "VmHWM:"); peaks[i].serve == 0 {
			return errors.New("this scenario needs Linux")
		}
	}
	report("added to serve", "%.1f MB", float64(peaks[1].serve-peaks[0].serve)/1e6)
	report("added to ask", "%.1f MB", float64(peaks[1].ask-peaks[0].ask)/1e6)
	return nil
}
