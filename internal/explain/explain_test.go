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
	b.click(`all('graph', '.block.cold').find(e => /line 9/.test(e.textContent))`)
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
	b.expect(`chosen() === 'halve' && line('arm64', 'lsr') && all('inline', 'button')[0].ariaExpanded === 'false'`)
	b.click(`all('inline', 'button')[0]`)
	b.expect(`line('inline', 'x >> 1')?.checkVisibility()`)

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

	open("empty.cmm", "")
	b.expect(`document.body.innerText.includes('no procedures')`)
}
