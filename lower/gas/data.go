package gas

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
)

// AppendDeclaration writes the directives that say what a symbol is, and who can see it.
func AppendDeclaration(text []byte, symbol *object.Symbol) []byte {
	name, kind := Quote(symbol.Name), "object"
	if symbol.Code {
		kind = "function"
	} else if symbol.ThreadLocal {
		kind = "tls_object"
	}
	if !symbol.Local {
		text = fmt.Appendf(text, "\t.globl %s\n", name)
	}
	if strings.HasPrefix(name, ".L") {
		return text
	}
	return fmt.Appendf(text, "\t.type %s, %%%s\n", name, kind)
}

// AppendAlignment pads to a multiple of a power of two.
func AppendAlignment(text []byte, multiple uint64) []byte {
	return fmt.Appendf(text, "\t.p2align %d\n", bits.TrailingZeros64(multiple))
}

var sectionDirectives = [object.NumSections]string{
	object.Text: ".text", object.ROData: ".section .rodata", object.RelROData: `.section .data.rel.ro, "aw"`,
	object.Data: ".data", object.BSS: ".bss", object.ThreadData: `.section .tdata, "awT"`,
}

// AppendData writes a block of data, in its section.
func (n *Names) AppendData(text []byte, data *ir.Data) []byte {
	text = fmt.Appendf(text, "\n\t%s\n", sectionDirectives[object.SectionOf(data)])
	text = AppendAlignment(text, ir.WordSize)
	for i := range data.Items {
		text = n.appendItem(text, &data.Items[i])
	}
	return text
}

func (n *Names) appendItem(text []byte, item *ir.Item) []byte {
	switch item.Kind {
	case ir.ItemLabel:
		symbol := &n.Symbols[item.Symbol]
		return fmt.Appendf(AppendDeclaration(text, symbol), "%s:\n", Quote(symbol.Name))
	case ir.ItemNumber:
		directive := [...]string{1: "byte", 2: "short", 4: "long", 8: "quad"}[item.Type.Size()]
		return fmt.Appendf(text, "\t.%s %#x\n", directive, item.Value&item.Type.Mask())
	case ir.ItemAddress:
		text = n.AppendSymbol(append(text, "\t.quad "...), item.Symbol, int64(item.Value))
		return append(text, '\n')
	case ir.ItemBytes:
		return appendString(text, item.Bytes)
	case ir.ItemZeros:
		return fmt.Appendf(text, "\t.zero %d\n", item.Value)
	}
	return AppendAlignment(text, item.Value)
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
