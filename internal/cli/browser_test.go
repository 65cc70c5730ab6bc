//go:build integration

package cli_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"chiphours/internal/testenv"
)

// tab is a page in Chromium. Any exception or dialog in it fails the test.
type tab struct {
	*testing.T
	ctx context.Context
}

func openReport(t *testing.T, args ...string) tab {
	path := filepath.Join(t.TempDir(), "report.html")
	succeed(t, append([]string{"report", "--format", "html", "-o", path}, args...)...)
	return openPage(t, "file://"+path)
}

func openPage(t *testing.T, address string) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(t.Context()), 2*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)

	page := tab{t, ctx}
	page.do(chromedp.EmulateViewport(1180, 900))
	if err := chromedp.Listen(ctx, func(event any) {
		if thrown, isException := event.(*runtime.EventExceptionThrown); isException {
			t.Errorf("the page threw %v", thrown.ExceptionDetails)
		}
	}); err != nil {
		t.Fatal(err)
	}
	page.do(chromedp.Navigate(address))
	return page
}

func (p tab) do(actions ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, actions...); err != nil {
		p.Fatal(err)
	}
}

func evaluate[T any](p tab, expression string) T {
	p.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		p.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (p tab) requireText(selector, want string) {
	p.Helper()
	if got := evaluate[string](p, "document.querySelector('"+selector+"').innerText"); !testenv.Says(got, want) {
		p.Errorf("%s shows %q, want %q in it", selector, got, want)
	}
}

// point returns the place on the timeline at a fraction of its width.
func (p tab) point(fraction float64) (x, y float64) {
	box := evaluate[struct{ X, Y, Width float64 }](p, "(({x, y, width}) => ({X: x, Y: y, Width: width}))(document.querySelector('.strip').getBoundingClientRect())")
	return box.X + fraction*box.Width, box.Y + 10
}

func (p tab) mouse(what input.DispatchMouseEventType, fraction float64) {
	x, y := p.point(fraction)
	p.do(chromedp.MouseEvent(what, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

// phone makes the screen small, and one that is touched.
func (p tab) phone() {
	p.do(chromedp.EmulateViewport(390, 800, chromedp.EmulateMobile, chromedp.EmulateTouch))
}

// require takes a condition in JavaScript.
func (p tab) require(condition string) {
	p.Helper()
	if !evaluate[bool](p, "Boolean("+condition+")") {
		p.Errorf("this does not hold: %s", condition)
	}
}

// until waits for a condition in JavaScript. It outlasts a navigation, during which the page cannot be asked.
func (p tab) until(condition string) {
	p.Helper()
	testenv.Eventually(p, condition, func() bool {
		holds, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		return err == nil && holds
	})
}

func (p tab) await(text string) {
	p.Helper()
	p.until(fmt.Sprintf("document.readyState === 'complete' && document.body.innerText.includes(%q)", text))
}

func (p tab) click(selector string) {
	p.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

// requireFit requires that nothing has to be scrolled sideways to be seen.
func (p tab) requireFit() {
	p.Helper()
	const tooWide = `[document.documentElement, ...document.querySelectorAll('.scroll, .card')]
		.filter(box => box.scrollWidth > Math.min(box.clientWidth, screen.width)).map(box => box.innerText.slice(0, 80))`
	if boxes := evaluate[[]string](p, tooWide); len(boxes) > 0 {
		p.Errorf("these are wider than the screen: %q", boxes)
	}
	p.require("[...document.querySelectorAll('[type=search]')].every(box => !box.checkVisibility() || box.offsetWidth > 100)")
}

func (p tab) prefer(scheme string) {
	p.Helper()
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, media); err != nil {
		p.Fatal(err)
	}
}

func TestIntegrationPageHoverAndZoom(t *testing.T) {
	// Of 800 s, steps 5 to 9 are lost from 50 s to 100 s, and the job is down until 700 s.
	page := openReport(t, "testdata/ledger/control-restart.jsonl")
	page.requireText(".goodput", "18.8%")
	page.requireText(".headlines", "recovery, 75.0%")
	page.requireText(".axis", "00:10")
	page.mouse(chromedp.MouseMoved, 0.5)
	page.requireText(".tooltip", "recovery, 10m 00s")

	page.mouse(chromedp.MousePressed, 0.05)
	page.mouse(chromedp.MouseMoved, 0.1)
	page.mouse(chromedp.MouseReleased, 0.1)
	page.requireText(".axis", "00:01:00")
	page.mouse(chromedp.MouseMoved, 0.6)
	page.requireText(".tooltip", "lost progress, 50s")
	page.requireText(".tooltip", "Attempt 1, step 6: 10s")
	if boxes := evaluate[int](page, "new Set([...document.querySelectorAll('svg')].map(s => s.getAttribute('viewBox'))).size"); boxes != 1 {
		t.Errorf("the charts show %d different stretches", boxes)
	}

	page.do(chromedp.Click(chromedp.CSS(`[data-zoom="Infinity"]`)))
	page.mouse(chromedp.MouseMoved, 0.95)
	page.requireText(".tooltip", "productive, 1m 40s")
}

func TestIntegrationPageShowsNamesAsText(t *testing.T) {
	page := openReport(t, file(t, steady(hostileName, 8, 100, 10)+steady("other", 8, 10, 10)))
	page.do(chromedp.ScrollIntoView(chromedp.CSS(".strip")))
	page.mouse(chromedp.MouseMoved, 0.1)
	for _, selector := range []string{".fleet td", ".job h1", ".tooltip"} {
		page.requireText(selector, "</script><img src=x onerror=alert(1)>")
	}
	if images := evaluate[int](page, "document.images.length"); images != 0 {
		t.Errorf("a name became %d images", images)
	}
}

func TestIntegrationPageFitsDarkAndNarrowScreens(t *testing.T) {
	page := openReport(t, example, "--accelerators", "512", "--price", "2.5")
	const background = "getComputedStyle(document.body).backgroundColor"
	page.prefer("light")
	light := evaluate[string](page, background)
	page.prefer("dark")
	if evaluate[string](page, background) == light {
		t.Error("the dark page is as light as the light one")
	}
	page.phone()
	page.requireFit()
	page.requireText("[data-key=disruptions] tbody", "preemption")
}

func TestIntegrationPageScreenshot(t *testing.T) {
	if !*update {
		t.Skip("make screenshot redraws the README's picture")
	}
	page := openReport(t, example)
	page.prefer("light")
	page.do(chromedp.EmulateViewport(1160, 866))
	picture, err := chromedp.Run(page.ctx, chromedp.CaptureScreenshot())
	if err != nil || os.WriteFile("docs/report.png", picture, 0o600) != nil {
		t.Fatal(err)
	}
}
