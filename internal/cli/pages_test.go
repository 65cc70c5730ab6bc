//go:build integration

package cli_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"chiphours/internal/testenv"
)

// await outlasts a navigation, during which the page cannot be asked.
func (p tab) await(text string) {
	p.Helper()
	testenv.Eventually(p, "the page shows "+text, func() bool {
		shown, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		return err == nil && strings.Contains(shown, text)
	})
}

func TestIntegrationPagesFromSignInToAJob(t *testing.T) {
	server := newServer(t, "--read-token", "reader").start()
	page := openPage(t, server.url)
	page.do(chromedp.SendKeys(chromedp.CSS("#token"), "wrong\n"))
	page.await("not this server's read token")
	page.do(chromedp.SendKeys(chromedp.CSS("#token"), "reader\n"))
	page.await("chiphours push logs/ --follow --server " + server.url)

	server.post(liveJob("small", "ads", 8) + liveJob("large", "research", 512) + steady(hostileName, 1, 10, 10))
	page.await("3 jobs")
	page.requireText("tbody tr", "large")
	page.requireText("tbody tr:last-child", "<img src=x onerror=alert(1)>")

	page.do(chromedp.Click(chromedp.CSS(`.groupings a[href$="by=team"]`)))
	page.await("no team")
	page.requireText(".card h2", "research")

	page.do(chromedp.Click(chromedp.CSS("tbody a")))
	page.await("Where the time went")
	page.await("Updated at")
	page.mouse(chromedp.MouseMoved, 0.5) // the charts still work after a refresh
	page.requireText(".tooltip", "recovery, 3m 20s")

	page.do(chromedp.MouseEvent(chromedp.MouseMoved, 1, 1))
	server.Stop(syscall.SIGKILL)
	page.await("these figures are old")
}
