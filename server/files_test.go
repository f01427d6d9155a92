package server_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"relay/internal/test/testkit"
	"relay/server"
)

const multipartType = "Content-Type: multipart/form-data; boundary=B"

// upload takes names and contents in turn.
func upload(files ...string) string {
	body := "--B\r\nContent-Disposition: form-data; name=request\r\n\r\n" + ask("") + "\r\n"
	for file := range slices.Chunk(files, 2) {
		body += fmt.Sprintf("--B\r\nContent-Disposition: form-data; name=file; filename=%q\r\n\r\n%s\r\n", file[0], file[1])
	}
	return body + "--B--\r\n"
}

func TestOnlyRegularFilesComeBackAndTheyGoWithTheRun(t *testing.T) {
	r := start(t, server.Capability{Files: true, RunTTL: 2 * time.Second, Command: sh(`secret=$PWD/secret; echo hidden >secret; cd "$RELAY_OUTPUT_DIR"
		mkdir sub; cp "$RELAY_INPUT_DIR/a b" sub/copy; ln -s "$secret" link; ln -s "${secret%/*}" dir; mkfifo pipe; dirname "$PWD"`)})
	run := r.detach(t, upload("a b", "hello"), multipartType)
	outcome := r.outcome(t, run)
	has(t, outcome, fmt.Sprintf(`{"files":[{"name":"sub/copy","size":5,"sha256":"%x"}]}`, sha256.Sum256([]byte("hello"))))
	if got := r.get(t, run+"/files/sub/copy", "Range: bytes=1-"); got.body != "ello" {
		t.Errorf("got %+v", got)
	}
	for _, name := range []string{"link", "dir/secret", "pipe", "sub", "0", "..%2Fin%2Fa%20b"} {
		r.get(t, run+"/files/"+name).fails(t, 404, "NOT_FOUND")
	}
	testkit.Eventually(t, "the run's folder is gone", func() bool {
		_, err := os.Stat(outcome.Text("result"))
		return os.IsNotExist(err)
	})
	r.get(t, run).fails(t, 404, "RUN_NOT_FOUND")
}

func TestBadUploadsAreRefused(t *testing.T) {
	r := start(t, server.Capability{Files: true, MaxFileBytes: 10})
	for _, body := range []string{upload("../a", ""), upload("/a", ""), upload(`a\b`, ""), upload("..", ""), upload("", ""), upload("a", "", "a", ""), strings.TrimSuffix(upload("a", "cut"), "\r\n--B--\r\n")} {
		r.submit(t, body, multipartType).fails(t, 400, "INVALID_REQUEST")
	}
	var many []string
	for i := range 257 {
		many = append(many, fmt.Sprint(i), "")
	}
	r.submit(t, upload(many...), multipartType).fails(t, 413, "REQUEST_TOO_LARGE")
	r.submit(t, upload("a", "123456", "b", "12345"), multipartType).fails(t, 413, "REQUEST_TOO_LARGE")
	r.outcome(t, r.detach(t, upload("a", "1234567890"), multipartType, "Idempotency-Key: k"))
	r.submit(t, upload("a", "other"), multipartType, "Idempotency-Key: k").fails(t, 409, "IDEMPOTENCY_CONFLICT")

	refusal := start(t, server.Capability{}).submit(t, upload("a", ""), multipartType).fails(t, 400, "INVALID_REQUEST")
	if !strings.Contains(refusal.Text("hint"), "--files") {
		t.Errorf("got %v", refusal)
	}
}

func TestACommandThatOverfillsItsOutputFolderIsStopped(t *testing.T) {
	r := start(t, server.Capability{Files: true, MaxFileBytes: 10, Command: sh(`echo 12345678901 >"$RELAY_OUTPUT_DIR/a"; ` + testkit.Hold)})
	r.post(t, ask("")).fails(t, 502, "OUTPUT_TOO_LARGE")
}
