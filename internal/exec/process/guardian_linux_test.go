package process

import (
	"crypto/rand"
	"os/exec"
	"testing"
)

func TestTheGuardianStopsACommandWhoseGroupItNeverLearnt(t *testing.T) {
	guardian, err := StartGuardian(0, "", 0)
	if err != nil {
		t.Fatal(err)
	}
	mark := RunIDVariable + "=run_" + rand.Text()
	guardian.replace("", mark)
	starting := exec.Command("sleep", "30")
	starting.Env = []string{mark}
	if err := starting.Start(); err != nil {
		t.Fatal(err)
	}
	guardian.Close()
	if starting.Wait() == nil {
		t.Error("the command ran to its end")
	}
}
