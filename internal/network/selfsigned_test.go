package network

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"
)

func TestRenewalKeepsTheKey(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		age   func(*x509.Certificate)
		stays bool
	}{
		"fit":             {func(*x509.Certificate) {}, true},
		"the user's own":  {func(c *x509.Certificate) { c.RawSubject, c.Subject.CommonName, c.DNSNames = nil, "mine", nil }, true},
		"for 20 years":    {age: func(c *x509.Certificate) { c.NotAfter = now.AddDate(20, 0, 0) }},
		"about to expire": {age: func(c *x509.Certificate) { c.NotAfter = now.Add(day) }},
		"from the future": {age: func(c *x509.Certificate) { c.NotBefore = now.Add(day) }},
		"for other names": {age: func(c *x509.Certificate) { c.DNSNames = []string{"localhost"} }},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				if t.Helper(); err != nil {
					t.Fatal(err)
				}
			}
			dir, hosts := t.TempDir(), []string{"Relay.Example.", "bücher.example", "a b c", ""}
			old, err := SelfSigned(dir, hosts...)
			must(err)
			c.age(old.Leaf)
			der, err := x509.CreateCertificate(rand.Reader, old.Leaf, old.Leaf, old.PrivateKey.(crypto.Signer).Public(), old.PrivateKey)
			must(err)
			old.Leaf, err = x509.ParseCertificate(der)
			must(err)
			must(save(old, dir))

			atStart, err := SelfSigned(dir, hosts...)
			must(err)
			running, err := Renewing(old, "", hosts...)(nil)
			must(err)
			for _, got := range []tls.Certificate{atStart, *running} {
				leaf := got.Leaf
				if leaf.Equal(old.Leaf) != c.stays || !bytes.Equal(leaf.RawSubjectPublicKeyInfo, old.Leaf.RawSubjectPublicKeyInfo) {
					t.Error("the key changed, or the certificate was renewed at the wrong time")
				}
				if !c.stays && (leaf.VerifyHostname("relay.example") != nil || leaf.NotAfter.Sub(leaf.NotBefore) > 825*day || time.Until(leaf.NotAfter) < 365*day) {
					t.Errorf("it is for %v, from %v to %v", leaf.DNSNames, leaf.NotBefore, leaf.NotAfter)
				}
			}
			if again, _ := SelfSigned(dir, hosts...); !again.Leaf.Equal(atStart.Leaf) {
				t.Error("the renewal was not saved")
			}
		})
	}
}
