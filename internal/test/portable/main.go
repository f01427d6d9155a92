// Portable tries a relay binary where the tests cannot run: on Windows, under Wine, or under an emulator.
// It needs no other program, as it is also the command that it publishes.
//
//	portable [EMULATOR] RELAY
package main

import (
	"fmt"
	"os"
	"runtime"
)

type step struct {
	name string
	run  func(*trial)
}

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: portable [EMULATOR] RELAY")
		os.Exit(2)
	}
	if os.Args[1] == "act" {
		if err := act(os.Args[2], os.Args[3:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	steps := []step{
		{"serve and ask", serveAndAsk},
		{"a conversation", converse},
		{"files", exchangeFiles},
		{"a state folder, across a stop and a kill", keepState},
		{"invite and login, over TLS", logIn},
		{"up --foreground", comeUp},
		{"a time-out ends the tree", timeOut},
		{"killing relay ends the tree", killRelay},
		{"Ctrl-C in ask", interruptAsk},
		{"Ctrl-C in serve", interruptServe},
	}
	if runtime.GOOS == "windows" {
		steps = append(steps,
			step{"a .cmd file and its arguments", runBatchFile},
			step{"a .cmd file in PATH, not its twin in the workspace", preferPath},
			step{"a command that Windows cannot start", refuseUnrunnable},
			step{"a line for cmd /c", runShellLine})
	}
	status := 0
	for _, s := range steps {
		if err := try(os.Args[1:], s.run); err != nil {
			fmt.Printf("FAIL %s: %v\n", s.name, err)
			status = 1
		} else {
			fmt.Println("ok  ", s.name)
		}
	}
	os.Exit(status)
}
