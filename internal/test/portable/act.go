package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// addressFile is where a grandchild says that it listens. It is alive while it accepts connections.
const addressFile = "grandchild"

// act is this program as a published command, or as one of its own helpers.
func act(role string, args []string) error {
	switch role {
	case "upper":
		input, err := io.ReadAll(os.Stdin)
		fmt.Printf("%s\r\n", bytes.ToUpper(input))
		return err
	case "fail":
		return errors.New("failing on purpose")
	case "args":
		fmt.Printf("%q", args)
		return nil
	case "copy":
		return os.CopyFS(filepath.Join(os.Getenv("RELAY_OUTPUT_DIR"), "copies"), os.DirFS(os.Getenv("RELAY_INPUT_DIR")))
	case "parent":
		self, err := os.Executable()
		if err != nil {
			return err
		}
		child := exec.Command(self, "act", "listen")
		child.Stdout = os.Stdout
		return child.Run()
	case "listen":
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close()
		defer time.Sleep(3 * patience)
		return os.WriteFile(addressFile, []byte(listener.Addr().String()), 0o600)
	case "ctrl-c":
		pid, err := strconv.Atoi(args[0])
		if err != nil {
			return err
		}
		return pressCtrlC(pid)
	}
	return fmt.Errorf("there is no role %q", role)
}
