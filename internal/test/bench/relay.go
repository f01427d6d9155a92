package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
)

var servingLine = regexp.MustCompile(`^Serving .* on (http://\S+)$`)

// bench is what every scenario is given.
type bench struct {
	dir         string // scratch space, removed at the end
	binary, key string
	env         []string // added to each relay's
	launcher    []string // comes before each relay's command line
}

// temp is every relay's temporary folder.
func (b *bench) temp() string { return filepath.Join(b.dir, "temp") }

// relay is a running `relay serve` and a keep-alive client for it.
type relay struct {
	cmd *exec.Cmd
	log string
	*client
}

// serve starts relay on a free loopback port. It logs to a file, so that the
// figures include the cost of the default log line.
func (b *bench) serve(ctx context.Context, args ...string) (*relay, error) {
	log, err := os.CreateTemp(b.dir, "log-")
	if err != nil {
		return nil, err
	}
	defer log.Close()

	line := slices.Concat(b.launcher, []string{b.binary, "serve", "--port", "0"}, args)
	r := &relay{exec.CommandContext(ctx, line[0], line[1:]...), log.Name(), newClient("", b.key)}
	r.cmd.Env = append(append(os.Environ(), b.env...), "RELAY_ACCESS_KEY="+r.key, "TMPDIR="+b.temp())
	r.cmd.Stderr = log
	stdout, err := r.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := r.cmd.Start(); err != nil {
		return nil, err
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if match := servingLine.FindStringSubmatch(lines.Text()); match != nil {
			r.url = match[1]
			return r, nil
		}
	}
	r.stop()
	reason, _ := os.ReadFile(log.Name())
	return nil, fmt.Errorf("relay did not start: %s", reason)
}

func (r *relay) stop() {
	r.http.CloseIdleConnections()
	if r.cmd.Process.Signal(os.Interrupt) != nil {
		_ = r.cmd.Process.Kill()
	}
	_ = r.cmd.Wait()
}

// ask prepares relay ask, from the same binary.
func (r *relay) ask(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.cmd.Path, append([]string{"ask", "--target", r.url, "--caller-id", "bench"}, args...)...)
	cmd.Env = r.cmd.Env
	return cmd
}

func (r *relay) asking(label string) way {
	return way{label, asBytes, func(ctx context.Context, input []byte) ([]byte, error) {
		return r.ask(ctx, "--json", string(input)).Output()
	}, echoedAsResult}
}
