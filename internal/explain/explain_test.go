package explain_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

const program = `#include "Cmm.h"
// </script><script>document.body.dataset.ran = 1</script> <!-- $SCRIPT шум
static scramble(W_ x) { return (x ^ 4095); }

total(W_ list) {
  W_ sum; sum = 0;
next:
  if (list == 0) { return (sum); }
  if (W_[list] == 7) (likely: False) { ccall puts("<b>seven</b>"); }
  (W_ item) = call scramble(W_[list]);
  sum = sum + item / W_[list + 16];
  list = W_[list + 8];
  goto next;
}

halve(W_ x) { return (x >> 1); }
`

// queries are what the tests ask of a page.
const queries = `
	all = (name, what) => [...document.querySelectorAll('[data-name=' + name + '] ' + what)];
	line = (name, text) => all(name, '.lines > div').find(e => e.textContent.includes(text));
	lit = name => all(name, '.lines > .lit').map(e => e.textContent).join('\n');
	marked = (name, mark) => all(name, '.lines > .' + mark).map(e => e.textContent).join('\n');
	story = () => document.querySelector('#story').textContent;
	chosen = () => document.querySelector('select').selectedOptions[0]?.text;`

func TestPage(t *testing.T) {
	b := startBrowser(t)
	open := func(name, text string) {
		page, err := cmmc.Explain(&cmmc.Options{Target: "amd64"}, cmmc.Source{Name: name, Text: text})
		testenv.Check(t, err)
		b.open(page)
		b.evaluate(queries)
	}

	open("<i>list.cmm", strings.ReplaceAll(program, "\n", "\r\n"))
	b.expect(`chosen() === 'scramble' && line('source', '</script><script>') && line('source', '$SCRIPT шум')`)
	b.expect(`document.title === '<i>list.cmm' && !document.querySelector('b, i') && !document.body.dataset.ran`)
	b.click(`line('source', 'goto next')`)
	b.expect(`chosen() === 'total' && location.hash === '#total'`)
	b.press("Escape")

	// From the source to every column.
	b.mouse(`line('source', 'sum + item')`)
	b.expect(`/div/.test(lit('amd64')) && /udiv/.test(lit('arm64')) && /item \//.test(lit('expand')) && lit('ssa') && lit('allocate')`)
	b.expect(`all('graph', '.block.lit').length && !/4095|0xfff/.test(lit('amd64'))`)
	// A call lights the code that was inlined for it, and that code lights both lines.
	b.mouse(`line('source', 'call scramble')`)
	b.expect(`/4095|0xfff/.test(lit('amd64')) && /eor/.test(lit('arm64')) && !/div/.test(lit('arm64'))`)
	b.mouse(`line('arm64', 'eor')`)
	b.expect(`/x \^ 4095/.test(lit('source')) && line('source', 'call scramble').matches('.near') && /xor/.test(lit('amd64'))`)
	b.screenshot("light")

	b.expect(`all('graph', '.loop').length === 1 && all('graph', '.edge.back').length`)
	b.click(`all('graph', '.block.cold').find(e => /(line |cold)9/.test(e.textContent))`)
	b.mouse(`line('source', 'return (sum)')`)
	b.expect(`/seven/.test(lit('source')) && /puts/.test(lit('amd64'))`)
	b.press("Escape")
	b.click(`line('source', 'sum + item')`)
	b.press("ArrowDown")
	b.expect(`/list \+ 8/.test(lit('source'))`)

	background := b.evaluate(`getComputedStyle(document.body).backgroundColor`)
	b.call("Emulation.setEmulatedMedia", fields{"features": []fields{{"name": "prefers-color-scheme", "value": "dark"}}}, nil)
	b.expect(`getComputedStyle(document.body).backgroundColor !== ` + background)
	b.screenshot("dark")
	b.click(`document.querySelector('#theme')`)
	b.expect(`getComputedStyle(document.body).backgroundColor === ` + background)

	b.click(`document.querySelector('#filter')`)
	b.call("Input.insertText", fields{"text": "halv"}, nil)
	b.expect(`chosen() === 'halve' && line('arm64', 'lsr') && all('hoist', 'button')[0].ariaExpanded === 'false'`)
	b.click(`all('hoist', 'button')[0]`)
	b.expect(`line('hoist', 'shr')?.checkVisibility()`)

	// A large procedure keeps few lines in the document, and its blocks apart.
	var large strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&large, "l%d: if (bits64[p] == %[1]d) { bits64[p + 8] = %d; goto l%d; }\n", i, 50000+i, i/3*3)
	}
	open("large.cmm", "f(bits64 p) {\n"+large.String()+"return ();\n}\n")
	b.expect(`all('source', '.lines').length`)
	b.evaluate(`all('source', '> div')[0].scrollTop = 1e6`)
	b.mouse(`line('source', '50998')`)
	b.expect(`/50998/.test(lit('amd64')) && document.querySelectorAll('.lines > div').length < 1000`)
	b.expect(`(boxes => new Set(boxes).size === boxes.length)(all('graph', '.block rect').map(e => e.outerHTML))`)
	b.screenshot("large")

	b.run("search", testSearch)

	open("loops.cmm", loops)
	b.run("changes", testChanges)
	b.run("statements of several lines", testLongStatements)
	b.run("keyboard", testKeyboard)
	b.run("history and filter", testHistory)
	b.run("graph", testGraph)

	open("empty.cmm", "")
	b.expect(`document.body.innerText.includes('no procedures')`)
}

