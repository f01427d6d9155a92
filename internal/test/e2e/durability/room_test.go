package durability_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"relay/caller"
	"relay/internal/test/testkit"
)

func TestKillsLoseNothingThatARoomAcknowledged(t *testing.T) {
	t.Parallel()
	state, dir := t.TempDir(), t.TempDir()
	serve := func() *testkit.Relay {
		return testkit.Serve(t, "--rooms", "--state-dir", state, "--dir", dir, "--stop-grace", "0", "--", "sh", "-c", testkit.Hold)
	}
	host := serve()
	seats := host.OpenRoom(t, "r", "A,B", "--assign", "BOT=sh")
	as := func(role string) *testkit.Relay {
		return host.At(host.URL + "/#key=" + testkit.LinkKey(seats[role].URL))
	}
	as("A").Room(t, "stick", "take").Reply(t)
	as("A").Room(t, "ask", "BOT", "once", "--wait", "0")
	testkit.Workdir(dir).Pids(t, 1)

	var acknowledged []string
	random := rand.New(rand.NewPCG(3, 5))
	for round := range 8 {
		client, err := caller.New(caller.Config{Target: as("A").URL})
		if err != nil {
			t.Fatal(err)
		}
		for n, last := 0, 1+random.IntN(20); n < 5000; n++ {
			if victim := host.Cmd.Process; n == last {
				time.AfterFunc(time.Duration(random.IntN(3000))*time.Microsecond, func() { _ = victim.Kill() })
			}
			body := fmt.Sprint(round, "-", n)
			if client.Call(t.Context(), "POST", "/v1/room/post", map[string]string{"text": body}, new(any)) != nil {
				break
			}
			acknowledged = append(acknowledged, body)
		}
		host.Wait(t)
		host = serve()
	}

	for more := true; more; {
		page := as("B").Room(t, "inbox").Reply(t)
		for _, message := range page.List("messages") {
			if len(acknowledged) > 0 && message["body"] == acknowledged[0] {
				acknowledged = acknowledged[1:]
			}
		}
		more = page["more"] == true
	}
	if len(acknowledged) > 0 {
		t.Errorf("lost or out of order: %v", acknowledged)
	}
	if stick := as("B").Room(t, "stick").Reply(t); stick["holder"] != "A" {
		t.Errorf("the stick is %v", stick)
	}
	if answer := as("A").Room(t, "ask", "BOT", "once").Reply(t); answer.Object("error")["code"] != "INTERRUPTED" {
		t.Errorf("the question that was cut short got %v", answer)
	}
}
