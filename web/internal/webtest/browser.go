package webtest

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/torq-env/torq/grain/tool/tooltest"
)

// stepTimeout bounds one step, which may wait for a tool to be installed.
const stepTimeout = 3 * time.Minute

// Browser is a tab of Chromium. Any error in its console, a breach of the Content-Security-Policy included, fails the test.
type Browser struct {
	// Context is for chromedp's own functions.
	Context context.Context

	t   testing.TB
	url string
}

// refusedPage is what Chromium logs for a page that comes with a status such as 400, as a refused form does.
var refusedPage = regexp.MustCompile(`the server responded with a status of 4\d\d`)

// Browser starts the chromium on PATH, which can reach nothing but loopback.
func (s *Server) Browser() *Browser {
	t := s.t
	t.Helper()
	tooltest.RequireHeavy(t, "Chromium")
	program, err := exec.LookPath("chromium")
	Check(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.StartTimeout(stepTimeout),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	if s.certificate != nil {
		key := sha256.Sum256(s.certificate.RawSubjectPublicKeyInfo)
		options = append(options, chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(key[:])))
	}
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	tab, closeTab := chromedp.NewContext(allocator)
	messages, read := chromedp.Console(tab), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err != nil {
				return
			}
			isPage := refusedPage.MatchString(message.Text) && filepath.Ext(message.URL) != ".css" && filepath.Ext(message.URL) != ".js"
			if (message.Type == "error" || message.Type == chromedp.ConsoleException) && !isPage {
				t.Errorf("the console says: %s (%s)", message.Text, message.URL)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		<-read
	})
	b := &Browser{tab, t, s.URL}
	b.Do(chromedp.EmulateViewport(1280, 800))
	return b
}

// Do runs chromedp's actions.
func (b *Browser) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Steps(steps...))
}

func run[T any](b *Browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.Context, stepTimeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		shown, _ := chromedp.Run(b.Context, chromedp.Evaluate[string](`document.body.innerText`))
		b.t.Fatalf("%v; the page says:\n%s", err, shown)
	}
	return result
}

// Eval returns the value of a JavaScript expression, or of its promise.
func Eval[T any](b *Browser, expression string) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Go opens a path.
func (b *Browser) Go(path string) {
	b.t.Helper()
	b.Do(chromedp.Navigate(b.url + path))
}

// Click clicks what a CSS selector finds, once that is visible.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Follow clicks a link or a form's button, and waits for the next page.
func (b *Browser) Follow(selector string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.Context, stepTimeout)
	defer cancel()
	if _, err := chromedp.RunResponse(ctx, chromedp.Click(chromedp.CSS(selector))); err != nil {
		b.t.Fatalf("follow %s: %v", selector, err)
	}
}

// Type replaces a field's text, key by key.
func (b *Browser) Type(selector, text string) {
	b.t.Helper()
	b.Do(chromedp.WaitVisible(chromedp.CSS(selector)),
		chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`document.querySelector(%q).value = ""`, selector)),
		chromedp.SendKeys(chromedp.CSS(selector), text))
}

// Paste replaces a field's text at once, line breaks and all.
func (b *Browser) Paste(selector, text string) {
	b.t.Helper()
	Eval[bool](b, fmt.Sprintf(`document.querySelector(%q).focus(), document.activeElement.select(), document.execCommand("insertText", false, %q)`, selector, text))
}

// Expect fails the test unless a JavaScript expression, as text, is what is wanted.
func (b *Browser) Expect(expression, want string) {
	b.t.Helper()
	if got := Eval[string](b, "String("+expression+")"); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// Holds fails the test unless a field has a value.
func (b *Browser) Holds(selector, want string) {
	b.t.Helper()
	b.Expect(fmt.Sprintf(`document.querySelector(%q).value`, selector), want)
}

// Lacks fails the test if a selector finds anything.
func (b *Browser) Lacks(selector string) {
	b.t.Helper()
	b.Expect(fmt.Sprintf(`document.querySelector(%q)?.outerHTML ?? ""`, selector), "")
}

// Wait waits, on this page, until something that a selector finds holds a text.
func (b *Browser) Wait(selector, text string) {
	b.t.Helper()
	holds := fmt.Sprintf(`[...document.querySelectorAll(%s)].some(e => e.textContent.includes(%s))`, strconv.Quote(selector), strconv.Quote(text))
	b.Do(chromedp.Poll[chromedp.Void](holds, chromedp.WithPollingInterval(50*time.Millisecond), chromedp.WithPollingTimeout(0)))
}

// colourRules are the only ones of axe-core that a theme can break.
const colourRules = `runOnly: ["color-contrast", "link-in-text-block"]`

const axeFindings = `axe.run({preload: false, resultTypes: ["violations"], %s}).then(result => result.violations
	.filter(v => v.impact === "serious" || v.impact === "critical")
	.flatMap(v => v.nodes.map(node => v.id + " at " + node.target + ": " + node.failureSummary)))`

// Inspect fails the test at a serious finding of axe-core, or a page wider than its window: dark, at a phone's
// width, and light. Where TORQ_SCREENSHOTS names a folder, it saves NAME-dark.png, -phone.png and -light.png there.
func (b *Browser) Inspect(name string) {
	b.t.Helper()
	axe, err := axeScript()
	Check(b.t, err)
	if !Eval[bool](b, `"axe" in window`) {
		b.Do(chromedp.Evaluate[chromedp.Void](axe))
	}
	for _, view := range []struct {
		name, scheme, rules string
		width               int64
	}{{"dark", "dark", colourRules, 1280}, {"phone", "light", "", 390}, {"light", "light", "", 1280}} {
		_, err := chromedp.Call(b.Context, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
			{Name: "prefers-color-scheme", Value: view.scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
		}})
		Check(b.t, err)
		b.Do(chromedp.EmulateViewport(view.width, 800))
		for _, finding := range Eval[[]string](b, fmt.Sprintf(axeFindings, view.rules)) {
			b.t.Errorf("%s, %s: %s", name, view.name, finding)
		}
		if over := Eval[int](b, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); over > 0 {
			b.t.Errorf("%s, %s: the page is %d px wider than its window", name, view.name, over)
		}
		if dir := os.Getenv("TORQ_SCREENSHOTS"); dir != "" {
			Check(b.t, os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, name+"-"+view.name+".png"), run(b, chromedp.FullScreenshot(100)), 0o644))
		}
	}
}