// testSearch expects the large procedure.
func testSearch(b *browser) {
	b.expect(`!line('source', '50500')`)
	b.press("/")
	b.call("Input.insertText", fields{"text": "50500"}, nil)
	b.expect(`/50500/.test(marked('source', 'held.match')) && /^1 of /.test(document.querySelector('#found').value)`)
	b.press("Enter")
	b.expect(`/50500/.test(marked('amd64', 'held.match')) && /^2 of /.test(document.querySelector('#found').value)`)
}

var loops = `#include "Cmm.h"
static twice(W_ x) { return (x + x); }
weigh(W_ list, W_ factor) {
  W_ sum, unused; sum = 0;
  unused = list * 77;
next:
  if (list == 0) { return (sum); }
  (W_ item) = call twice(W_[list]);
  sum = sum + item * W_[factor];
  list = W_[list + 8];
  goto next;
}
hash(W_ p, W_ n) {
  W_ h, i; h = 0; i = 0;
next:
  if (i >= n) { return (h); }
  h = (h >> 3) ^ // not the end;
      (h + W_[p + i * 8]);
  i = i + 1;
  goto next;
}
machine(W_ pc) {
next:
  pc = pc + 1;
  switch (bits8[pc]) {
    case 1, 2, 3, 7: { ccall puts("low"); }
` + manyCases() + `
    default: { return (); }
  }
  goto next;
}
`

func manyCases() string {
	var text strings.Builder
	for i := 10; i < 70; i++ {
		fmt.Fprintf(&text, "case %d: { ccall putchar(%[1]d); }\n", i)
	}
	return text.String()
}

func (b *browser) choose(proc string) {
	b.t.Helper()
	b.press("Escape")
	b.evaluate(fmt.Sprintf("location.hash = %q", proc))
	b.expect(fmt.Sprintf("current.Name === %q && chosen() === %[1]q", proc))
}

