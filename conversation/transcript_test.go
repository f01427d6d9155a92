package conversation_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"relay/conversation"
)

func record(limit int, turns ...conversation.Turn) conversation.History {
	claim := conversation.New(conversation.Config{MaxHistoryBytes: limit}).Start("ann")
	defer claim.Release()
	for _, turn := range turns {
		claim.Record(turn)
	}
	return claim.History()
}

// size is what the turns add to a prompt.
func size(turns ...conversation.Turn) (total int) {
	for _, turn := range turns {
		total += len("\n\nUser: " + turn.User + "\n\nAssistant: " + turn.Assistant)
	}
	return total
}

func TestHistoryKeepsTheNewestTextWithinItsBound(t *testing.T) {
	words := rapid.StringOfN(rapid.RuneFrom([]rune("aé語😀\n")), 0, 60, -1)
	turn := rapid.Custom(func(t *rapid.T) conversation.Turn {
		return conversation.Turn{User: words.Draw(t, "user"), Assistant: words.Draw(t, "assistant")}
	})
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 400).Draw(t, "limit")
		turns := rapid.SliceOfN(turn, 1, 12).Draw(t, "turns")
		history := record(limit, turns...)
		// The labels of one turn are the least that a history can be.
		if got := size(history.Turns...); got > max(limit, size(conversation.Turn{})) {
			t.Fatalf("kept %d bytes", got)
		}
		if prompt := history.Prompt(nil); !utf8.Valid(prompt) {
			t.Fatalf("split a character: %q", prompt)
		}
		if history.Truncated != (size(turns...) > limit) {
			t.Fatalf("Truncated is %t after %d bytes", history.Truncated, size(turns...))
		}
		for size(turns...) > limit {
			turns = turns[1:]
		}
		if newest := history.Turns[max(0, len(history.Turns)-len(turns)):]; !slices.Equal(newest, turns) {
			t.Fatalf("kept %q, though %q fit", history.Turns, turns)
		}
	})
}

func TestATurnThatIsTooLargeKeepsBothEndsOfBothSides(t *testing.T) {
	long := "<" + strings.Repeat("語", 500) + ">"
	for _, turn := range []conversation.Turn{{User: long, Assistant: "<>"}, {User: "<>", Assistant: long}, {User: long, Assistant: long}} {
		kept := record(200, turn).Turns[0]
		for _, side := range []string{kept.User, kept.Assistant} {
			if !strings.HasPrefix(side, "<") || !strings.HasSuffix(side, ">") || size(kept) < 190 {
				t.Errorf("kept %q", kept)
			}
		}
	}
}
