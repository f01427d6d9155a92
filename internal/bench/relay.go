package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

var servingLine = regexp.MustCompile(`^Serving .* on (http://\S+)$`)

// bench is what every scenario is given.
type bench struct {
	dir    string // scratch space, removed at the end
	binary string
}

// relay is a running `relay serve` and a keep-alive client for it.
type relay struct {
	cmd      *exec.Cmd
	url, key string
	client   *http.Client
}

// serve starts relay on a free loopback port. It logs to a file, so that the
// figures include the cost of the default log line.
func (b *bench) serve(ctx context.Context, args ...string) (*relay, error) {
	log, err := os.CreateTemp(b.dir, "log-")
	if err != nil {
		return nil, err
	}
	defer log.Close()

	r := &relay{
		cmd:    exec.CommandContext(ctx, b.binary, append([]string{"serve", "--port", "0"}, args...)...),
		key:    rand.Text(),
		client: &http.Client{Transport: new(http.Transport)},
	}
	r.cmd.Env = append(os.Environ(), "RELAY_ACCESS_KEY="+r.key)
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
	r.client.CloseIdleConnections()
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

// invoke makes one call and returns its result.
func (r *relay) invoke(ctx context.Context, input string) (string, error) {
	body, err := json.Marshal(map[string]string{"input": input})
	if err != nil {
		return "", err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url+"/v1/invoke", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+r.key)
	resp, err := r.client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(resp.Body); err != nil {
		return "", err
	}
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", resp.Status, body)
	}
	var reply struct{ Result string }
	err = json.Unmarshal(body, &reply)
	return reply.Result, err
}

// call sends input to a command and returns its output.
type call func(ctx context.Context, input string) (string, error)

// echo sends 100 bytes that differ for each n, so that a stale answer fails
// the check that they came back.
func echo(ctx context.Context, send call, n int) error {
	input := strings.Repeat("x", 90) + fmt.Sprintf("%010d", n)
	output, err := send(ctx, input)
	if err == nil && output != input {
		err = fmt.Errorf("sent %q, got %q", input, output)
	}
	return err
}
