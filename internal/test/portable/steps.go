package main

import (
	"strings"
)

func serveAndAsk(t *trial) {
	t.serve("--clean-env", "--", t.self, "act", "upper")
	t.run("ask", "héllo, мир").prints("HÉLLO, МИР")
	t.run("ask", "--stream", "hello").exits(0)
	t.start(strings.Repeat("a", 500_000), "ask").prints(strings.Repeat("A", 500_000))
	t.run("ask", "--json", "--access-key", "not-the-key-of-this-trial", "hello").fails("UNAUTHORIZED")

	failing := t.serve("--", t.self, "act", "fail")
	t.run("ask", "hello").fails("exit status 1")
	target := t.env[len(t.env)-1]
	t.run("serve", "--port", target[strings.LastIndex(target, ":")+1:], "--", t.self).fails("already in use")
	failing.kill()
	t.run("ask", "--json", "hello").fails("refused")
}

func converse(t *trial) {
	t.serve("--", t.self, "act", "upper")
	first := t.run("ask", "--json", "--new-conversation", "apples").reply()
	remembers(t, first.Conversation, "APPLES")
}

func remembers(t *trial, conversation, word string) {
	answer := t.run("ask", "--json", "--conversation", conversation, "pears").reply().Result
	check(strings.Contains(answer, word) && strings.Contains(answer, "PEARS"), "the history is missing from %q", answer)
}

func exchangeFiles(t *trial) {
	const content = "one\r\ntwo\n\x00\x1a\xff"
	t.write("in/résumé 1.bin", content)
	for _, state := range []string{"", "state"} {
		t.serve("--files", "--state-dir="+state, "--", t.self, "act", "copy")
		t.run("ask", "--file", "in/résumé 1.bin", "--output-dir", "out"+state, "copy").exits(0)
		t.run("ask", "--file", "in/résumé 1.bin", "--output-dir", "out"+state, "--overwrite", "again").exits(0)
		got := t.read("out" + state + "/copies/résumé 1.bin")
		check(got == content, "the file came back as %q", got)
	}
}

func keepState(t *trial) {
	args := []string{"--state-dir", "state", "--", t.self, "act", "upper"}
	relay := t.serve(args...)
	first := t.run("ask", "--json", "--new-conversation", "apples").reply()
	t.run(append([]string{"serve", "--port", "0"}, args...)...).fails("another relay")
	forgotten := t.run("ask", "--json", "so that the next start compacts").reply()
	t.run("forget", forgotten.Run).exits(0)
	relay.interrupt()
	relay.exits(0)

	relay = t.serve(args...)
	t.run("result", first.Run).prints("APPLES")
	last := t.run("ask", "--json", "plums").reply()
	relay.kill()

	t.serve(args...)
	t.run("result", last.Run).prints("PLUMS")
	remembers(t, first.Conversation, "APPLES")
	t.run("status", "--state-dir", "state").exits(0)
}

func logIn(t *trial) {
	t.serve("--tls", "--state-dir", "state", "--", t.self, "act", "upper")
	t.env = append(t.env, "RELAY_TARGET=", "RELAY_ACCESS_KEY=")
	link := strings.TrimSpace(t.run("invite", "colleague", "--state-dir", "state").exits(0))
	for range 2 { // the second replaces the first
		t.start(link+"\r\n", "login", "shouter").exits(0)
	}
	t.run("ask", "hello").prints("HELLO")
	t.run("revoke", "colleague", "--state-dir", "state").exits(0)
	t.run("ask", "--json", "hello").fails("UNAUTHORIZED")
	t.run("logout", "shouter").exits(0)
}

func comeUp(t *trial) {
	t.env = append(t.env, "RELAY_ACCESS_KEY=")
	up := t.run("up", "--foreground", "--host", "127.0.0.1", "--port", "0", "--name", "shouter", "--", t.self, "act", "upper")
	eventually("relay is up", func() bool {
		check(!up.exited(), "relay up ended: %s", up.stderr())
		return strings.Contains(up.stdout(), "https://")
	})
	t.run("status").exits(0)
	t.start(t.run("invite", "colleague").exits(0), "login").exits(0)
	t.run("ask", "hello").prints("HELLO")
	up.interrupt()
	up.exits(0)
}

func timeOut(t *trial) {
	t.serve("--execution-timeout", "5s", "--", t.self, "act", "parent")
	ask := t.run("ask", "--json", "wait")
	awaitEnd := t.grandchild()
	ask.fails("EXECUTION_TIMEOUT")
	awaitEnd()
}

func killRelay(t *trial) {
	relay := t.serve("--", t.self, "act", "parent")
	t.run("ask", "--detach", "wait").exits(0)
	awaitEnd := t.grandchild()
	relay.kill()
	awaitEnd()
}

func interruptAsk(t *trial) {
	t.serve("--", t.self, "act", "parent")
	ask := t.run("ask", "wait")
	awaitEnd := t.grandchild()
	ask.interrupt()
	ask.exits(130)
	awaitEnd()
}

func interruptServe(t *trial) {
	relay := t.serve("--drain-timeout", "1s", "--", t.self, "act", "parent")
	ask := t.run("ask", "--json", "wait")
	awaitEnd := t.grandchild()
	relay.interrupt()
	relay.exits(0)
	// The command had its time to drain, so the key press did not reach it.
	ask.fails("SHUTTING_DOWN")
	awaitEnd()
}
