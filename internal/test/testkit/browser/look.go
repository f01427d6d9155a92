package browser

import (
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"relay/internal/test/testkit"
)

// axePath is from a package of end-to-end tests.
const axePath = "../../../../.ci/tools/node_modules/axe-core/axe.min.js"

const audit = `window.findings = undefined;
// The page hears of a new size only with its next frame.
new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))).then(() => axe.run({ preload: false, resultTypes: ["violations"] })).then(({ violations }) => {
	const wide = [document.documentElement, ...document.querySelectorAll("dialog, #scroller, #dock")].filter((box) => box.scrollWidth > box.clientWidth + 1);
	window.findings = [
		...violations.flatMap(({ id, nodes }) => nodes.map((node) => id + ": " + node.html.slice(0, 200) + "\n" + node.failureSummary)),
		...wide.map((box) => "it scrolls sideways: " + box.localName + "#" + box.id),
	];
}), 0`

// Audit checks the page with axe-core, at 390 px in dark, and wide in light.
// It leaves pictures to look at, under go test -artifacts -outputdir DIR.
func (p *Page) Audit(name string) {
	p.t.Helper()
	axe, err := os.ReadFile(axePath)
	if err != nil {
		testkit.Lacking(p.t, "run npm install in .ci/tools")
	}
	Eval[int](p, string(axe)+"\n0")
	for _, look := range []struct {
		name, scheme  string
		width, height int64
	}{{"phone-dark", "dark", 390, 800}, {"wide-light", "light", 1200, 860}} {
		Call(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}}})
		p.Do(chromedp.EmulateViewport(look.width, look.height))
		Eval[int](p, audit)
		p.Until(`!!window.findings`)
		for _, finding := range Eval[[]string](p, `findings`) {
			p.t.Errorf("%s, %s: %s", name, look.name, finding)
		}
		if err := os.WriteFile(filepath.Join(p.t.ArtifactDir(), name+"-"+look.name+".png"), Run(p, chromedp.FullScreenshot(100)), 0o644); err != nil {
			p.t.Fatal(err)
		}
	}
}
