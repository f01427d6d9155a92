package server_test

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"relay/internal/test/testkit"
	"relay/server"
)

// transcript is what the command read, less the opening line.
func transcript(t *testing.T, got reply) string {
	t.Helper()
	opening, turns, _ := strings.Cut(got.ok(t).Text("result"), "\n\n")
	if !strings.Contains(opening, "conversation") || strings.Contains(opening, "\n") {
		t.Errorf("the opening line is %q", opening)
	}
	return turns
}

const maxWaitingTurns = 128

// fillLine sends one turn more than may wait behind a held one. Its refusal is
// the only sign from outside that the others are waiting.
func fillLine(t *testing.T, r relay, id string) ([]net.Conn, <-chan reply) {
	t.Helper()
	conns := make([]net.Conn, maxWaitingTurns+1)
	replies := make(chan reply, len(conns))
	for i := range conns {
		conns[i] = r.open(t, r.request(next(id, "waiting")))
		go func() { replies <- receive(conns[i]) }()
	}
	(<-replies).fails(t, 429, "BUSY")
	return conns, replies
}

func TestLaterTurnsSeeTheEarlierOnesThatSucceeded(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{Command: sh(`in=$(cat); case $in in *fail) exit 3;; *show) echo "$in";; *) echo "${in##* }!";; esac`)})
	has(t, r.post(t, first(" show")).ok(t), `{"result":" show"}`)
	id := r.begin(t, "one")
	if !strings.HasPrefix(id, "conv_") {
		t.Errorf("the ID is %q", id)
	}
	r.post(t, next(id, "fail")).fails(t, 500, "EXECUTION_FAILED")
	has(t, r.post(t, next(id, "two")).ok(t), `{"conversation_id":"`+id+`","history_truncated":null}`)
	const want = "User: one\n\nAssistant: one!\n\nUser: two\n\nAssistant: two!\n\nUser: show"
	if got := transcript(t, r.post(t, next(id, "show"))); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAConversationBelongsToItsCaller(t *testing.T) {
	t.Parallel()
	longest := strings.Repeat("é", 256)
	r := start(t, server.Capability{}).as(longest)
	id := r.begin(t, "one")
	r.as("bob").post(t, next(id, "two")).fails(t, 403, "CONVERSATION_FORBIDDEN")
	for _, nobody := range []relay{r.as(""), r.as(longest + "x")} {
		nobody.post(t, first("one")).fails(t, 403, "CONVERSATION_FORBIDDEN")
		nobody.post(t, next(id, "two")).fails(t, 403, "CONVERSATION_FORBIDDEN")
		nobody.post(t, ask("alone")).ok(t)
	}
	r.post(t, next(id+"x", "two")).fails(t, 404, "CONVERSATION_NOT_FOUND")
	r.post(t, next(id, "two")).ok(t)
}

func TestAFailedFirstTurnLeavesNoConversation(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{MaxConversations: 1})
	id := r.begin(t, "one")
	failed := r.post(t, first("fail"))
	failed.fails(t, 500, "EXECUTION_FAILED")
	if strings.Contains(failed.body, "conv_") {
		t.Errorf("the failure names a conversation: %s", failed.body)
	}
	// Had it left one, this would have been evicted.
	r.post(t, next(id, "two")).ok(t)
}

func TestAReplySaysWhenItsHistoryWasCut(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{MaxHistoryBytes: 100})
	long := strings.Repeat("語", 100)
	opened := r.post(t, first(long)).ok(t)
	has(t, opened, `{"result":"`+long+`","history_truncated":null}`)
	got := r.post(t, next(opened.Text("conversation_id"), long))
	// A split character would make the echo bytes.
	has(t, got.ok(t), `{"history_truncated":true,"result_base64":null}`)
	if kept, whole := strings.CutSuffix(transcript(t, got), "\n\nUser: "+long); !whole || len(kept) > 100 || !strings.Contains(kept, "語") {
		t.Errorf("want up to 100 bytes of history and all of the new input, got %q", got.body)
	}
}

func TestConversationsExpire(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{ConversationTTL: time.Nanosecond})
	r.post(t, next(r.begin(t, "one"), "two")).fails(t, 404, "CONVERSATION_NOT_FOUND")
}

func TestEvictionSparesAConversationInMidTurn(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{MaxConversations: 2})
	oldest := r.begin(t, "one")
	held := r.open(t, r.request(next(oldest, "hold")))
	r.Pids(t, 1)
	evicted := r.begin(t, "other")
	r.begin(t, "other")
	r.post(t, next(evicted, "two")).fails(t, 404, "CONVERSATION_NOT_FOUND")
	r.as("bob").post(t, next(oldest, "two")).fails(t, 403, "CONVERSATION_FORBIDDEN")
	r.Release(t)
	receive(held).ok(t)
	r.post(t, next(oldest, "three")).ok(t)
}

func TestSimultaneousTurnsRunOneAfterAnother(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{Command: []string{"grep", "-c", "-e", "^User: ", "-e", "^one"}, MaxConcurrency: 1})
	id := r.begin(t, "one")
	var conns []net.Conn
	for range 5 {
		conns = append(conns, r.open(t, r.request(next(id, "more"))))
	}
	var seen []string
	for _, conn := range conns {
		seen = append(seen, receive(conn).ok(t).Text("result"))
	}
	if slices.Sort(seen); !slices.Equal(seen, []string{"2", "3", "4", "5", "6"}) {
		t.Errorf("the turns saw %v User messages", seen)
	}
}

func TestWaitingTurnsHoldNoSlotAndMayBeAbandoned(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{MaxConcurrency: 2})
	id := r.begin(t, "one")
	held := r.open(t, r.request(next(id, "hold")))
	r.Pids(t, 1)
	waiting, _ := fillLine(t, r, id)
	r.post(t, ask("alone")).ok(t)

	for _, conn := range waiting {
		conn.Close()
	}
	testkit.Eventually(t, "every abandoned turn is over", func() bool {
		return strings.Count(r.log.String(), "CANCELLED") == maxWaitingTurns
	})
	r.Release(t)
	receive(held).ok(t)
	if got := transcript(t, r.post(t, next(id, "last"))); strings.Contains(got, "waiting") {
		t.Errorf("an abandoned turn ran: %q", got)
	}
}
