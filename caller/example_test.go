package caller_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"

	"relay/caller"
	"relay/caller/api"
)

func Example() {
	client, err := caller.New(caller.Config{
		Target:    "http://127.0.0.1:8787",
		AccessKey: os.Getenv("RELAY_ACCESS_KEY"),
		CallerID:  rand.Text(), // keep it, to continue a conversation later
	})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	ctx := context.Background()
	reply, err := client.Ask(ctx, caller.Request{Input: []byte("What sold best?"), NewConversation: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Result)

	reply, err = client.Ask(ctx, caller.Request{Input: []byte("And worst?"), ConversationID: reply.ConversationID})
	switch {
	case errors.Is(err, api.Busy):
		fmt.Println("every slot is taken; try again shortly")
	case err != nil:
		log.Fatal(err)
	default:
		fmt.Println(reply.Result)
	}
}
