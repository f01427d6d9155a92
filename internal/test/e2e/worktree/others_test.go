package worktree_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestTheApproverReadsTheCallersChanges(t *testing.T) {
	repository := newRepository(t)
	relay, mine := repository.publish("--approve", "--state-dir", t.TempDir()), repository.clone()
	mine.sh("echo 'unread words' >fresh")
	id := testkit.Decode(t, succeeded(t, relay.from(mine, "ask", "--json", "--detach", "--with-changes", "true")).Stdout).Text("run_id")
	mentions(t, relay.Own(t, "status", id).Reply(t).Text("patch"), "+unread words")
}

func TestA2AGetsThePatchAsAnArtifact(t *testing.T) {
	relay := newRepository(t).publish()
	const send = `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"1","role":"ROLE_USER","parts":[{"text":"echo more >>a; chmod +x a"}]}}}`
	request, _ := http.NewRequest(http.MethodPost, relay.URL+"/a2a", strings.NewReader(send))
	request.Header.Set("Authorization", "Bearer "+testkit.Key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	artifacts := testkit.Decode(t, string(body)).Object("result").Object("task").List("artifacts")
	if len(artifacts) != 2 || artifacts[1].Text("name") != "changes.patch" {
		t.Fatalf("got %s", body)
	}
	patch, _ := base64.StdEncoding.DecodeString(artifacts[1].List("parts")[0].Text("raw"))
	mentions(t, string(patch), "+more", "new mode 100755")
}
