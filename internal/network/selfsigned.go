package network

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"relay/internal/private"
)

const (
	certificateFile = "tls.pem"
	commonName      = "relay"
	day             = 24 * time.Hour
	// lifetime is within the 825 days that Apple's systems accept.
	lifetime    = 820 * day
	renewBefore = 30 * day
	// recheck keeps a burst of handshakes from each reading the system's tables.
	recheck = 2 * time.Second
)

// SelfSigned returns the state folder's certificate for this computer and hosts, making or
// renewing it as needed. With no folder, the certificate is new and is not saved.
func SelfSigned(dir string, hosts ...string) (tls.Certificate, error) {
	if path := filepath.Join(dir, certificateFile); dir != "" {
		if saved, err := LoadCertificate(path, path); err == nil {
			return renewed(saved, dir, hosts), nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return saved, err
		}
	}
	var made tls.Certificate
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err == nil {
		made, err = sign(key, namesFor(hosts))
	}
	if err == nil {
		err = save(made, dir)
	}
	if err != nil {
		return made, fmt.Errorf("cannot make a certificate: %w", err)
	}
	return made, nil
}

// Renewing returns a tls.Config.GetCertificate that keeps SelfSigned's certificate up to date.
func Renewing(current tls.Certificate, dir string, hosts ...string) func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	var mu sync.Mutex
	var checked time.Time
	return func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(checked) >= recheck {
			current, checked = renewed(current, dir, hosts), time.Now()
		}
		return new(current), nil
	}
}

// renewed keeps the key, and so the pin. It leaves alone a certificate that relay did not make.
func renewed(current tls.Certificate, dir string, hosts []string) tls.Certificate {
	key, canSign := current.PrivateKey.(crypto.Signer)
	names := namesFor(hosts)
	if !canSign || current.Leaf.Issuer.CommonName != commonName || isFit(current.Leaf, names) {
		return current
	}
	next, err := sign(key, names)
	if err != nil {
		return current
	}
	_ = save(next, dir) // the key is there already, so a full disk only means renewing again at the next start
	return next
}

func isFit(leaf *x509.Certificate, names []string) bool {
	return time.Now().After(leaf.NotBefore) && time.Until(leaf.NotAfter) > renewBefore && leaf.NotAfter.Sub(leaf.NotBefore) <= lifetime &&
		!slices.ContainsFunc(names, func(name string) bool { return leaf.VerifyHostname(name) != nil })
}

// namesFor adds this computer's names and addresses to hosts, and drops what a certificate cannot hold.
func namesFor(hosts []string) (names []string) {
	computer, _ := os.Hostname()
	short, _, _ := strings.Cut(computer, ".")
	wanted := append([]string{"localhost", "::1", computer, short + ".local"}, hosts...)
	for i, ip := range Addresses(net.IPv6unspecified) {
		// IPv6 addresses change daily, so one is named only where links would have it.
		if ip.To4() != nil || i == 0 {
			wanted = append(wanted, ip.String())
		}
	}
	for _, name := range wanted {
		name = strings.ToLower(strings.TrimSuffix(name, "."))
		if (net.ParseIP(name) != nil || isHostName(name)) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func isHostName(name string) bool {
	return !slices.ContainsFunc(strings.Split(name, "."), func(label string) bool {
		return label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != ""
	})
}

func sign(key crypto.Signer, names []string) (tls.Certificate, error) {
	start := time.Now().Add(-day) // for callers whose clocks are behind
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: commonName}, NotBefore: start, NotAfter: start.Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

func save(certificate tls.Certificate, dir string) error {
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil || dir == "" {
		return err
	}
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Leaf.Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	return private.Place(filepath.Join(dir, certificateFile), both, os.Rename)
}
