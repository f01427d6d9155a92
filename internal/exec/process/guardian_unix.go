//go:build unix

package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// guardianScript sleeps until relay's end of stdin closes, then stops the
// groups in the ledger. A command that was only just starting is there by its
// mark, which Linux lets it find. Being a shell, it needs no hook in the host program.
const guardianScript = `read -r _
groups=
while read -r line; do case $line in
	*=*) for found in $(grep -lzxF "$line" /proc/[0-9]*/environ | tr -cd '0-9\n'); do groups="$groups -$found $found"; done;;
	?*) groups="$groups -$line";;
esac; done <&3
kill -s TERM -- $groups
tenths=$1
while [ -n "$groups" ] && [ "$tenths" -gt 0 ]; do
	sleep 0.1; tenths=$((tenths - 1)); alive=
	for group in $groups; do kill -s 0 -- "$group" && alive="$alive $group"; done
	groups=$alive
done
kill -s KILL -- $groups
[ -z "$2" ] || rm -rf -- "$2"`

// Guardian is a process that stops running commands if relay is killed. It
// reads their groups from a ledger only then, so a run costs it no wake-up.
type Guardian struct {
	shell    *exec.Cmd
	lifeline *os.File
	ledger   *os.File
	holders  []*holder

	mu    sync.Mutex
	lines []string // a group, a mark, or nothing
}

// StartGuardian starts a guardian that also removes scratch, if that is set.
// It holds a holder for each process that is to be started early.
func StartGuardian(grace time.Duration, scratch string, holders int) (*Guardian, error) {
	ledger, err := namelessFile()
	if err != nil {
		return nil, err
	}
	stdin, lifeline, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, ledger.Close())
	}
	defer stdin.Close()
	tenths := int(grace / (110 * time.Millisecond)) // each takes a little over its tenth
	shell := exec.Command("/bin/sh", "-c", guardianScript, "relay-guardian", strconv.Itoa(tenths), scratch)
	shell.Stdin, shell.ExtraFiles = stdin, []*os.File{ledger}
	shell.Dir, shell.Env = "/", []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	g := &Guardian{shell: shell, lifeline: lifeline, ledger: ledger}
	for range holders {
		s, err := newHolder()
		if err != nil {
			g.Close()
			return nil, err
		}
		g.holders, shell.ExtraFiles = append(g.holders, s), append(shell.ExtraFiles, s.out)
	}
	if err := shell.Start(); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// replace swaps a line of the ledger for another, where "" is a free one.
func (g *Guardian) replace(old, now string) {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	line := slices.Index(g.lines, old)
	if line < 0 {
		line, g.lines = len(g.lines), append(g.lines, "")
	}
	g.lines[line] = now
	entry := fmt.Appendf(nil, "%127s\n", now)
	_, _ = g.ledger.WriteAt(entry, int64(line*len(entry)))
}

// Close ends the guardian. It does nothing on nil.
func (g *Guardian) Close() {
	if g != nil {
		closeAll(g.lifeline, g.ledger)
		_ = g.shell.Wait()
		for _, s := range g.holders {
			closeAll(s.in, s.out)
		}
	}
}
