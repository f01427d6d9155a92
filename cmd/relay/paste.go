package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"relay/caller/api"
	"relay/internal/client"
	"relay/internal/text"
	"relay/internal/wire"
)

const (
	maxPasteBytes = 256 << 10
	// linkTimeout keeps a program that forgot to send the link from waiting for ever.
	linkTimeout = 10 * time.Second
	// A paste has no end but silence: pasteGap after a whole link, and lineGap after what may be part of one.
	pasteGap = 300 * time.Millisecond
	lineGap  = 2 * time.Second
)

// readPaste returns stdin up to its end, or until no more of it comes.
func readPaste() (string, error) {
	terminal := isTerminal(os.Stdin)
	var silence, impatient <-chan time.Time
	if terminal {
		// In its usual mode, a terminal would keep a last line with no end, key and all, for the shell.
		if usual, err := term.MakeRaw(int(os.Stdin.Fd())); err == nil {
			defer func() { _ = term.Restore(int(os.Stdin.Fd()), usual) }()
		}
		fmt.Fprint(os.Stderr, "Paste the link, or the message that it came in, then press Enter. It is not shown.\r\n")
	} else {
		impatient = time.After(linkTimeout)
	}
	var pasted []byte
	decoded := func() string { return string(text.DecodeBytes(pasted)) }
	for pieces, waited := stdinPieces(), false; ; {
		select {
		case piece, more := <-pieces:
			if terminal && bytes.IndexByte(piece, ctrlC) >= 0 {
				return "", errors.Join(api.Cancelled.Errorf("nothing was saved").WithHint("run relay login again when you have the link"), errInterrupted)
			} else if terminal {
				pasted, more = typed(pasted, piece), more && bytes.IndexByte(piece, ctrlD) < 0
			} else {
				pasted = append(pasted, piece...)
			}
			if len(pasted) > maxPasteBytes {
				return "", api.UsageError.Errorf("stdin has more than %d KiB", maxPasteBytes>>10).WithHint("give only the link, or the message that it came in")
			} else if !more {
				return decoded(), nil
			}
			if waited = false; bytes.ContainsAny(bytes.TrimLeft(pasted, " \r\n"), "\r\n") {
				silence = time.After(pasteGap)
			}
		case <-silence:
			if link, err := client.FindLink(decoded()); waited || err == nil && !mayGoOn(link) {
				return decoded(), nil
			} else if terminal || err == nil {
				silence, waited = time.After(lineGap), true
			}
		case <-impatient:
			return decoded(), nil
		}
	}
}

func mayGoOn(link wire.Link) bool { return link.URL.Scheme == "https" && link.Pin == "" }

const ctrlC, ctrlD, ctrlU, backspace, rubOut = 0x03, 0x04, 0x15, 0x08, 0x7f

// typed adds keys to a text, with the editing that the terminal would have done.
func typed(sofar, keys []byte) []byte {
	for _, key := range keys {
		switch key {
		case backspace, rubOut:
			sofar = sofar[:max(0, len(sofar)-1)]
		case ctrlU:
			sofar = nil
		default:
			sofar = append(sofar, key)
		}
	}
	return sofar
}

func stdinPieces() <-chan []byte {
	pieces := make(chan []byte)
	go func() {
		defer close(pieces)
		for {
			piece := make([]byte, 4096)
			n, err := os.Stdin.Read(piece)
			if pieces <- piece[:n]; err != nil {
				return
			}
		}
	}()
	return pieces
}
