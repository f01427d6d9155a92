package agents_test

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

func editCodexConfig(t *testing.T, lab *agentlab.Lab, oldNew ...string) {
	t.Helper()
	config, err := os.ReadFile(codexFile(lab, "config.toml"))
	if err != nil {
		t.Fatal(err)
	}
	agentlab.WriteFile(t, codexFile(lab, "config.toml"), strings.NewReplacer(oldNew...).Replace(string(config)))
}

func TestCodexKeepsThePublishersThreadsApart(t *testing.T) {
	t.Parallel()
	lab := agentlab.Codex(t)
	publisher := func(args ...string) string {
		lab.Model.Script(mockmodel.Say("Noted."))
		if result := testkit.Run(t, lab.Enter(exec.Command("codex", args...))); result.Code != 0 {
			t.Fatalf("%+v", result)
		}
		return lab.Model.Last(t).Body
	}
	publisher("exec", "private plans")
	ask := asker(t, lab, lab.Serve(t, "--agent", "codex"))
	first := ask("quinces", fresh)
	if seen := publisher("exec", "resume", "--last", "private afterthought"); strings.Contains(seen, "quinces") || !strings.Contains(seen, "private plans") {
		t.Error("the publisher did not go on with their own thread")
	}
	ask("cider", in(first))
	if seen := lab.Model.Last(t).Body; strings.Contains(seen, "private plans") || strings.Contains(seen, "private afterthought") {
		t.Error("the caller's turn had the publisher's words")
	}
	ask("pry", fresh, codexRuns(`grep -rhao 'quinc[e]s' "$CODEX_HOME"/..; echo searched "$CODEX_HOME"`)(lab)...)
	if seen := lab.Model.Last(t).Text(mockmodel.Tool); strings.Contains(seen, "quinces") || !strings.Contains(seen, "searched /") {
		t.Errorf("want no other caller's thread read, got %s", seen)
	}
}

func TestCodexReportsCutAnswersRetriesAndWhatFailuresSpent(t *testing.T) {
	t.Parallel()
	lab := agentlab.Codex(t)
	editCodexConfig(t, lab, "stream_max_retries = 0", "stream_max_retries = 5")
	relay := lab.Serve(t, "--agent", "codex")
	stream := func(replies ...mockmodel.Reply) string {
		lab.Model.Script(replies...)
		result := relay.Call(t, "ask", "--json", "--stream", "go")
		return result.Stdout + result.Stderr
	}
	want := func(got string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(got, part) {
				t.Errorf("want %s in %s", part, got)
			}
		}
	}
	look := codexRuns("true")(lab)[0].After("Let me look.")
	want(stream(look, mockmodel.Say("Steps 1 2 3, ").Cut()), `"result":"Steps 1 2 3,`, `"answer_truncated":true`, `"text":"Let me look."`)
	want(stream(mockmodel.Fail(http.StatusBadGateway, "hiccup").Once(), mockmodel.Say("Fine.")), "trying the model again", "502", `"result":"Fine."`)
	want(stream(look, mockmodel.Fail(http.StatusBadRequest, "out of order")), "out of order", `"input_tokens":100`)
	want(stream(mockmodel.Fail(http.StatusUnauthorized, "bad key")), "the publisher must log in", "401")
	want(stream(mockmodel.Fail(http.StatusTooManyRequests, "slow down")), "EXECUTION_FAILED", "429")

	lab.Model.Script(look, mockmodel.Stall())
	before := len(lab.Model.Requests())
	id := relay.Call(t, "ask", "--json", "--detach", "go").Reply(t).Text("run_id")
	testkit.Eventually(t, "the model stalls", func() bool { return len(lab.Model.Requests()) == before+2 })
	relay.Call(t, "cancel", id)
	want(relay.Call(t, "result", "--json", id).Stderr, "CANCELLED", `"input_tokens":100`)

	gone := httptest.NewServer(nil)
	gone.Close()
	editCodexConfig(t, lab, lab.Model.URL, gone.URL)
	watcher := relay.Caller(t, "ask", "--json", "--stream", "go")
	events, _ := watcher.StdoutPipe()
	if err := watcher.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = watcher.Process.Signal(os.Interrupt), watcher.Wait() }()
	for lines := bufio.NewScanner(events); !strings.Contains(lines.Text(), "trying the model again: Reconnecting"); {
		if !lines.Scan() {
			t.Fatal("the outage never showed")
		}
	}
}

