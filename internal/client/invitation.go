package client

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"

	"relay/internal/text"
	"relay/internal/wire"
)

// Invitation is a message for someone who may never have heard of relay.
// system is what the relay's /download is built for, if it has one.
func Invitation(relayName string, link wire.Link, system string) string {
	const packages = `ask me for a package. They are described in relay's manual, docs/operating.md, under "Installing".`
	install := "If you do not have relay, " + packages
	if where, line := installLine(link, system); line != "" {
		if link.URL.Scheme != "https" {
			where += ". Nothing checks this download, so use it only on a network that you trust"
		}
		install = fmt.Sprintf("If you do not have relay, this line installs it %s:\n\n%s\n\nOn any other system, %s", where, line, packages)
	}
	var warning string
	if link.Pin != "" {
		warning = ", which may warn that it does not know the certificate"
	}
	return fmt.Sprintf(`You can now send requests to %q, which runs on my computer, through a tool called relay.
This link is your key, so keep this message to yourself:

%s

Open it in a browser%s. Or, for a terminal or an agent, run "relay login", paste the link, and try: relay ask "hello"

%s
`, relayName, link, warning, install)
}

// installLine returns a command that installs the relay's own binary, and where it does so.
// Both are empty for a system that it could not tell from others.
func installLine(link wire.Link, system string) (where, line string) {
	curl := "curl -qgfsS --connect-timeout 10 --speed-time 30"
	if pin, _ := hex.DecodeString(link.Pin); len(pin) > 0 {
		// -k waives the certificate's issuer and name. curl still checks the pin, before it sends the key.
		curl += " -k --pinnedpubkey sha256//" + base64.StdEncoding.EncodeToString(pin)
	}
	address, header := link.URL.String()+"/download", "Authorization: Bearer "+link.Key
	if processor, isWindows := strings.CutPrefix(system, "windows-"); isWindows {
		return "in the current folder, from the Command Prompt of Windows on " + processor,
			fmt.Sprintf(`if /i %%PROCESSOR_ARCHITECTURE%%==%s (%s -H "%s" -o relay-new.exe "%s" && .\relay-new.exe version && move /y relay-new.exe relay.exe || del relay-new.exe) else echo This is for another processor.`,
				processor, curl, header, address)
	}
	uname := map[string]string{"linux-amd64": "Linux x86_64", "linux-arm64": "Linux aarch64", "darwin-amd64": "Darwin x86_64", "darwin-arm64": "Darwin arm64"}[system]
	if uname == "" {
		return "", ""
	}
	name := strings.Replace(uname, "Darwin", "macOS", 1)
	script := strings.Join([]string{
		`no() { echo "Not installed: $1" >&2; exit 1; }`,
		`[ "$(uname -sm)" = "` + uname + `" ] || no "this is for ` + name + `"`,
		`mkdir -p ~/.local/bin; cd ~/.local/bin`,
		`trap "rm -f relay.$$" EXIT; trap "exit 1" HUP INT TERM`,
		`t=$(` + curl + ` -H @- -w "%{content_type}" -o relay.$$ ` + text.ShellWord(address) + `)`,
		// A shell would run a proxy's page as a script.
		`[ "$t" = application/octet-stream ] || no "something else answered"`,
		`chmod +x relay.$$; ./relay.$$ version; mv relay.$$ relay; echo Installed ~/.local/bin/relay`,
	}, "; ")
	// On stdin, the key stays out of the list of processes.
	return "on " + name + ", in ~/.local/bin (which must be on your PATH)", "echo " + text.ShellWord(header) + " | sh -ec " + text.ShellWord(script)
}
