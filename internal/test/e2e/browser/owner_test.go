package browser_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func ownersPage(t *testing.T, relay *testkit.Relay) *browser.Page {
	page := browser.Open(t, relay.Own(t, "status").Reply(t).Text("page"))
	page.Shows("#description", "shared key")
	return page
}

func rowOf(id string) string { return fmt.Sprintf("[data-id=%q]", id) }

func TestOnlyWhatWasReadIsApproved(t *testing.T) {
	relay, dir := testkit.ServeScript(t, testkit.Hold, "--approve", "--files", "--name", "review", "--state-dir", t.TempDir())
	page, laptop, ci := ownersPage(t, relay), relay.Invite(t, "laptop"), relay.Invite(t, "ci")
	ask := func(caller *testkit.Relay, args ...string) string {
		return caller.Call(t, append([]string{"ask", "--json", "--detach"}, args...)...).Reply(t).Text("run_id")
	}
	withdrawn := ask(ci, "never mind")
	read := ask(laptop, "--file", writeFile(t, "task.md", "Review the \u202echeckout flow"), "do what <b>task.md</b> says\U000e0041")
	contains(t, relay.Own(t, "status", read).Reply(t).Object("attached_text").Text("task.md"), "Review the")
	x, y := centreOf(page, rowOf(read))
	pointAt(page, x, y)
	ci.Call(t, "cancel", "--json", withdrawn).Reply(t)
	unread := ask(ci, "delete everything")
	page.Has(1, "#waiting .gone")
	page.Has(1, rowOf(unread))
	page.Shows("title", "(2) Needs you")
	page.Do(chromedp.MouseClickXY(x, y))
	page.Shows("dialog", "from laptop to review", "<b>task.md</b> saysU+E0041", "Review the U+202Echeckout flow")
	page.Audit("approval")
	saved := downloads(t, page)
	page.Click("dialog .download button")
	saved("task.md", "checkout flow")
	doubleClick(page, ".approve", func() { page.Shows("dialog .pill", "Running") })
	pid := dir.Pids(t, 1)[0]
	page.Click("dialog .close")
	pointAt(page, 0, 0)
	page.Has(1, "#running li")
	page.Audit("now")

	page.Do(chromedp.Focus(chromedp.CSS(rowOf(unread)+" button")), chromedp.KeyEvent(kb.Enter))
	page.Shows("dialog", "delete everything")
	doubleClick(page, ".deny")
	ci.Call(t, "result", unread).Failure(t, 1, "DENIED")
	page.Do(chromedp.KeyEvent(kb.Escape))
	equal(t, "the approved run goes on", pid.Alive(), true)
	page.Click("#running button")
	page.Shows("dialog", "task.md")
	page.Click("dialog .cancel")
	testkit.Gone(t, pid)
}

