package protocols_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// obey echoes its input, whose last word may tell it to wait or to fail first.
const obey = `in=$(cat); case $in in *hold) echo first; echo working >&2; ` + testkit.Hold + `;; *fail) exit 3;; esac; printf '%s\n' "$in"`

// bearer is an http.RoundTripper that sends a key.
type bearer string

func (key bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(r)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func contains(t *testing.T, got any, parts ...string) {
	t.Helper()
	text, isText := got.(string)
	if !isText {
		text = string(must(json.Marshal(got)))
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %s in %.1500s", part, text)
		}
	}
}

// post returns the status and the body, on one line.
func post(t *testing.T, url, body string, headers ...string) string {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), "POST", url, strings.NewReader(body)))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := bearer(testkit.Key).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.Status + " " + string(must(io.ReadAll(response.Body)))
}

// node runs a script of testdata beside the pinned npm packages.
func node(t *testing.T, script string, env ...string) {
	t.Helper()
	const tools = "../../../../.ci/tools"
	if _, err := os.Stat(tools + "/node_modules/@a2a-js/sdk"); err != nil {
		testkit.Lacking(t, "run npm install in .ci/tools")
	}
	cmd := exec.Command(testkit.Need(t, "node"), "--input-type=module")
	cmd.Stdin, cmd.Dir = bytes.NewReader(must(os.ReadFile("testdata/"+script))), tools
	cmd.Env = append(env, "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir(), "KEY="+testkit.Key)
	if result := testkit.Run(t, cmd); result.Code != 0 || result.Stdout != "passed\n" {
		t.Fatalf("%s%s", result.Stdout, result.Stderr)
	}
}
