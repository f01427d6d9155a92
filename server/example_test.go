package server_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"log/slog"
	"net"

	"relay/caller"
	"relay/server"
)

func Example() {
	ctx, key := context.Background(), rand.Text()
	relay, err := server.New(
		server.Config{AccessKey: key, Log: slog.New(slog.DiscardHandler)},
		server.Capability{Name: "shout", Command: []string{"tr", "a-z", "A-Z"}},
	)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		if err := relay.Serve(listener); err != nil {
			log.Print(err)
		}
	}()

	client, err := caller.New(caller.Config{Target: "http://" + listener.Addr().String(), AccessKey: key})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	reply, err := client.Ask(ctx, caller.Request{Input: []byte("hello")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Capability, reply.Result)

	if err := relay.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: shout HELLO
}
