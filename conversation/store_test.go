package conversation_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"relay/conversation"
)

func begin(store *conversation.Store) string {
	claim := store.Start("ann")
	defer claim.Release()
	claim.Record(conversation.Turn{User: "hello"})
	return claim.ID()
}

func resume(t rapid.TB, store *conversation.Store, id string) *conversation.Claim {
	t.Helper()
	claim, err := store.Continue(id, "ann")
	if err != nil {
		t.Fatal(err)
	}
	return claim
}

// expect looks as a stranger, which must not count as a use.
func expect(t *testing.T, store *conversation.Store, kept map[string]bool) {
	t.Helper()
	for id, exists := range kept {
		want := conversation.ErrNotFound
		if exists {
			want = conversation.ErrForbidden
		}
		if _, err := store.Continue(id, "bob"); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestAConversationExistsOnceATurnIsRecorded(t *testing.T) {
	store := conversation.New(conversation.Config{})
	failed := store.Start("ann")
	failed.Release()
	expect(t, store, map[string]bool{failed.ID(): false, begin(store): true})
}

func TestExpiryCountsFromTheEndOfTheLastTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := conversation.New(conversation.Config{})
		idle, busy := begin(store), begin(store)
		turn := resume(t, store, busy)
		time.Sleep(2 * time.Hour)
		store.Sweep()
		expect(t, store, map[string]bool{idle: false, busy: true})
		turn.Release()
		time.Sleep(time.Hour - time.Second)
		expect(t, store, map[string]bool{busy: true})
		time.Sleep(2 * time.Second)
		expect(t, store, map[string]bool{busy: false})
	})
}

func TestTheLeastRecentlyUsedIsEvicted(t *testing.T) {
	store := conversation.New(conversation.Config{MaxConversations: 2})
	a, b := begin(store), begin(store)
	resume(t, store, a).Release()
	expect(t, store, map[string]bool{b: true})
	c := begin(store)
	expect(t, store, map[string]bool{a: true, b: false, c: true})
}

func TestAFullStoreKeepsTurnsUnderWayAndTheNewest(t *testing.T) {
	store := conversation.New(conversation.Config{MaxConversations: 1})
	busy := begin(store)
	turn := resume(t, store, busy)
	older, newest := begin(store), begin(store)
	expect(t, store, map[string]bool{busy: true, older: false, newest: true})
	turn.Release()
	expect(t, store, map[string]bool{busy: true, newest: false})
}

func TestOnlyTheOldestClaimIsReady(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		store := conversation.New(conversation.Config{})
		id := begin(store)
		var all, line []*conversation.Claim
		t.Repeat(map[string]func(*rapid.T){
			"claim": func(t *rapid.T) {
				claim := resume(t, store, id)
				all, line = append(all, claim), append(line, claim)
			},
			// Any claim: the current one, one that gives up, or one released before.
			"release": func(t *rapid.T) {
				if len(all) == 0 {
					t.Skip()
				}
				claim := all[rapid.IntRange(0, len(all)-1).Draw(t, "which")]
				claim.Release()
				line = slices.DeleteFunc(line, func(c *conversation.Claim) bool { return c == claim })
			},
			"": func(t *rapid.T) {
				for place, claim := range line {
					if ready := isReady(claim); ready != (place == 0) {
						t.Fatalf("place %d: ready is %t", place, ready)
					}
				}
			},
		})
	})
}

func isReady(claim *conversation.Claim) bool {
	select {
	case <-claim.Ready():
		return true
	default:
		return false
	}
}
