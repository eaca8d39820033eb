package lower

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/object"
)

// procLister writes a procedure's code, with each source line as a comment where it starts.
type procLister struct {
	w     *worker
	text  []byte
	entry code.Label
	stmt  int32
	shown cmm.Position
}

func (w *worker) list(entry code.Label) []byte {
	symbol := &w.job.symbols[w.proc.Symbol]
	name := code.Quote(symbol.Name)
	l := procLister{w: w, entry: entry, stmt: -2, text: make([]byte, 0, 12*len(w.code.Bytes))}
	l.text = appendDeclaration(append(l.text, '\n'), symbol)
	if w.code.Align > w.job.target.ProcAlign {
		l.text = appendAlignment(l.text, uint64(w.code.Align))
	}
	w.buffer.WriteListing(w.emitter.Backend, &l)
	w.traceListing(entry)
	return fmt.Appendf(l.text, "\t.size %s, .-%[1]s\n", name)
}

func (w *worker) labelName(label, entry code.Label) string {
	if label == entry {
		return w.buffer.SymbolName(w.proc.Symbol)
	}
	return w.buffer.LabelName(label)
}

func (l *procLister) Label(label code.Label) {
	l.text = append(append(l.text, l.w.labelName(label, l.entry)...), ":\n"...)
}

func (l *procLister) Directive(text string) {
	l.text = append(append(append(l.text, '\t'), text...), '\n')
}

func (l *procLister) Instruction(stmt int32, text string) {
	if stmt != l.stmt {
		l.stmt = stmt
		l.showSource(l.w.posOf(stmt))
	}
	l.Directive(text)
}

func (l *procLister) showSource(pos cmm.Pos) {
	const longest = 160
	sources := l.w.job.module.Sources
	at := sources.Position(pos)
	if at.Column = 0; at == l.shown || at.Line == 0 {
		return
	}
	l.text = append(append(append(l.text, '\t'), l.w.job.target.Comment...), ' ')
	if at.File != l.shown.File {
		l.text = append(append(l.text, printable(at.File)...), ':')
	} else {
		l.text = append(l.text, "line "...)
	}
	line := strings.TrimSpace(sources.LineText(pos))
	l.text = append(strconv.AppendInt(l.text, int64(at.Line), 10), ": "...)
	l.text, l.shown = append(append(l.text, printable(line[:min(len(line), longest)])...), '\n'), at
}

// printable keeps a user's text within one line of a comment.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func appendDeclaration(text []byte, symbol *object.Symbol) []byte {
	name, kind := code.Quote(symbol.Name), "object"
	if symbol.Code {
		kind = "function"
	}
	if !symbol.Local {
		text = fmt.Appendf(text, "\t.globl %s\n", name)
	}
	if strings.HasPrefix(name, ".L") {
		return text
	}
	return fmt.Appendf(text, "\t.type %s, %%%s\n", name, kind)
}

func appendAlignment(text []byte, multiple uint64) []byte {
	return fmt.Appendf(text, "\t.p2align %d\n", bits.TrailingZeros64(multiple))
}

var sectionDirectives = [object.NumSections]string{
	object.Text: ".text", object.ROData: ".section .rodata", object.RelROData: `.section .data.rel.ro, "aw"`,
	object.Data: ".data", object.BSS: ".bss",
}

func (j *job) list() []byte {
	prologue := []byte(j.target.ListingPrologue)
	for id, s := range j.symbols {
		if code.NeedsAlias(s.Name) {
			prologue = fmt.Appendf(prologue, "\t.set %s, %s\n", code.Reference(s.Name, cmm.SymbolID(id)), code.Quote(s.Name))
		}
	}
	parts := [][]byte{append(prologue, "\t.text\n"...)}
	for i := range j.procs {
		parts = append(parts, j.procs[i].bytes)
	}
	var text []byte
	for _, data := range j.module.Data {
		text = fmt.Appendf(text, "\n\t%s\n", sectionDirectives[object.SectionOf(data)])
		text = appendAlignment(text, cmm.WordSize)
		for i := range data.Items {
			text = j.appendItem(text, &data.Items[i])
		}
	}
	return slices.Concat(append(parts, text, j.emptyObject().ListExtraSections())...)
}

func (j *job) appendItem(text []byte, item *cmm.Item) []byte {
	switch item.Kind {
	case cmm.ItemLabel:
		symbol := &j.symbols[item.Symbol]
		return fmt.Appendf(appendDeclaration(text, symbol), "%s:\n", code.Quote(symbol.Name))
	case cmm.ItemNumber:
		directive := [...]string{1: "byte", 2: "short", 4: "long", 8: "quad"}[item.Type.Size()]
		return fmt.Appendf(text, "\t.%s %#x\n", directive, item.Value&item.Type.Mask())
	case cmm.ItemAddress:
		if text = append(text, "\t.quad "+code.Reference(j.symbols[item.Symbol].Name, item.Symbol)...); item.Value != 0 {
			text = fmt.Appendf(text, "%+d", int64(item.Value))
		}
		return append(text, '\n')
	case cmm.ItemBytes:
		return appendString(text, item.Bytes)
	case cmm.ItemZeros:
		return fmt.Appendf(text, "\t.zero %d\n", item.Value)
	}
	return appendAlignment(text, item.Value)
}

func appendString(text []byte, bytes string) []byte {
	text = append(text, "\t.ascii \""...)
	for _, c := range []byte(bytes) {
		switch {
		case c == '\n':
			text = append(text, `\n`...)
		case c < ' ' || c > '~' || c == '"' || c == '\\':
			text = fmt.Appendf(text, `\%03o`, c)
		default:
			text = append(text, c)
		}
	}
	return append(text, "\"\n"...)
}
