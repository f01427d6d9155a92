package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/client"
	"relay/internal/wire"
)

// callFlags are shared by every command that calls a relay.
type callFlags struct {
	Target         string    `placeholder:"URL" help:"The relay's address, a link, a login or LOGIN/CAPABILITY (default: RELAY_TARGET, else your only login)."`
	Capability     string    `placeholder:"NAME" help:"Which of its capabilities, if it has several."`
	AccessKey      string    `placeholder:"KEY" help:"Its key (default: the link's or login's, else RELAY_ACCESS_KEY)."`
	Pin            string    `placeholder:"SHA256" help:"Trust only the server with this public key."`
	ExpectAgent    string    `placeholder:"NAME" help:"Refuse to call a relay with another name."`
	CallerID       string    `placeholder:"ID" help:"Who you are to the relay (default: RELAY_CALLER_ID, else a saved random ID)."`
	RequestTimeout timeLimit `placeholder:"TIME" help:"Give up after this long; ask also stops its run."`
	JSON           bool      `help:"Print one JSON object: a success on stdout, a failure on stderr."`
}

// targetsFlag is for commands that can use several relays.
type targetsFlag struct {
	Target []string `sep:"none" placeholder:"URL" help:"An address, a link or a login. Repeatable (default: RELAY_TARGET, else every login)."`
}

func (f *targetsFlag) resolve(out *output) ([]client.Login, error) {
	return client.ResolveAll(f.Target, func(format string, args ...any) { out.note("relay: warning: "+format, args...) })
}

// call gives do a client, within bounded.
func (f *callFlags) call(out *output, needsID bool, do func(context.Context, *caller.Client) error) error {
	return f.bounded(out, func(ctx context.Context) error {
		relay, err := f.options().Open(needsID)
		if err != nil {
			return err
		}
		return do(ctx, relay)
	})
}

// bounded gives do a context that Ctrl-C and --request-timeout end.
func (f *callFlags) bounded(out *output, do func(context.Context) error) (err error) {
	out.json = f.JSON
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		<-interrupts
		signal.Stop(interrupts) // a second Ctrl-C ends the program at once
		cancel()
	}()
	bounded := ctx
	if wait := time.Duration(f.RequestTimeout); wait > 0 {
		var release context.CancelFunc
		bounded, release = context.WithTimeoutCause(ctx, wait,
			api.ConnectionError.Errorf("timed out after %v (--request-timeout)", wait).WithHint("allow more time, or leave --request-timeout out"))
		defer release()
	}
	if err = do(bounded); err != nil && ctx.Err() != nil {
		interrupted := wire.AsError(err, api.Cancelled)
		interrupted.Status = 0
		return errors.Join(interrupted, errInterrupted)
	}
	return err
}

func (f *callFlags) options() client.Options {
	return client.Options{Target: f.Target, Capability: f.Capability, AccessKey: f.AccessKey, Pin: f.Pin, ExpectAgent: f.ExpectAgent, CallerID: f.CallerID}
}

// repeated returns the flags that a later command needs to reach the same run.
func (f *callFlags) repeated() []string {
	var words []string
	// A link is a secret. One in RELAY_TARGET will still be there.
	if target := setting(f.Target, "RELAY_TARGET"); target != "" && !strings.Contains(target, "#") {
		words = []string{"--target", target}
	} else if f.Target != "" {
		words = []string{"--target", "THE_SAME_LINK"}
	}
	if f.Pin != "" {
		words = append(words, "--pin", f.Pin)
	}
	if f.Capability != "" {
		words = append(words, "--capability="+f.Capability)
	}
	if f.CallerID != "" {
		words = append(words, "--caller-id="+f.CallerID)
	}
	if f.JSON {
		words = append(words, "--json")
	}
	return words
}
