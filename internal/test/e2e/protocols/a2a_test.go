package protocols_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"

	"relay/internal/test/testkit"
)

func a2aClient(t *testing.T, url, key string) *a2aclient.Client {
	card := must(agentcard.DefaultResolver.Resolve(t.Context(), url))
	contains(t, card, `"scheme":"Bearer"`, url+"/a2a")
	return must(a2aclient.NewFromCard(t.Context(), card, a2aclient.WithJSONRPCTransport(&http.Client{Transport: bearer(key)})))
}

func message(contextID string, parts ...*a2a.Part) *a2a.SendMessageRequest {
	sent := a2a.NewMessage(a2a.MessageRoleUser, parts...)
	sent.ContextID = contextID
	return &a2a.SendMessageRequest{Message: sent}
}

func send(t *testing.T, client *a2aclient.Client, request *a2a.SendMessageRequest) *a2a.Task {
	return must(client.SendMessage(t.Context(), request)).(*a2a.Task)
}

func detach(t *testing.T, client *a2aclient.Client, text string) *a2a.Task {
	request := message("", a2a.NewTextPart(text))
	request.Config = &a2a.SendMessageConfig{ReturnImmediately: true}
	return send(t, client, request)
}

func refused(t *testing.T, kind error) func(any, error) {
	return func(_ any, err error) {
		t.Helper()
		if !errors.Is(err, kind) {
			t.Errorf("want %v, got %v", kind, err)
		}
	}
}

func TestA2ASendsFollowsUpAndFails(t *testing.T) {
	t.Parallel()
	relay, _ := testkit.ServeScript(t, obey, "--max-request-bytes", "1000")
	ctx, client := t.Context(), a2aClient(t, relay.URL, testkit.Key)
	first := send(t, client, message("", a2a.NewTextPart("sum "+testkit.Key), a2a.NewDataPart(map[string]int{"b": 2, "a": 1})))
	if got := first.Artifacts[0].Parts[0].Text(); got != "sum [redacted]\n\n{\"a\":1,\"b\":2}" || first.Status.State != a2a.TaskStateCompleted {
		t.Errorf("got %q, %s", got, first.Status.State)
	}
	contains(t, send(t, client, message(first.ContextID, a2a.NewTextPart("more"))), "User: sum", "User: more", first.ContextID)
	contains(t, must(client.GetTask(ctx, &a2a.GetTaskRequest{ID: first.ID})), "TASK_STATE_COMPLETED", "sum [redacted]")
	contains(t, must(client.ListTasks(ctx, &a2a.ListTasksRequest{})), `"tasks":[]`)
	contains(t, send(t, client, message("", a2a.NewTextPart("fail"))), "TASK_STATE_FAILED", "EXECUTION_FAILED", `"exit_code":3`)

	refused(t, a2a.ErrTaskNotFound)(client.GetTask(ctx, &a2a.GetTaskRequest{ID: "run_unknown"}))
	refused(t, a2a.ErrTaskNotCancelable)(client.CancelTask(ctx, &a2a.CancelTaskRequest{ID: first.ID}))
	refused(t, a2a.ErrInvalidParams)(client.SendMessage(ctx, message("conv_unknown", a2a.NewTextPart("x"))))
	refused(t, a2a.ErrInvalidParams)(client.SendMessage(ctx, message("", a2a.NewTextPart(strings.Repeat("x", 1001)))))
	refused(t, a2a.ErrUnsupportedContentType)(client.SendMessage(ctx, message("", a2a.NewRawPart([]byte("x")))))
	for event, err := range client.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: first.ID}) {
		refused(t, a2a.ErrUnsupportedOperation)(event, err)
	}
	const list = `{"jsonrpc":"2.0","id":1,"method":"ListTasks","params":{}}`
	contains(t, post(t, relay.URL+"/a2a", list, "A2A-Version", "2.0"), "-32009")
	contains(t, post(t, relay.URL+"/a2a", "{"), "-32700")
	contains(t, post(t, relay.URL+"/a2a", `{"jsonrpc":"2.0","id":1,"method":"ListTasks"}`), `"tasks":[]`)
	contains(t, post(t, relay.URL+"/a2a", `{"jsonrpc":"2.0","id":1,"method":"message/send"}`), "-32602", "incomplete")
	for part, want := range map[string]string{`{"txt":"x"}`: "-32602", `{"data":9007199254740993}`: "9007199254740993"} {
		contains(t, post(t, relay.URL+"/a2a", `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"1","role":"ROLE_USER","parts":[`+part+`]}}}`), want)
	}
	contains(t, post(t, relay.URL+"/a2a", `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{}}`), "-32602")
	contains(t, post(t, relay.URL+"/a2a", strings.Repeat(" ", 20000)+list), "413 ")
}