func TestRunsUsageKeysAndPause(t *testing.T) {
	relay, _ := testkit.ServeScript(t, `in=$(cat); echo "said $in"; echo private >&2; [ "$in" != fail ]`, "--name", "review", "--budget", "runs=40/day", "--state-dir", t.TempDir())
	page := ownersPage(t, relay)
	page.Click(`nav [href="#keys"]`)
	page.Click("#invite")
	page.Fill("#grant-name", "laptop")
	page.Fill("#grant-budgets", "lots")
	page.Click("dialog .primary")
	page.Shows("dialog .error", "runs=50/day")
	page.Audit("invite")
	page.Fill("#grant-budgets", "runs=30/day")
	page.Click("dialog .primary")
	page.Has(1, ".links pre")
	laptop := relay.At(page.Text(".links pre"))
	page.Click("dialog .close")
	failed := relay.Invite(t, "ci").Call(t, "ask", "--json", "fail").Failure(t, 1, "EXECUTION_FAILED").Text("run_id")
	for i := range 26 {
		laptop.Call(t, "ask", "--json", fmt.Sprint("request ", i)).Reply(t)
	}
	page.Has(2, "#key-list li")
	page.Audit("keys")

	page.Click(`nav [href="#runs"]`)
	page.Has(25, "#all-runs li")
	page.Click("#older")
	page.Has(2, "#all-runs li")
	page.Audit("runs")
	page.Click("#all-runs button")
	page.Shows("dialog", "said request 0", "private")
	page.Click("dialog .close")
	choose(page, "#filter-status", "failed")
	page.Has(1, "#all-runs li")
	page.Click("#all-runs button")
	page.Shows("dialog", "status 1", "said fail", "private", failed, "Finished")
	page.Audit("failed")
	page.Click("dialog .close")

	page.Click(`nav [href="#usage"]`)
	page.Shows("#balances", "26 of 30 runs a day", "27 of 40 runs a day")
	page.Shows("#callers", "1 failed", "cost unknown")
	page.Has(2, ".day > div")
	page.Has(1, ".budget")
	page.Audit("usage")

	page.Click("#pause")
	page.Fill("#pause-message", "Back soon")
	page.Click("dialog .primary")
	page.Shows("#pause", "Resume")
	laptop.Call(t, "ask", "--json", "x").Failure(t, 1, "PAUSED")
	page.Click("#pause")
	page.Shows("#pause", "Pause")

	page.Click(`nav [href="#keys"]`)
	page.Click(rowOf("laptop") + " .change")
	page.Fill("#grant-budgets", "runs=26/day")
	page.Click("dialog .primary")
	page.Shows("#key-list", "runs=26/day")
	page.Click(rowOf("laptop") + " .renew")
	page.Click("dialog .primary")
	page.Has(1, ".links pre")
	laptop.Call(t, "runs").Failure(t, 1, "UNAUTHORIZED")
	laptop = relay.At(page.Text(".links pre"))
	laptop.Call(t, "ask", "--json", "x").Failure(t, 1, "BUDGET_EXCEEDED")
	page.Click("dialog .close")
	page.Click(rowOf("laptop") + " .revoke")
	page.Click("dialog .danger")
	page.Has(1, "#key-list li")
	laptop.Call(t, "runs").Failure(t, 1, "UNAUTHORIZED")
}

func TestTheOwnersPageOutlastsARestartAndTellsNoImpostorTheKey(t *testing.T) {
	args := []string{"--state-dir", t.TempDir(), "--", "cat"}
	relay := testkit.Serve(t, args...)
	page := ownersPage(t, relay)
	link := func() *url.URL {
		parsed, _ := url.Parse(relay.Own(t, "status").Reply(t).Text("page"))
		return parsed
	}
	before := link()
	relay = restart(t, relay, func() { page.Has(1, "main[inert]") }, args...)
	relay.Call(t, "ask", "--json", "after the restart").Reply(t)
	page.Shows("#finished", "after the restart")
	page.Has(0, "[inert]")
	if after := link(); after.Host != before.Host || after.Fragment == before.Fragment {
		t.Errorf("want the same address and a new key; %s became %s", before, after)
	}

	// Another program takes the port, and passes the page's requests on to where the relay has gone.
	var taken net.Listener
	relay = restart(t, relay, func() { taken, _ = net.Listen("tcp4", before.Host) }, args...)
	moved := link()
	var heard testkit.Buffer
	impostor := &http.Server{Handler: &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		fmt.Fprintln(&heard, r.In.URL, r.In.Header)
		r.SetURL(&url.URL{Scheme: "http", Host: moved.Host})
	}}}
	go func() { _ = impostor.Serve(taken) }()
	defer impostor.Close()
	testkit.Eventually(t, "the page asks twice for the sealed key", func() bool { return strings.Count(heard.String(), "sealed-key") > 1 })
	page.Shows("#problem", "relay status")
	equal(t, "the impostor has the key", strings.Contains(heard.String(), testkit.LinkKey(moved.String())), false)
}
