package caller

import (
	"net/url"
	"strings"

	"relay/internal/wire"
)

// withCapability leaves a target that already names the capability as it is.
func withCapability(base *url.URL, name string) *url.URL {
	suffix, named := wire.CapabilityPrefix+name, *base
	if !strings.HasSuffix(base.Path, suffix) {
		named.Path, named.RawPath = base.Path+suffix, base.EscapedPath()+wire.CapabilityPrefix+url.PathEscape(name)
	}
	return &named
}
