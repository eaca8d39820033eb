// Package gas prints code and data for the GNU assembler. It knows the directives, which all targets
// share, and a target prints its own instructions.
package gas

import (
	"fmt"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/code"
)

// RefPrinter is the part of a target that prints its refs.
type RefPrinter interface {
	// RefLines gives the instructions of r at a size, one on each line.
	RefLines(r code.Ref, size int, label string) []string
}

// LineKind says what a line of a listing is.
type LineKind uint8

// The kinds of line.
const (
	Instruction LineKind = iota
	Directive
	Label
)

// Line is a line of a procedure's listing, with no indentation. Its text is valid until the next line.
type Line struct {
	Kind LineKind
	Stmt int32 // as code.Origin.Stmt
	Text []byte
}

// Append writes the line, indented unless it is a label.
func (l Line) Append(text []byte) []byte {
	if l.Kind != Label {
		text = append(text, '\t')
	}
	return append(append(text, l.Text...), '\n')
}

// Procedure is the code of a procedure, ready to print.
type Procedure struct {
	Names
	Items  []code.Item
	Target RefPrinter
	Symbol ir.SymbolID // names the label Entry, unless it is 0
	Entry  code.Label
	CFrame *CFrame // or nil
}

// Lines yields the listing of p.
func (p *Procedure) Lines(yield func(Line) bool) {
	var text []byte
	for i := range p.Items {
		item := &p.Items[i]
		if !p.CFrame.before(item, yield) {
			return
		}
		line := Line{Kind: Directive, Stmt: item.Stmt}
		switch item.Kind {
		case code.ItemInstruction:
			line.Kind, text = Instruction, item.Instruction.AppendGNU(text[:0], &p.Names)
		case code.ItemLabel:
			line.Kind, text = Label, append(p.appendLabel(text[:0], item.Ref.Label), ':')
		case code.ItemRef:
			label := string(p.AppendLabel(text[:0], item.Ref.Label))
			for _, instruction := range p.Target.RefLines(item.Ref, item.Size, label) {
				text = append(text[:0], instruction...)
				if !yield(Line{Instruction, item.Stmt, text}) {
					return
				}
			}
			continue
		default:
			text = p.appendDirective(text[:0], item)
		}
		line.Text = text
		if len(text) > 0 && !yield(line) {
			return
		}
		if item.Kind == code.ItemLabel && item.Ref.Label == p.Entry && !p.CFrame.start(yield) {
			return
		}
	}
	if p.CFrame != nil {
		p.CFrame.started = false
		yieldDirectives(yield, ".cfi_endproc")
	}
}

func (p *Procedure) appendLabel(text []byte, l code.Label) []byte {
	if l == p.Entry && p.Symbol != 0 {
		return append(text, Quote(p.Symbols[p.Symbol].Name)...)
	}
	return p.AppendLabel(text, l)
}

// appendDirective writes an item that is neither code nor a label, or nothing if it has no effect.
func (p *Procedure) appendDirective(text []byte, item *code.Item) []byte {
	switch item.Kind {
	case code.ItemWord:
		return fmt.Appendf(text, ".quad %#x", item.Value)
	case code.ItemDistance:
		text = p.AppendSymbol(append(text, ".long "...), item.Symbol, 0)
		return fmt.Appendf(text, "%+d-., 0", int64(item.Value))
	case code.ItemTableEntry:
		text = p.AppendLabel(append(text, ".long "...), item.Ref.Label)
		return p.AppendLabel(append(text, '-'), code.Label(item.Ref.Arg))
	}
	if item.Value == 1 {
		return text
	}
	text = fmt.Appendf(text, ".p2align %d", bits.TrailingZeros64(item.Value))
	if mostPadding := uint64(item.Ref.Arg); mostPadding < item.Value-1 {
		text = fmt.Appendf(text, ",,%d", mostPadding)
	}
	return text
}
