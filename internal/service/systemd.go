package service

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// systemd is the folder of the user's units.
type systemd string

func newSystemd() (system, error) {
	config, err := os.UserConfigDir()
	if err == nil {
		_, err = systemctl("show", "--property=Version")
	}
	return systemd(filepath.Join(config, "systemd", "user")), err
}

func systemctl(args ...string) (string, error) {
	return control("systemctl", append([]string{"--user"}, args...)...)
}

func unitOf(name string) string { return "relay-" + name + ".service" }

func (s systemd) path(name string) string { return filepath.Join(string(s), unitOf(name)) }

const unitTemplate = `# Written by relay up, which overwrites it. To remove it: relay down %[1]s
[Unit]
Description=relay %[1]s
StartLimitIntervalSec=0

[Service]
ExecStart=%[2]s
Restart=always
RestartSec=2
# Only relay gets SIGTERM, so that running work can finish.
KillMode=mixed
TimeoutStopSec=%[3]d
# A run that takes too much memory must not take the relay with it.
OOMPolicy=continue

[Install]
WantedBy=default.target
`

func (systemd) definition(name string, argv []string, stopTimeout time.Duration) []byte {
	// systemd takes these in an argument, but not in the program's own path.
	if strings.ContainsAny(argv[0], "\"'\\$\n\r\t") {
		argv = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, argv...)
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "$", "$$", "\n", `\n`, "\r", `\r`)
	var words []string
	for _, word := range argv {
		words = append(words, `"`+escape.Replace(word)+`"`)
	}
	return fmt.Appendf(nil, unitTemplate, name, strings.Join(words, " "), int(stopTimeout.Seconds()))
}

func (s systemd) start(name string) error {
	// By its path, since the manager's XDG_CONFIG_HOME need not be this shell's.
	_, err := systemctl("enable", s.path(name))
	if err == nil {
		_, err = systemctl("start", unitOf(name))
	}
	return err
}

func (systemd) stop(name string, _ time.Duration) error {
	if _, err := systemctl("stop", unitOf(name)); err != nil {
		if state, _ := systemctl("show", "--property=ActiveState", "--value", unitOf(name)); state != "inactive" && state != "failed" {
			return err
		}
	}
	// These fail for a unit that is already gone.
	_, _ = systemctl("reset-failed", unitOf(name))
	_, _ = systemctl("disable", "--no-reload", unitOf(name))
	return nil
}

func (systemd) forget() { _, _ = systemctl("daemon-reload") }

func (systemd) ended(name string) string {
	said, err := systemctl("show", "--property=MainPID,NRestarts,ExecMainStatus", unitOf(name))
	fields := strings.Fields(said)
	if padded := "\n" + said + "\n"; err != nil || !strings.Contains(padded, "\nMainPID=0\n") && strings.Contains(padded, "\nNRestarts=0\n") {
		return ""
	}
	return fmt.Sprintf("systemd says %s; see journalctl --user -u %s", strings.Join(fields, ", "), unitOf(name))
}
