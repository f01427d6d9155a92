package wire

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"net/url"
	"strconv"
	"strings"

	"relay/caller/api"
)

// Link is a relay's address, with the key and pin that its fragment may carry.
type Link struct {
	URL      *url.URL
	Key, Pin string
}

// String includes the key.
func (l Link) String() string {
	fragment := url.Values{}
	if l.Key != "" {
		fragment.Set("key", l.Key)
	}
	if l.Pin != "" {
		fragment.Set("pin", l.Pin)
	}
	return strings.TrimSuffix(l.URL.String()+"/#"+fragment.Encode(), "#")
}

// ParseLink reads a link or a bare address. Its errors never repeat either, as it may hold a secret.
func ParseLink(target string) (link Link, err error) {
	address, fragment, _ := strings.Cut(strings.TrimSpace(target), "#")
	base, err := url.Parse(address)
	switch {
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "":
		return link, api.InvalidTarget.Errorf("the target is not a URL that starts with http:// or https://")
	case base.User != nil || base.RawQuery != "":
		return link, api.InvalidTarget.Errorf("the target must not have a user name or a query")
	}
	if port, err := strconv.ParseUint(base.Port(), 10, 16); base.Port() != "" && (err != nil || port == 0) {
		return link, api.InvalidTarget.Errorf("the target's port must be from 1 to 65535")
	}
	base.Path, base.RawPath, base.ForceQuery = strings.TrimRight(base.Path, "/"), strings.TrimRight(base.RawPath, "/"), false
	fields, err := url.ParseQuery(fragment)
	if err != nil || fragment != "" && fields.Get("key")+fields.Get("pin") == "" {
		return link, api.InvalidTarget.Errorf("the link has no key after its #").WithHint("copy the whole link, and put it in quotes")
	}
	link = Link{URL: base, Key: fields.Get("key")}
	if fields.Has("pin") {
		link.Pin, err = ParsePin(fields.Get("pin"))
	}
	return link, err
}

// PinOf returns the SHA-256 of a certificate's public key, in hex.
func PinOf(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	return hex.EncodeToString(sum[:])
}

// ParsePin returns a pin as PinOf writes it.
func ParsePin(pin string) (string, error) {
	sum, err := hex.DecodeString(strings.TrimSpace(pin))
	if err != nil || len(sum) != sha256.Size {
		return "", api.InvalidTarget.Errorf("the pin is not 64 hexadecimal digits").WithHint("copy the whole pin or link from the publisher")
	}
	return hex.EncodeToString(sum), nil
}
