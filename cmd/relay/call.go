package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/wire"
)

// callFlags are shared by every command that calls a relay.
type callFlags struct {
	Target         string    `placeholder:"URL" help:"The relay's address, a link or a login (default: RELAY_TARGET, else your only login)."`
	Capability     string    `placeholder:"NAME" help:"Which of its capabilities, if it has several."`
	AccessKey      string    `placeholder:"KEY" help:"Its key (default: the link's or login's, else RELAY_ACCESS_KEY)."`
	Pin            string    `placeholder:"SHA256" help:"Trust only the server with this public key."`
	ExpectAgent    string    `placeholder:"NAME" help:"Refuse to call a relay with another name."`
	CallerID       string    `placeholder:"ID" help:"Who you are to the relay (default: RELAY_CALLER_ID, else a saved random ID)."`
	RequestTimeout timeLimit `placeholder:"TIME" help:"Give up after this long; ask also stops its run."`
	JSON           bool      `help:"Print one JSON object: a success on stdout, a failure on stderr."`
}

// call gives do a client, within bounded.
func (f *callFlags) call(out *output, needsID bool, do func(context.Context, *caller.Client) error) error {
	return f.bounded(out, func(ctx context.Context) error {
		client, err := f.client(needsID)
		if err != nil {
			return err
		}
		return do(ctx, client)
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

func (f *callFlags) config() (caller.Config, error) {
	target, err := resolveTarget(setting(f.Target, "RELAY_TARGET"))
	config := configOf(target)
	config.AccessKey = cmp.Or(strings.TrimSpace(f.AccessKey), target.Key, setting("", "RELAY_ACCESS_KEY"))
	config.Capability, config.Pin = strings.TrimSpace(f.Capability), cmp.Or(f.Pin, target.Pin)
	config.CallerID, config.ExpectAgent = setting(f.CallerID, "RELAY_CALLER_ID"), f.ExpectAgent
	return config, err
}

func (f *callFlags) client(needsID bool) (*caller.Client, error) {
	config, err := f.config()
	if err != nil {
		return nil, err
	}
	if config.CallerID == "" {
		if config.CallerID, err = savedCallerID(); err != nil && needsID {
			return nil, api.LocalError.Errorf("cannot keep a caller ID: %v", err).
				WithHint("set RELAY_CALLER_ID to a random value, and use the same one each time")
		}
	}
	return caller.New(config)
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
