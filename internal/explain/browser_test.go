package explain_test

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// browser drives one tab of a headless Chromium, through the DevTools protocol on a pair of pipes.
type browser struct {
	t       *testing.T
	in      *os.File
	out     *bufio.Reader
	session string
	calls   int
}

type fields map[string]any

func startBrowser(t *testing.T) *browser {
	testenv.AnyHost(t)
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "chromium"), "--headless", "--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir="+t.TempDir(), "--window-size=1600,1000", "--remote-debugging-pipe")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	b := &browser{t: t}
	commands, in, err := os.Pipe()
	testenv.Check(b.t, err)
	out, replies, err := os.Pipe()
	testenv.Check(b.t, err)
	testenv.Check(b.t, out.SetReadDeadline(time.Now().Add(3*time.Minute)))
	b.in, b.out, cmd.ExtraFiles = in, bufio.NewReader(out), []*os.File{commands, replies}
	cmd.Cancel, cmd.WaitDelay = in.Close, 10*time.Second // Chromium ends with its pipe
	testenv.Check(b.t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	testenv.Check(b.t, replies.Close())

	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", fields{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", fields{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.call("Runtime.enable", nil, nil)
	return b
}

// run is t.Run for a test that goes on in the same tab.
func (b *browser) run(name string, test func(*browser)) {
	outer := b.t
	outer.Run(name, func(t *testing.T) {
		b.t = t
		test(b)
	})
	b.t = outer
}

// call sends a command and waits for its result. An exception in the page fails the test.
func (b *browser) call(method string, params fields, result any) {
	b.t.Helper()
	b.calls++
	request, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  fields `json:"params,omitempty"`
	}{b.calls, b.session, method, params})
	testenv.Check(b.t, err)
	_, err = b.in.Write(append(request, 0))
	testenv.Check(b.t, err)
	for {
		message, err := b.out.ReadBytes(0)
		testenv.Check(b.t, err)
		reply := struct {
			ID            int
			Method        string
			Result, Error any
		}{Result: result}
		testenv.Check(b.t, json.Unmarshal(message[:len(message)-1], &reply))
		if reply.Error != nil || reply.Method == "Runtime.exceptionThrown" {
			b.t.Fatalf("%s: %s", method, message)
		}
		if reply.ID == b.calls {
			return
		}
	}
}

// evaluate returns the value of a JavaScript expression, as JSON.
func (b *browser) evaluate(expression string) string {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", fields{"expression": expression, "returnByValue": true},
		&reply)
	if reply.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return string(reply.Result.Value)
}

// expect waits for a JavaScript condition to hold.
func (b *browser) expect(condition string) {
	b.t.Helper()
	for start := time.Now(); b.evaluate("Boolean("+condition+")") != "true"; time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			b.screenshot("failure")
			b.t.Fatalf("never true: %s", condition)
		}
	}
}

func (b *browser) open(page []byte) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), "page.html")
	testenv.Check(b.t, os.WriteFile(path, page, 0o600))
	b.call("Page.navigate", fields{"url": "file://" + path}, nil)
	b.expect(fmt.Sprintf(`location.pathname === %q && document.readyState === "complete"`, path))
}

// mouse moves to the element that an expression gives, and then makes the other events there.
func (b *browser) mouse(element string, events ...string) {
	b.t.Helper()
	b.expect(element)
	var box struct{ X, Y float64 }
	testenv.Check(b.t, json.Unmarshal([]byte(b.evaluate(element+`.scrollIntoViewIfNeeded(); `+element+`.getBoundingClientRect().toJSON()`)), &box))
	for _, event := range append([]string{"mouseMoved"}, events...) {
		b.call("Input.dispatchMouseEvent", fields{
			"type": event, "x": box.X + 9, "y": box.Y + 9, "button": "left", "clickCount": 1,
		}, nil)
	}
}

func (b *browser) click(element string) {
	b.t.Helper()
	b.mouse(element, "mousePressed", "mouseReleased")
}

func (b *browser) press(key string) {
	b.t.Helper()
	b.call("Input.dispatchKeyEvent", fields{"type": "keyDown", "key": key}, nil)
}

// screenshot saves a picture among the test's artifacts, which `go test -artifacts` keeps.
func (b *browser) screenshot(name string) {
	var picture struct{ Data string }
	b.call("Page.captureScreenshot", nil, &picture)
	png, err := base64.StdEncoding.DecodeString(picture.Data)
	testenv.Check(b.t, err)
	testenv.Check(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), png, 0o600))
}
