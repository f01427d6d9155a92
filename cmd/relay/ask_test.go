//go:build unix

package main_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestAskPrintsTheResult(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "--name", "echo", "cat")
	for prompt, want := range map[string]string{
		"hello":                      "hello\n",
		"  indented\n\ttext  \r\n\n": "  indented\n\ttext  \n",
		"\n":                         "\n",
		"你好, <b>&</b> \"🙂\" \\n %s":  "你好, <b>&</b> \"🙂\" \\n %s\n",
	} {
		wantOutput(t, r.Call(t, "ask", prompt), want)
	}

	reply := r.Call(t, "ask", "--json", "--expect-agent", "echo", "hello\n").Reply(t)
	wantFields(t, reply, testkit.Object{"capability": "echo", "result": "hello"})
	wantContains(t, reply.Text("run_id"), "run_")
	for _, field := range []string{"conversation_id", "result_base64"} {
		if _, ok := reply[field]; ok {
			t.Errorf("want no %s in %v", field, reply)
		}
	}
}

func TestAskTellsPromptsFromFlags(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "cat")
	for want, args := range map[string][]string{
		"- fix this":          {"- fix this"},
		"- a list\n- of two":  {"- a list\n- of two"},
		"--force is not safe": {"--force is not safe"},
		"--json":              {"--", "--json"},
		"flags may follow":    {"flags may follow", "--request-timeout", "60.5"},
		"a value with spaces": {"--caller-id=Ann Lee", "a value with spaces"},
		"one, two":            {"one, two"},
	} {
		wantOutput(t, r.Call(t, append([]string{"ask"}, args...)...), want+"\n")
	}
}

func TestAskFlagsBeatTheEnvironment(t *testing.T) {
	t.Parallel()
	r, unused := testkit.Serve(t, "cat"), new(testkit.Legacy).Start(t)
	cmd := testkit.Command(t, "ask", "--target", r.URL+"/", "--access-key", testkit.Key, "hello")
	wantOutput(t, testkit.Run(t, withEnv(cmd, "RELAY_TARGET="+unused.URL, "RELAY_ACCESS_KEY=another-key-0123456789")), "hello\n")
	if sent := unused.Requests(); len(sent) > 0 {
		t.Errorf("RELAY_TARGET was sent %v", sent)
	}
}

func TestAskKeepsExactBytes(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "cat")
	var every []byte
	for b := range 256 {
		every = append(every, byte(b))
	}
	for name, data := range map[string]string{
		"every byte":         string(every),
		"trailing line ends": "\xff\xfe\r\n\n",
		"cut character":      "你好"[:5],
	} {
		t.Run(name, func(t *testing.T) {
			wantOutput(t, testkit.Run(t, withStdin(r.Caller(t, "ask"), data)), data)
			reply := testkit.Run(t, withStdin(r.Caller(t, "ask", "--json"), data)).Reply(t)
			wantFields(t, reply, testkit.Object{"result_base64": base64.StdEncoding.EncodeToString([]byte(data))})
		})
	}
	t.Run("as an argument", func(t *testing.T) {
		wantOutput(t, r.Call(t, "ask", "caf\xe9"), "caf\xe9")
	})
}

func TestAskHoldsAConversation(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "cat")
	first := r.Call(t, "ask", "--new-conversation", "one")
	id := find(t, first.Stderr, `^Conversation: (conv_\S+)\n$`)
	if first.Code != 0 || first.Stdout != "one\n" {
		t.Errorf("first turn: %+v", first)
	}

	reply := r.Call(t, "ask", "--json", "--conversation", id, "two").Reply(t)
	wantFields(t, reply, testkit.Object{"conversation_id": id})
	parts := strings.Split(reply.Text("result"), "\n\n")
	if want := []string{"User: one", "Assistant: one", "User: two"}; !slices.Equal(parts[1:], want) {
		t.Errorf("want an opening line and %q, got %q", want, parts)
	}

	// The flag overrides the owner's ID, which is still in the environment.
	got := r.Call(t, "ask", "--caller-id", "stranger", "--conversation", id, "three")
	wantFields(t, got.Failure(t, 1, "CONVERSATION_FORBIDDEN"), testkit.Object{"status": 403.0})
	got = r.Call(t, "ask", "--conversation", "conv_unknown", "three")
	wantFields(t, got.Failure(t, 1, "CONVERSATION_NOT_FOUND"), testkit.Object{"status": 404.0})
}
