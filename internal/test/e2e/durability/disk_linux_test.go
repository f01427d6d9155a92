package durability_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestAFullDiskIsAClearErrorAndDamagesNothing(t *testing.T) {
	if out, err := exec.Command(testkit.Need(t, "unshare"), "-rm", "true").CombinedOutput(); err != nil {
		testkit.Lacking(t, "cannot make a mount namespace: "+string(out))
	}
	disk := t.TempDir()
	cmd := testkit.Command(t, "serve", "--port", "0", "--state-dir", disk+"/state", "cat")
	cmd.Args = append([]string{"unshare", "-rm", "sh", "-c", `mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@"`, disk}, cmd.Args...)
	cmd.Path = testkit.Need(t, "unshare")
	relay := testkit.StartRelay(t, cmd)
	id := relay.Call(t, "ask", "--json", "--new-conversation", "remember me").Reply(t).Text("conversation_id")

	ballast := fmt.Sprintf("/proc/%d/root%s/ballast", cmd.Process.Pid, disk)
	if err := os.WriteFile(ballast, make([]byte, 2<<20), 0o600); os.IsPermission(err) {
		testkit.Lacking(t, "cannot reach into the relay's mount namespace: "+err.Error())
	}
	failure := relay.Call(t, "ask", "--json", "--conversation", id, strings.Repeat("unsaved ", 10000)).Failure(t, 1, "STORAGE_ERROR")
	if !strings.Contains(failure.Text("message"), "no space left") {
		t.Errorf("got %v", failure)
	}
	if err := os.Remove(ballast); err != nil {
		t.Fatal(err)
	}
	if got := relay.Call(t, "ask", "--json", "--conversation", id, "x").Reply(t).Text("result"); !strings.Contains(got, "remember me") || strings.Contains(got, "unsaved") {
		t.Errorf("the conversation is now %.200q", got)
	}
}

func TestAFullDiskStopsTheStartAndTheUpgrade(t *testing.T) {
	if out, err := exec.Command(testkit.Need(t, "unshare"), "-rm", "true").CombinedOutput(); err != nil {
		testkit.Lacking(t, "cannot make a mount namespace: "+string(out))
	}
	current := t.TempDir()
	relay := testkit.Serve(t, "--state-dir", current, "cat")
	relay.Signal(t, os.Interrupt)
	relay.Wait(t)
	old, err := filepath.Abs(format1 + "/state")
	must(t, err)
	const script = `from=$1; shift; mount -t tmpfs -o size=1m tmpfs "$0" && cp "$from" "$0" || exit
		cat /dev/zero >"$0/ballast" 2>/dev/null; timeout 20 "$@"; ls "$0"; cmp -s "$from" "$0/relay.db"`
	for _, from := range []string{current, old} {
		disk := t.TempDir()
		cmd := testkit.Command(t, "serve", "--port", "0", "--state-dir", disk, "cat")
		cmd.Args = append([]string{"unshare", "-rm", "sh", "-c", script, disk, from + "/relay.db"}, cmd.Args...)
		cmd.Path = testkit.Need(t, "unshare")
		if got := testkit.Run(t, cmd); !strings.Contains(got.Stderr, "free space") || got.Stdout != "ballast\nrelay.db\n" || from == old && got.Code != 0 {
			t.Errorf("from %s: %+v", from, got)
		}
	}
}
