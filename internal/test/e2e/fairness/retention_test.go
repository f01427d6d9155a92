package fairness_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"relay/internal/test/testkit"
)

// holding lists the files of a folder that hold text, as it is or in base64.
func holding(t *testing.T, dir, text string) (paths []string) {
	t.Helper()
	forms := []string{text}
	for skip := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(text[skip:]))[:12])
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		for _, form := range forms {
			if bytes.Contains(content, []byte(form)) {
				paths = append(paths, path)
				break
			}
		}
		return err
	})
	if err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
	return paths
}

const (
	secret = "the-merger-closes-on-friday"
	// echoTwice gives its input back as the answer and as a file.
	echoTwice = `tee "$RELAY_OUTPUT_DIR/copy"`
)

func TestRemovedTextIsGoneFromTheStateFolderAfterARestart(t *testing.T) {
	for name, remove := range map[string]func(holder, testkit.Object){
		"forgotten": func(h holder, reply testkit.Object) {
			h.call("forget", reply.Text("run_id"), reply.Text("conversation_id")).Reply(h.t)
		},
		"revoked": func(h holder, _ testkit.Object) { h.relay.Own(h.t, "revoke", "ann").Reply(h.t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			state := t.TempDir()
			relay, _ := testkit.ServeScript(t, echoTwice, "--state-dir", state, "--files")
			ann, bob := invite(t, relay, "ann"), invite(t, relay, "bob")
			reply := ann.call("ask", "--new-conversation", secret).Reply(t)
			kept := bob.call("ask", "--new-conversation", "what bob said stays").Reply(t)
			if len(holding(t, state, secret)) < 2 {
				t.Fatal("the search does not find the text even while it is kept")
			}
			remove(ann, reply)
			restart(t, relay, os.Kill)
			if left := holding(t, state, secret); left != nil {
				t.Errorf("the text is still in %v", left)
			}
			bob.call("result", kept.Text("run_id"), "--output-dir", t.TempDir()).Reply(t)
			bob.call("ask", "--conversation", kept.Text("conversation_id"), "x").Reply(t)
		})
	}
}

func TestTextThatExpiredWhileTheRelayWasDownIsGoneOnceItStarts(t *testing.T) {
	for name, then := range map[string]string{"same capability": "first", "capability removed": "second"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			state, config := t.TempDir(), filepath.Join(t.TempDir(), "relay.toml")
			serve := func(capability string) *testkit.Relay {
				table := fmt.Sprintf("[capabilities.%s]\ncommand = ['sh', '-c', '%s']\nfiles = true\nrun_ttl = '1s'\nconversation_ttl = '1s'\n", capability, echoTwice)
				if err := os.WriteFile(config, []byte(table), 0o600); err != nil {
					t.Fatal(err)
				}
				return testkit.Serve(t, "--state-dir", state, "--config", config)
			}
			relay := serve("first")
			relay.Call(t, "ask", "--json", "--capability", "first", "--new-conversation", secret).Reply(t)
			relay.Signal(t, os.Kill)
			relay.Wait(t)
			time.Sleep(time.Second) // the time to live
			serve(then)
			testkit.Eventually(t, "the text is gone", func() bool { return holding(t, state, secret) == nil })
		})
	}
}

func TestACapabilityThatComesBackInTimeFindsItsData(t *testing.T) {
	t.Parallel()
	state, config := t.TempDir(), filepath.Join(t.TempDir(), "relay.toml")
	var id string
	for _, capability := range []string{"first", "second", "first"} {
		if err := os.WriteFile(config, fmt.Appendf(nil, "[capabilities.%s]\ncommand = ['cat']\n", capability), 0o600); err != nil {
			t.Fatal(err)
		}
		relay := testkit.Serve(t, "--state-dir", state, "--config", config)
		if id == "" {
			id = relay.Call(t, "ask", "--json", "--capability", "first", "--new-conversation", secret).Reply(t).Text("conversation_id")
		} else if capability == "first" {
			if reply := relay.Call(t, "ask", "--json", "--capability", "first", "--conversation", id, "x").Reply(t); !strings.Contains(reply.Text("result"), secret) {
				t.Errorf("got %v", reply)
			}
		}
		relay.Signal(t, syscall.SIGTERM)
		relay.Wait(t)
	}
}