func TestA2AStreamsSubscribesAndCancels(t *testing.T) {
	t.Parallel()
	relay, dir := testkit.ServeScript(t, obey, "--share-stderr", "--max-concurrency", "1")
	ctx, client := t.Context(), a2aClient(t, relay.URL, testkit.Key)
	held := detach(t, client, "hold")
	pids := dir.Pids(t, 1)
	refused(t, a2a.ErrServerError)(client.SendMessage(ctx, message("", a2a.NewTextPart("busy"))))
	var seen []a2a.Event
	for event, err := range client.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: held.ID}) {
		seen = append(seen, must(event, err))
		if _, output := event.(*a2a.TaskArtifactUpdateEvent); output {
			contains(t, must(client.CancelTask(ctx, &a2a.CancelTaskRequest{ID: held.ID})), "TASK_STATE_CANCELED")
		}
	}
	contains(t, seen, "TASK_STATE_WORKING", `"first"`, "TASK_STATE_CANCELED")
	testkit.Gone(t, pids...)

	var joined string
	for event, err := range client.SendStreamingMessage(ctx, message("", a2a.NewTextPart("hold"))) {
		if chunk, output := must(event, err).(*a2a.TaskArtifactUpdateEvent); output {
			joined += chunk.Artifact.Parts[0].Text()
			dir.Release(t)
		}
		seen = append(seen, event)
	}
	contains(t, seen, `"working"`, "TASK_STATE_COMPLETED")
	if joined != "first\nhold" {
		t.Errorf("the chunks add up to %q", joined)
	}
}

func TestHangingUpOnABlockingA2ASendStopsItsRun(t *testing.T) {
	t.Parallel()
	relay, dir := testkit.ServeScript(t, obey)
	client := a2aClient(t, relay.URL, testkit.Key)
	for n := 1; n <= 10; n++ {
		ctx, hangUp := context.WithCancel(t.Context())
		go func() { _, _ = client.SendMessage(ctx, message("", a2a.NewTextPart("hold"))) }()
		pids := dir.Pids(t, n)
		hangUp()
		testkit.Gone(t, pids...)
	}
}

func TestA2AFilesTravelAndURLsAreNeverFetched(t *testing.T) {
	t.Parallel()
	bait := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the URL was fetched") }))
	defer bait.Close()
	relay, _ := testkit.ServeScript(t, `cd "$RELAY_OUTPUT_DIR"; cp "$RELAY_INPUT_DIR"/* .; head -c 5000000 /dev/zero >large`, "--files")
	client := a2aClient(t, relay.URL, testkit.Key)
	file := a2a.NewRawPart([]byte{0xff, 0, 1})
	file.Filename = "a.bin"
	task := send(t, client, message("", file))
	if got := task.Artifacts[1].Parts[0]; got.Filename != "a.bin" || !bytes.Equal(got.Raw(), file.Raw()) {
		t.Errorf("got %+v", got)
	}
	contains(t, task.Artifacts[2], relay.URL+"/v1/runs/"+string(task.ID)+"/files/large")
	file.Filename = "../a.bin"
	refused(t, a2a.ErrInvalidParams)(client.SendMessage(t.Context(), message("", file)))
	refused(t, a2a.ErrUnsupportedContentType)(client.SendMessage(t.Context(), message("", a2a.NewFileURLPart(a2a.URL(bait.URL), ""))))
}

func TestA2AKeepsIdentityApprovalAndAudit(t *testing.T) {
	t.Parallel()
	audit := filepath.Join(t.TempDir(), "audit")
	relay, _ := testkit.ServeScript(t, obey, "--state-dir", t.TempDir(), "--approve", "--audit-log", audit)
	ctx, mine, other := t.Context(), a2aClient(t, relay.URL, testkit.LinkKey(relay.Invite(t, "mine").URL)), a2aClient(t, relay.URL, testkit.Key)
	var tasks []*a2a.Task
	for range 3 {
		tasks = append(tasks, detach(t, mine, "x"))
	}
	contains(t, tasks[0], "TASK_STATE_SUBMITTED", "approval")
	relay.Own(t, "deny", string(tasks[0].ID)).Reply(t)
	contains(t, must(mine.GetTask(ctx, &a2a.GetTaskRequest{ID: tasks[0].ID})), "TASK_STATE_REJECTED")
	refused(t, a2a.ErrTaskNotFound)(other.CancelTask(ctx, &a2a.CancelTaskRequest{ID: tasks[1].ID}))
	page := must(mine.ListTasks(ctx, &a2a.ListTasksRequest{PageSize: 2}))
	rest := must(mine.ListTasks(ctx, &a2a.ListTasksRequest{PageSize: 2, PageToken: page.NextPageToken}))
	if page.TotalSize != 3 || page.Tasks[0].ID != tasks[0].ID || len(rest.Tasks) != 1 || rest.NextPageToken != "" {
		t.Errorf("pages: %+v, %+v", page, rest)
	}
	contains(t, must(mine.ListTasks(ctx, &a2a.ListTasksRequest{Status: a2a.TaskStateSubmitted, ContextID: tasks[2].ContextID})), `"totalSize":1`)
	contains(t, string(must(os.ReadFile(audit))), `"route":"POST /a2a","outcome":"RUN_NOT_FOUND"`, `"outcome":"DENIED"`)
}

func TestTheCardHasThePublicURL(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, "--public-url", "https://relay.test/team/", "--", "cat")
	contains(t, must(agentcard.DefaultResolver.Resolve(t.Context(), relay.URL+"/c/cat/.well-known/agent-card.json")), "https://relay.test/team/c/cat/a2a")
}

func TestTheJavaScriptA2AClient(t *testing.T) {
	t.Parallel()
	relay, _ := testkit.ServeScript(t, obey)
	node(t, "a2a.mjs", "URL="+relay.URL)
}
