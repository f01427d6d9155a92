//go:build unix

package process

import "os/exec"

func lookPath(name string) (string, error) { return exec.LookPath(name) }
