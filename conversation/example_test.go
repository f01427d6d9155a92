package conversation_test

import (
	"fmt"
	"log"

	"relay/conversation"
)

func Example() {
	store := conversation.New(conversation.Config{})

	first := store.Start("ann")
	first.Record(conversation.Turn{User: "What is 2+2?", Assistant: "4"})
	first.Release()

	second, err := store.Continue(first.ID(), "ann")
	if err != nil {
		log.Fatal(err)
	}
	defer second.Release()
	<-second.Ready() // waits for any turn that is still under way
	fmt.Printf("%s\n", second.History().Prompt([]byte("And doubled?")))
	// Output:
	// This continues a conversation. Earlier turns come first; answer the last User message.
	//
	// User: What is 2+2?
	//
	// Assistant: 4
	//
	// User: And doubled?
}
