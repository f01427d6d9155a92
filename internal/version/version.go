// Package version says which relay this is.
package version

import (
	"cmp"
	"runtime/debug"
	"strings"
	"sync"
)

// unreleased is the version of a checkout that has no tag behind it.
const unreleased = "0.2.0"

// release is set by the linker.
var release string

// Number returns the release's version, or else the one that Go stamped from the checkout's tags.
var Number = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok && strings.HasPrefix(info.Main.Version, "v") && !strings.HasPrefix(info.Main.Version, "v0.0.0-") {
		return info.Main.Version[1:]
	}
	return cmp.Or(release, unreleased)
})
