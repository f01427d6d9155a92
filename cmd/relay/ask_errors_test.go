//go:build unix

package main_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

// impostor has a valid card, and answers invocations with invoke.
func impostor(t *testing.T, invoke http.HandlerFunc) string {
	t.Helper()
	legacy := new(testkit.Legacy).Start(t)
	return stub(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/invoke" {
			invoke(w, r)
			return
		}
		resp, err := http.Get(legacy.URL + r.URL.Path)
		if err != nil {
			t.Error(err)
			return
		}
		defer resp.Body.Close()
		w.WriteHeader(resp.StatusCode)
		_, _ = io.Copy(w, resp.Body)
	})
}

func stub(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestAskFailuresAreOneJSONObject(t *testing.T) {
	t.Parallel()
	r, dir := testkit.ServeScript(t, "touch ran")
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for name, c := range map[string]struct {
		target, flags, env string
		code               string
		status             any
	}{
		"wrong key":        {r.URL, "--access-key wrong-key-0123456789", "", "UNAUTHORIZED", 401.0},
		"no key":           {r.URL, "", "RELAY_ACCESS_KEY", "LOCAL_ERROR", nil},
		"short key":        {r.URL, "--access-key wrong-key", "", "LOCAL_ERROR", nil},
		"another agent":    {r.URL, "--expect-agent other", "", "AGENT_MISMATCH", 409.0},
		"not HTTP":         {strings.Replace(r.URL, "http", "ftp", 1), "", "", "INVALID_TARGET", nil},
		"not a URL":        {"http://[::1", "", "", "INVALID_TARGET", nil},
		"a proxy's error":  {impostor(t, answer(502, "<h1>Bad Gateway</h1>")), "", "", "HTTP_ERROR", 502.0},
		"hang-up mid-call": {impostor(t, hangUp), "", "", "CONNECTION_ERROR", nil},
	} {
		t.Run(name, func(t *testing.T) {
			// Scripts written for 0.1 get JSON without asking for it.
			for _, format := range []string{"--json", ""} {
				cmd := testkit.Command(t, append(strings.Fields("ask "+format+" "+c.flags), "--target", c.target, "hello")...)
				got := testkit.Run(t, withEnv(cmd, strings.Fields(c.env)...))
				failure := got.Failure(t, 1, c.code)
				wantFields(t, failure, testkit.Object{"status": c.status})
				if _, ok := failure["retryable"].(bool); !ok || failure.Text("message") == "" || failure.Text("hint") == "" {
					t.Errorf("want a message, a hint and retryable in %v", failure)
				}
				wantAbsent(t, got.Stderr, testkit.Key, "wrong-key")
			}
			if dir.Has("ran") {
				t.Error("the command ran")
			}
		})
	}
}

func TestAskRejectsWhatIsNotARelay(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ target, code string }{
		"card without limits":  {stub(t, answer(200, `{"name":"other"}`)), "INVALID_AGENT_CARD"},
		"reply is not JSON":    {impostor(t, answer(200, "<h1>Welcome</h1>")), "INVALID_RESPONSE"},
		"reply is not a reply": {impostor(t, answer(200, `["result"]`)), "INVALID_RESPONSE"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "ask", "--json", "--target", c.target, "hello").Failure(t, 1, c.code)
		})
	}
}

func TestAConnectionErrorIsRetryableOnlyIfNothingRan(t *testing.T) {
	t.Parallel()
	t.Run("card never arrives", func(t *testing.T) {
		target := stub(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		failure := run(t, "ask", "--target", target, "hello").Failure(t, 1, "CONNECTION_ERROR")
		wantFields(t, failure, testkit.Object{"status": nil, "retryable": true})
	})
	t.Run("--request-timeout", func(t *testing.T) {
		r, dir := testkit.ServeScript(t, testkit.Hold)
		caller := testkit.Start(t, r.Caller(t, "ask", "--request-timeout", "1.5", "hello"))
		pids := dir.Pids(t, 1)
		wantFields(t, caller.Wait(t).Failure(t, 1, "CONNECTION_ERROR"), testkit.Object{"status": nil, "retryable": false})
		testkit.Gone(t, pids...)
	})
}

func TestTheKeyNeverFollowsARedirect(t *testing.T) {
	t.Parallel()
	// Another port counts as another host, though net/http would trust it.
	for _, host := range []string{"127.0.0.1", "localhost"} {
		for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
			t.Run(fmt.Sprint(status, " to ", host), func(t *testing.T) {
				elsewhere, offered := new(testkit.Legacy).Start(t), new(testkit.Buffer)
				redirect := func(w http.ResponseWriter, r *http.Request) {
					fmt.Fprint(offered, r.Header)
					http.Redirect(w, r, strings.Replace(elsewhere.URL, "127.0.0.1", host, 1)+r.URL.Path, status)
				}
				// First the invocation alone is redirected, then the card too.
				for _, target := range []string{impostor(t, redirect), stub(t, redirect)} {
					if got := run(t, "ask", "--target", target, "hello"); got.Code != 1 {
						t.Errorf("want exit 1, got %+v", got)
					}
				}
				wantContains(t, offered.String(), testkit.Key)
				wantAbsent(t, fmt.Sprint(elsewhere.Requests()), testkit.Key)
			})
		}
	}
}