func TestCodexLoginIsCheckedAndRenewed(t *testing.T) {
	t.Parallel()
	lab := agentlab.Codex(t)
	doctor := func(want string) {
		t.Helper()
		result := testkit.Run(t, lab.Enter(testkit.Command(t, "doctor", "--port", "0", "--agent", "codex", "--public-url", "https://relay.example")))
		if !strings.Contains(result.Stdout, want) || strings.Contains(result.Stdout, "sk-") {
			t.Errorf("want %q, got %+v", want, result)
		}
	}
	lab.Unsetenv("MOCK_MODEL_KEY")
	doctor("set MOCK_MODEL_KEY")
	editCodexConfig(t, lab, `env_key = "MOCK_MODEL_KEY"`, "requires_openai_auth = true")
	doctor("is not logged in")
	auth := codexFile(lab, "auth.json")
	agentlab.WriteFile(t, auth, `{"OPENAI_API_KEY":"sk-made-up-model-key"}`)
	doctor("logged in (an API key)")

	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":1,"https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":"a"}}`)) + ".made-up"
	agentlab.WriteFile(t, auth, fmt.Sprintf(`{"auth_mode":"chatgpt","tokens":{"id_token":%q,"access_token":%[1]q,"refresh_token":"old","account_id":"a"},"last_refresh":"2020-01-01T00:00:00Z"}`, token))
	doctor("personal subscription")

	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			fmt.Fprint(w, `{"access_token":"renewed-access","refresh_token":"renewed-refresh"}`)
		} else if strings.HasSuffix(r.URL.Path, "/accounts/check") {
			fmt.Fprintf(w, `{"accounts":[{"id":"a","workspace_backend_origin":"NO_CONSTRAINT","account_routing_override":"NO_CONSTRAINT"}]}`)
		} else {
			http.NotFound(w, r)
		}
	}))
	defer issuer.Close()
	lab.Setenv("CODEX_REFRESH_TOKEN_URL_OVERRIDE=" + issuer.URL + "/token")
	configureCodex(t, lab, fmt.Sprintf("chatgpt_base_url = %q", issuer.URL))
	asker(t, lab, lab.Serve(t, "--agent", "codex"))("hello", nil)
	if saved, _ := os.ReadFile(auth); !strings.Contains(string(saved), "renewed-refresh") || lab.Model.Last(t).Header.Get("Authorization") != "Bearer renewed-access" {
		t.Errorf("the renewed token is not the publisher's, or was not used: %s", saved)
	}
}

func TestCodexWorksWithTheSandboxFlagsThatRelayNames(t *testing.T) {
	t.Parallel()
	testkit.NeedSandbox(t)
	lab := agentlab.Codex(t)
	editCodexConfig(t, lab, `env_key = "MOCK_MODEL_KEY"`, "requires_openai_auth = true")
	agentlab.WriteFile(t, codexFile(lab, "auth.json"), `{"OPENAI_API_KEY":"sk-made-up"}`)
	agentlab.WriteFile(t, codexFile(lab, "rules/default.rules"), `prefix_rule(pattern=["uname"], decision="forbidden")`)
	flags := []string{"--agent", "codex", "--sandbox", "--state-dir", t.TempDir()}
	refusal := testkit.Run(t, lab.Enter(testkit.Command(t, append([]string{"serve", "--port", "0"}, flags...)...)))
	_, advice, found := strings.Cut(refusal.Stderr, "cannot work in this sandbox: add ")
	if !found {
		t.Fatalf("%+v", refusal)
	}
	advice, _, _ = strings.Cut(advice, "\n")
	advice, _, _ = strings.Cut(advice, `"`)
	asker(t, lab, lab.Serve(t, append(flags, strings.Fields(advice)...)...))("hello", nil, codexRuns("uname")(lab)...)
	if seen := lab.Model.Last(t); !strings.Contains(seen.Text(mockmodel.Tool), "forbids") || seen.Header.Get("Authorization") != "Bearer sk-made-up" {
		t.Errorf("the rule or the login was lost: %s", seen.Text(mockmodel.Tool))
	}
}
