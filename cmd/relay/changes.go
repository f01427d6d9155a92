package main

import (
	"context"
	"errors"
	"strings"

	"github.com/alecthomas/kong"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/client/checkout"
	"relay/internal/wire"
)

// changesFlag is --with-changes[=BASE]. Only an equals sign gives it a value, so a prompt may follow it.
type changesFlag struct {
	given bool
	base  string
}

func (f *changesFlag) IsBool() bool { return true }

func (f *changesFlag) Decode(ctx *kong.DecodeContext) error {
	if f.given = true; ctx.Scan.Peek().Type == kong.FlagValueToken {
		if f.base = strings.TrimSpace(ctx.Scan.Pop().String()); f.base == "" {
			return errors.New("name a commit after the equals sign, or leave the sign out")
		}
	}
	return nil
}

// addTo puts the caller's own work in the request, and says what that is.
func (f *changesFlag) addTo(ctx context.Context, request *caller.Request, relay *caller.Client, card caller.Card, out *output) error {
	if !f.given {
		return nil
	} else if !card.Has(api.FeatureWorktree) {
		return needsWorktree("--with-changes")
	}
	own, err := checkout.Open(ctx, ".")
	if err != nil {
		return err
	}
	if request.ChangesBase, err = f.findBase(ctx, own, relay); err != nil {
		return err
	}
	changes, err := own.Changes(ctx, request.ChangesBase)
	if err != nil {
		return err
	}
	request.Changes = changes.Patch
	if len(changes.LeftOut) > 0 {
		out.warn("submodules and other repositories are not sent: %s", checkout.Names(changes.LeftOut))
	}
	// A program that reads stderr expects a failure to be all there is.
	say := out.warn
	if out.person {
		say = func(format string, args ...any) { out.note("relay: "+format, args...) }
	}
	if len(changes.Files) == 0 {
		say("your checkout has no changes beyond %.12s", request.ChangesBase)
	} else {
		say("sending your changes beyond %.12s, in %s: %s", request.ChangesBase, countFiles(len(changes.Files)), checkout.Names(changes.Files))
	}
	return nil
}

func (f *changesFlag) findBase(ctx context.Context, own *checkout.Checkout, relay *caller.Client) (string, error) {
	if f.base != "" {
		return own.Base(ctx, f.base)
	}
	commits, err := own.History(ctx, wire.MaxBaseCommits)
	if err != nil {
		return "", err
	}
	return relay.FindBase(ctx, commits)
}
