package network

import (
	"cmp"
	"crypto/tls"
	"fmt"

	"relay/internal/text"
)

// LoadCertificate reads a certificate and its key from PEM files.
func LoadCertificate(certFile, keyFile string) (tls.Certificate, error) {
	cert, certErr := text.ReadFile(certFile)
	key, keyErr := text.ReadFile(keyFile)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return tls.Certificate{}, fmt.Errorf("cannot read the certificate: %w", err)
	}
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	if err != nil {
		return pair, fmt.Errorf("cannot use the certificate in %s (%w): it needs a PEM certificate and its own key, without a passphrase", certFile, err)
	}
	return pair, nil
}
