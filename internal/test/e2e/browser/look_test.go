package browser_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"relay/internal/test/testkit/browser"
)

// reviewer answers like a code review, and fails on a request that ends in "tests".
var reviewer = []string{
	"--name", "code-review", "--description", "Reviews a diff against our checkout. Read-only.", "--",
	"sh", "-c", `case $(cat) in *tests) echo "FAIL: TestRetry (0.02s)"; exit 1;; esac
printf '%s\n' "Two things to fix before merging:" "" "1. retry.go:41 sleeps while it holds the lock." "2. The last error is dropped:" "" "     return fmt.Errorf(\"giving up: %w\", err)"`,
}

func TestLightAndDark(t *testing.T) {
	page, _ := open(t, reviewer...)
	screenshot(t, page, "start")
	page.Ask("Is the new retry loop safe to merge?")
	page.Send("Now run the tests")
	page.Click("#terminal summary")

	for _, scheme := range []string{"light", "dark"} {
		browser.Call(page, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		_, background := luminances(page, "body")
		equal(t, "dark background in "+scheme, background < 0.5, scheme == "dark")
		for _, selector := range []string{
			"#name", "#description", ".brand", ".request", ".answer", ".quiet",
			".message", ".facts", "#prompt", "#send", "#restart", "kbd", "#limits",
		} {
			text, behind := luminances(page, selector)
			if contrast := (max(text, behind) + 0.05) / (min(text, behind) + 0.05); contrast < 4.5 {
				t.Errorf("%s in %s has a contrast of %.1f; WCAG AA wants 4.5", selector, scheme, contrast)
			}
		}
		screenshot(t, page, scheme)
	}
}

func TestPhoneWidth(t *testing.T) {
	const width = 320
	word := strings.Repeat("w", 120)
	for name, args := range map[string][]string{
		"phone":      reviewer,
		"long-words": {"--name", word, "--description", word, "--", "sh", "-c", `echo "$0"; ! grep -q tests`, word},
	} {
		t.Run(name, func(t *testing.T) {
			page, _ := open(t, args...)
			page.Do(chromedp.EmulateViewport(width, 640, chromedp.EmulateMobile, chromedp.EmulateTouch))
			page.Ask("Is the new retry loop safe to merge?")
			page.Send(word[:40] + " and its tests")
			page.Click("#terminal summary")
			equal(t, "page width", browser.Eval[int](page, `document.documentElement.scrollWidth`), width)
			screenshot(t, page, name)
		})
	}
}

// luminances returns WCAG's relative luminance of an element's text and of what lies behind it.
func luminances(page *browser.Page, selector string) (text, background float64) {
	colours := browser.Eval[[2][]float64](page, fmt.Sprintf(`{
		let element = document.querySelector(%q);
		const text = getComputedStyle(element).color;
		while (getComputedStyle(element).backgroundColor === "rgba(0, 0, 0, 0)") element = element.parentElement;
		[text, getComputedStyle(element).backgroundColor].map((colour) => colour.match(/[\d.]+/g).map(Number));
	}`, selector))
	luminance := func(rgb []float64) (sum float64) {
		for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
			if channel := rgb[i] / 255; channel <= 0.04045 {
				sum += weight * channel / 12.92
			} else {
				sum += weight * math.Pow((channel+0.055)/1.055, 2.4)
			}
		}
		return sum
	}
	return luminance(colours[0]), luminance(colours[1])
}

// screenshot leaves a picture to look at, under `go test -artifacts -outputdir DIR`.
func screenshot(t *testing.T, page *browser.Page, name string) {
	t.Helper()
	picture := browser.Run(page, chromedp.FullScreenshot(100))
	if err := os.WriteFile(filepath.Join(t.ArtifactDir(), name+".png"), picture, 0o644); err != nil {
		t.Fatal(err)
	}
}
