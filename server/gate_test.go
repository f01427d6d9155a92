package server_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"relay/internal/test/testkit"
	"relay/server"
)

func TestTheSchemesCaseIsFree(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{})
	for _, scheme := range []string{"Bearer ", "bearer ", "BEARER  "} {
		t.Run(scheme, func(t *testing.T) { r.bearing(scheme+testkit.Key).post(t, ask("hi")).ok(t) })
	}
}

func TestTheKeyIsCheckedBeforeTheBodyIsRead(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{})
	for _, authorization := range []string{
		"", "Bearer", testkit.Key, "Basic " + testkit.Key,
		"Bearer " + testkit.Key + "x", "Bearer " + testkit.Key[:16], "Bearer " + strings.ToUpper(testkit.Key),
	} {
		t.Run(authorization, func(t *testing.T) {
			// The body never comes, and a read of it would be answered with 100.
			got := r.send(t, r.bearing(authorization).head(invoke, length(10), "Expect: 100-continue"))
			got.fails(t, 401, "UNAUTHORIZED")
			if got.header.Get("WWW-Authenticate") == "" {
				t.Error("no WWW-Authenticate")
			}
		})
	}
}

func TestWrongKeysGetABurstOfTwentyThenOneASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, server.Capability{}, newPipes())
		wrong := r.bearing("Bearer wrong")
		// Neither the right key nor a missing one is a guess.
		for range 30 {
			r.post(t, "").fails(t, 400, "INVALID_JSON")
			r.bearing("").post(t, "").fails(t, 401, "UNAUTHORIZED")
		}
		for _, guesses := range []int{20, 1, 1} {
			for range guesses {
				wrong.post(t, "").fails(t, 401, "UNAUTHORIZED")
			}
			// Were the right key let in now, guessing could go on.
			if a, b := wrong.post(t, ""), r.post(t, ""); a.body != b.body {
				t.Errorf("a throttled reply tells the keys apart:\n%s%s", a.body, b.body)
			}
			r.post(t, "").fails(t, 429, "RATE_LIMITED")
			time.Sleep(time.Second)
		}
		r.post(t, "").fails(t, 400, "INVALID_JSON")
	})
}

func TestWrongKeysThrottleOnlyTheirOwnAddress(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{})
	other := r.elsewhere(t)
	testkit.Eventually(t, "wrong keys are throttled", func() bool { return r.bearing("Bearer wrong").post(t, "").status == 429 })
	other.post(t, ask("hi")).ok(t)
}