func testChanges(b *browser) {
	b.choose("weigh")
	b.click(`line('source', 'call twice')`)
	b.expect(`/inline/.test(story()) && /call/.test(marked('inline', 'deleted')) && marked('inline', 'changed')`)
	b.click(`line('source', 'list * 77')`)
	b.expect(`/77/.test(marked('simplify', 'deleted')) && /simplify/.test(story()) && !/hoist/.test(story())`)
	b.click(`line('source', 'list + 8')`)
	b.expect(`/simplify/.test(story()) && !/inline/.test(story())`)
	b.click(`line('source', 'W_[factor]')`)
	b.expect(`all('hoist', '.moved').length === 1 && /load/.test(marked('hoist', 'moved'))`)
	b.expect(`document.querySelector('[data-name=hoist].touched') && !document.querySelector('[data-name=ssa].touched')`)
	b.expect(`/hoisted this load/.test(story()) && /^9: hoisted this load/.test(lit('remarks')) && line('source', 'W_[factor]').matches('.remarked')`)
	b.click(`[...document.querySelectorAll('#story button')].find(e => e.textContent === 'hoist')`)
	b.expect(`document.querySelector('[data-name=hoist]').getBoundingClientRect().right <= innerWidth`)
	b.screenshot("changes")

	b.choose("hash")
	b.expect(`document.querySelector('[data-name=inline].unchanged')`)
	b.click(`line('source', 'h >> 3')`)
	b.expect(`/unroll/.test(story()) && /shr/.test(marked('unroll', 'changed'))`)
}

func testLongStatements(b *browser) {
	b.choose("hash")
	b.mouse(`line('source', 'p + i * 8')`)
	b.expect(`/shr/.test(lit('amd64'))`)
	b.mouse(`line('amd64', 'shr')`)
	b.expect(`/h >> 3/.test(lit('source')) && /i \* 8/.test(lit('source')) && !/i \+ 1/.test(lit('source'))`)
	b.choose("machine")
	b.mouse(`line('source', 'case 1, 2')`)
	b.expect(`/switch/.test(lit('expand'))`)
}

func testKeyboard(b *browser) {
	b.choose("weigh")
	b.click(`line('source', 'W_[factor]')`)
	b.press("ArrowRight")
	b.expect(`all('graph', '.block.held.lit').length === 1`)
	first := b.evaluate(`all('graph', '.held')[0].dataset.index`)
	b.press("ArrowDown")
	b.expect(`all('graph', '.held')[0].dataset.index - 1 == ` + first)
	b.press("ArrowRight")
	b.expect(`marked('amd64', 'held.lit') && !all('graph', '.held').length`)
	b.press("End")
	b.expect(`/jmp|ret/.test(marked('amd64', 'held')) && lit('source')`)
}

func testHistory(b *browser) {
	b.choose("weigh")
	b.click(`line('source', 'h >> 3')`)
	b.expect(`chosen() === 'hash'`)
	b.click(`document.querySelector('#filter')`)
	b.call("Input.insertText", fields{"text": "m"}, nil)
	b.expect(`chosen() === 'machine' && location.hash === '#machine'`)
	b.call("Input.dispatchKeyEvent", fields{"type": "keyDown", "key": "Backspace", "windowsVirtualKeyCode": 8}, nil)
	b.expect(`document.querySelectorAll('option').length > 1 && chosen() === 'machine' && location.hash === '#machine'`)
	for _, proc := range []string{"hash", "weigh"} {
		b.evaluate(`history.back()`)
		b.expect(fmt.Sprintf("chosen() === %q", proc))
	}
}

func testGraph(b *browser) {
	b.choose("hash")
	b.expect(`all('graph', '.loop-label').some(e => /^loop at 16, unrolled/.test(e.textContent))`)
	b.choose("machine")
	b.expect(`['case 1–3, 7', 'case 69', 'default'].every(text => all('graph', '.cases').some(e => e.textContent === text))`)
	const fits = `(e => e.scrollWidth <= e.clientWidth)(all('graph', '> div')[0])`
	b.expect(fits)
	b.expect(`all('graph', 'svg')[0].viewBox.baseVal.width < 400`) // the cases share a lane
	b.screenshot("cases")
	b.call("Emulation.setDeviceMetricsOverride", fields{"width": 900, "height": 900, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.expect(`innerWidth === 900 && ` + fits)
	width := b.evaluate(`all('graph', 'svg')[0].clientWidth`)
	b.click(`all('graph', '.enlarge')[0]`)
	b.expect(fits + ` && all('graph', 'svg')[0].clientWidth > ` + width)
}
