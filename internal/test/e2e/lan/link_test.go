package lan_test

import (
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestAnOldLinkFindsItsRelayAndDiscoveryNeedsNoProxy(t *testing.T) {
	t.Parallel()
	lan := newSwitch(t)
	publisher, caller := lan.plugIn("10.7.0.1"), lan.plugIn("10.7.0.9")
	_, link := publisher.serve("--", "echo", "mine")
	publisher.moveTo("10.7.0.3")
	testkit.Eventually(t, "discover goes past the proxy", func() bool {
		discover := caller.relay("discover")
		discover.Env = append(discover.Env, "https_proxy=http://127.0.0.1:9")
		return strings.Contains(testkit.Run(t, discover).Stdout, "https://10.7.0.3:8787")
	})
	asking := testkit.Start(t, caller.relay("ask", "--json", "--target", link, "who"))
	caller.login(link)
	asking.Wait(t).Reply(t)
	if saved := testkit.Run(t, caller.relay("logins")).Stdout; !strings.Contains(saved, "https://10.7.0.3:8787") {
		t.Errorf("the login is %s", saved)
	}
}
