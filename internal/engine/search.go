package engine

import (
	"strings"

	"relay/internal/wire"
)

// searchBytes is the text after which a page of a search ends, however little it has found.
const searchBytes = 16 << 20

// Search is Conversations for those that have every word of query in their title or turns, in any case.
func (s Session) Search(query string, page wire.Page) (found wire.ConversationList, err error) {
	listed, err := s.Conversations(page)
	found.Next = listed.Next
	read := 0
	for _, summary := range listed.Conversations {
		c, err := s.copyConversation(summary.ConversationID)
		if err != nil {
			continue // it has just gone
		} else if read >= searchBytes {
			found.Next = cursorAt(&c.savedConversation)
			break
		}
		missing := withoutWordsOf(c.Title, strings.Fields(strings.ToLower(query)))
		for number := c.First; number < c.Next+len(c.underWay) && len(missing) > 0; number++ {
			turn, _ := c.turn(number, s.engine)
			missing = withoutWordsOf(turn.Input+"\n"+turn.Result, missing)
			read += len(turn.Input) + len(turn.Result)
		}
		if len(missing) == 0 {
			found.Conversations = append(found.Conversations, summary)
		}
	}
	return found, err
}

func withoutWordsOf(text string, words []string) (rest []string) {
	text = strings.ToLower(text)
	for _, word := range words {
		if !strings.Contains(text, word) {
			rest = append(rest, word)
		}
	}
	return rest
}
