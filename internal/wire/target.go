package wire

import (
	"net/url"
	"strconv"
	"strings"
)

// ParseTarget never repeats target in an error, as it may hold a secret.
func ParseTarget(target string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimSpace(target))
	switch {
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "":
		return nil, InvalidTarget.Errorf("the target is not a URL that starts with http:// or https://")
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, InvalidTarget.Errorf("the target must not have a user name, a query or a fragment")
	}
	if port, err := strconv.ParseUint(base.Port(), 10, 16); base.Port() != "" && (err != nil || port == 0) {
		return nil, InvalidTarget.Errorf("the target's port must be from 1 to 65535")
	}
	base.Path, base.RawPath, base.ForceQuery = strings.TrimRight(base.Path, "/"), strings.TrimRight(base.RawPath, "/"), false
	return base, nil
}
