package service

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// launchd has not been run on macOS.
type launchd struct{ folder, domain string }

func newLaunchd() (system, error) {
	home, err := os.UserHomeDir()
	l := launchd{filepath.Join(home, "Library", "LaunchAgents"), fmt.Sprint("gui/", os.Getuid())}
	if err == nil {
		_, err = control("launchctl", "print", l.domain)
	}
	return l, err
}

func labelOf(name string) string { return "relay." + name }

func (l launchd) target(name string) string { return l.domain + "/" + labelOf(name) }

func (l launchd) path(name string) string { return filepath.Join(l.folder, labelOf(name)+".plist") }

const plistTemplate = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>
  <string>%s</string>
  <key>ProgramArguments</key>
  <array>
%s  </array>
  <key>RunAtLoad</key>
  <true/>
  <key>KeepAlive</key>
  <true/>
  <key>ExitTimeOut</key>
  <integer>%d</integer>
</dict>
</plist>
`

func (launchd) definition(name string, argv []string, stopTimeout time.Duration) []byte {
	var words strings.Builder
	for _, word := range argv {
		fmt.Fprintf(&words, "    <string>%s</string>\n", html.EscapeString(word))
	}
	return fmt.Appendf(nil, plistTemplate, labelOf(name), words.String(), int(stopTimeout.Seconds()))
}

func (l launchd) start(name string) error {
	_, err := control("launchctl", "bootstrap", l.domain, l.path(name))
	return err
}

func (l launchd) stop(name string, timeout time.Duration) error {
	_, _ = control("launchctl", "bootout", l.target(name)) // it can return before the process ends
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if _, gone := control("launchctl", "print", l.target(name)); gone != nil {
			return nil
		}
	}
	return fmt.Errorf("launchd has not stopped %s: try launchctl bootout %s", name, l.target(name))
}

func (launchd) forget() {}

func (l launchd) ended(name string) string {
	said, _ := control("launchctl", "print", l.target(name))
	return regexp.MustCompile(`last exit code = \d+.*`).FindString(said)
}
