package auth

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"relay/internal/wire"
)

const (
	// PageFile is in a state folder. Without it, the owner's listener takes a new port and open pages stay locked.
	PageFile    = "owner-page.json"
	pageVersion = 1
	secretBytes = 32
)

// OwnerPage is what lets an open page outlast a restart: the same port, and a secret with which it
// unseals each start's new key. A page never sends the secret, so whoever has the port meanwhile learns nothing.
type OwnerPage struct {
	Version int    `json:"version"`
	Port    int    `json:"port"`
	Secret  []byte `json:"secret"`
}

// ListenForOwner listens on loopback, at the port of the last start if that is free.
func ListenForOwner(dir string) (net.Listener, OwnerPage, error) {
	var page OwnerPage
	if saved, _ := os.ReadFile(filepath.Join(dir, PageFile)); wire.Unmarshal(saved, &page) == nil && page.Version == pageVersion && page.Port > 0 && len(page.Secret) == secretBytes {
		if listener, err := net.Listen("tcp4", "127.0.0.1:"+strconv.Itoa(page.Port)); err == nil {
			return listener, page, nil
		}
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, page, fmt.Errorf("cannot listen for the owner's commands: %w", err)
	}
	// A new secret, or whoever has the old port could pass the sealed key to a page there, and be sent it.
	page = OwnerPage{pageVersion, listener.Addr().(*net.TCPAddr).Port, make([]byte, secretBytes)}
	_, _ = rand.Read(page.Secret) // it never fails
	if err := save(dir, PageFile, page); err != nil {
		_ = listener.Close()
		return nil, page, err
	}
	return listener, page, nil
}

// Seal encrypts a key with AES-GCM. The first 12 bytes are the nonce.
func (p OwnerPage) Seal(key string) []byte {
	block, _ := aes.NewCipher(p.Secret) // these fail only for a secret of another size
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer.Seal(nil, nil, []byte(key), nil)
}
