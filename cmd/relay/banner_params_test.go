package main

import (
	"strings"
	"testing"

	"relay/internal/capability"
	"relay/internal/params"
)

func TestTheBannerNamesRequiredParameters(t *testing.T) {
	chart := capability.Spec{Params: []params.Param{{Name: "region"}, {Name: "weeks", Default: 4}}}
	got := banner{serve: &serveCommand{}, capabilities: []capability.Spec{chart}}.commands()
	if !strings.HasSuffix(got, " -p region=VALUE\n") {
		t.Errorf("got %s", got)
	}
}
