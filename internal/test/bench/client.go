package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"

	"relay/internal/wire"
)

// client keeps its connections alive.
type client struct {
	url, key, id string
	http         *http.Client
}

func newClient(url, key string) *client {
	return &client{url, key, "bench", &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}}
}

// as returns another caller, with a loopback address and so a share of its own.
func (c *client) as(id string, address net.IP) *client {
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: address}}
	return &client{c.url, c.key, id, &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, MaxIdleConnsPerHost: 256}}}
}

func (c *client) request(ctx context.Context, method, path string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, body)
	if err == nil {
		request.Header = http.Header{"Authorization": {"Bearer " + c.key}, wire.CallerIDHeader: {c.id}}
		// This is not sent. It lets net/http try again if relay was just closing an unused connection.
		request.Header["Idempotency-Key"] = nil
	}
	return request, err
}

func (c *client) do(ctx context.Context, method, path string, body []byte) (status int, reply []byte, err error) {
	request, err := c.request(ctx, method, path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	read := bytes.NewBuffer(make([]byte, 0, max(0, response.ContentLength)+bytes.MinRead))
	_, err = read.ReadFrom(response.Body)
	return response.StatusCode, read.Bytes(), err
}

func (c *client) post(ctx context.Context, path string, body []byte) ([]byte, error) {
	status, reply, err := c.do(ctx, http.MethodPost, path, body)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("status %d: %.300s", status, reply)
	}
	return reply, err
}

func (c *client) invoking(label string) way {
	return way{label, asJSON, func(ctx context.Context, body []byte) ([]byte, error) { return c.post(ctx, wire.InvokePath, body) }, echoedAsResult}
}

// gauge returns the first metric whose name starts so, or -1.
func (c *client) gauge(ctx context.Context, name string) int {
	_, all, _ := c.do(ctx, http.MethodGet, "/metrics", nil)
	for line := range strings.Lines(string(all)) {
		if words := strings.Fields(line); strings.HasPrefix(line, name) {
			value, _ := strconv.Atoi(words[len(words)-1])
			return value
		}
	}
	return -1
}
