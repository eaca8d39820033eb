package code

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/cmm"
)

type lineKind uint8

const (
	textLine lineKind = iota
	labelLine
	refLine
)

type line struct {
	kind  lineKind
	stmt  int32
	index int32 // of the label or the ref
	text  string
}

// List gives the assembler text of one instruction. Call it only if b.Listing is set.
func (b *Buffer) List(text string) { b.lines = append(b.lines, line{stmt: b.origin.Stmt, text: text}) }

// Relist changes the text of the instruction that `back` others follow in straight code.
func (b *Buffer) Relist(back int, text string) { b.lines[len(b.lines)-1-back].text = text }

// Listf is List with a format.
func (b *Buffer) Listf(format string, args ...any) { b.List(fmt.Sprintf(format, args...)) }

// LabelName is the name of a label in a listing.
func (b *Buffer) LabelName(l Label) string {
	return ".L" + strconv.Itoa(b.id) + "_" + strconv.Itoa(int(l))
}

// SymbolName is the name of a symbol in a listing.
func (b *Buffer) SymbolName(symbol cmm.SymbolID) string { return Quote(b.Symbols[symbol].Name) }

// IsReserved reports whether a name means something else to GNU as, or in a listing, even in quotes.
func IsReserved(name string) bool {
	switch strings.ToLower(name) {
	case ".", ".text", ".data", ".bss", ".rodata", ".data.rel.ro", ".note.gnu-stack", ".startof.", ".sizeof.":
		return true
	}
	return strings.HasPrefix(name, ".L") || name == "_GLOBAL_OFFSET_TABLE_"
}

// NeedsAlias reports whether GNU as would read a part of name as a relocation, even in quotes.
func NeedsAlias(name string) bool { return strings.Contains(name, "@") }

// Reference is how an operand names a symbol. The listing sets the alias of each that needs one.
func Reference(name string, symbol cmm.SymbolID) string {
	if NeedsAlias(name) {
		return ".Lalias" + strconv.Itoa(int(symbol))
	}
	return Quote(name)
}

// Quote writes a symbol's name so that GNU as reads it as one name.
func Quote(name string) string {
	plain := func(r rune) bool {
		return r == '_' || r == '.' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
	}
	if name[0] <= '9' && name[0] != '.' || strings.ContainsFunc(name, func(r rune) bool { return !plain(r) }) {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(name) + `"`
	}
	return name
}

// Lister receives the listing of a procedure.
type Lister interface {
	Label(l Label)
	Instruction(stmt int32, text string)
	Directive(text string)
}

// WriteListing gives the finished code to out, line by line.
func (b *Buffer) WriteListing(target Resolver, out Lister) {
	for _, l := range b.lines {
		switch {
		case l.kind == labelLine:
			out.Label(Label(l.index))
		case l.kind == refLine:
			b.listRef(target, &b.refs[l.index], l.stmt, out)
		case l.text[0] == '.' && !strings.HasPrefix(l.text, ".inst"):
			out.Directive(l.text)
		default:
			out.Instruction(l.stmt, l.text)
		}
	}
}

func (b *Buffer) listRef(target Resolver, r *placedRef, stmt int32, out Lister) {
	switch r.Kind {
	case refAlign:
		if r.Label == 1 {
			return
		}
		text := ".p2align " + strconv.Itoa(bits.TrailingZeros(uint(r.Label)))
		if int(r.Arg) < int(r.Label)-1 {
			text += ",," + strconv.Itoa(int(r.Arg))
		}
		out.Directive(text)
	case refTableEntry:
		out.Directive(".long " + b.LabelName(r.Label) + "-" + b.LabelName(Label(r.Arg)))
	default:
		for _, text := range target.ListRef(r.Ref, int(r.size), b.LabelName(r.Label)) {
			out.Instruction(stmt, text)
		}
	}
}
