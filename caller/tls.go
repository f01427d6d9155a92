package caller

import (
	"crypto/tls"
	"errors"

	"relay/caller/api"
	"relay/internal/wire"
)

// trusting trusts exactly the key with this pin, under any name. With no pin,
// it trusts the system's authorities.
func trusting(pin string) *tls.Config {
	if pin == "" {
		return nil
	}
	return &tls.Config{
		InsecureSkipVerify: true, // the handshake still proves that the server holds the key
		VerifyConnection: func(state tls.ConnectionState) error {
			if wire.PinOf(state.PeerCertificates[0]) != pin {
				return api.PinMismatch.Errorf("the server's public key is not the pinned one")
			}
			return nil
		},
	}
}

// tlsFailure words a handshake that no retry can mend, and is otherwise nil.
func (c *Client) tlsFailure(err error) error {
	if header, ok := errors.AsType[tls.RecordHeaderError](err); ok && string(header.RecordHeader[:]) == "HTTP/" {
		return api.InvalidTarget.Errorf("%s speaks plain HTTP, and the target starts with https://", c.base.Host).
			WithHint("ask the publisher to pass --tls, or start the target with http:// if you trust the network")
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return api.ConnectionError.Errorf("the certificate of %s is not trusted: %v", c.base.Host, untrusted.Err).
			WithHint("no key was sent; use the publisher's link, or pass --pin with the pin that relay serve printed").WithCause(untrusted)
	}
	return nil
}
