package gas

import (
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/code"
)

// Names spells the symbols of an object, and the labels of one of its procedures.
type Names struct {
	Symbols []object.Symbol
	Proc    int // the procedure's number, which makes its labels unique
}

// AppendLabel writes the name of a label.
func (n *Names) AppendLabel(text []byte, l code.Label) []byte {
	text = strconv.AppendInt(append(text, ".L"...), int64(n.Proc), 10)
	return strconv.AppendInt(append(text, '_'), int64(l), 10)
}

// AppendSymbol writes the address of a symbol plus an offset, as an operand.
func (n *Names) AppendSymbol(text []byte, symbol ir.SymbolID, offset int64) []byte {
	if name := n.Symbols[symbol].Name; needsAlias(name) {
		text = append(text, alias(symbol)...)
	} else {
		text = append(text, Quote(name)...)
	}
	if offset > 0 {
		text = append(text, '+')
	}
	if offset != 0 {
		text = strconv.AppendInt(text, offset, 10)
	}
	return text
}

// AppendAliases defines the names that AppendSymbol uses in place of some symbols' own.
func (n *Names) AppendAliases(text []byte) []byte {
	for id, s := range n.Symbols {
		if s.Weak {
			text = append(text, "\t.weak "+Quote(s.Name)+"\n"...)
		}
		if needsAlias(s.Name) && !s.Dropped() {
			text = append(text, "\t.set "+alias(ir.SymbolID(id))+", "+Quote(s.Name)+"\n"...)
		}
	}
	return text
}

// needsAlias reports whether GNU as would read a part of name as a relocation, even in quotes.
func needsAlias(name string) bool { return strings.Contains(name, "@") }

func alias(symbol ir.SymbolID) string { return ".Lalias" + strconv.Itoa(int(symbol)) }

// IsReserved reports whether a name means something else to GNU as, or in a listing, even in quotes.
func IsReserved(name string) bool {
	switch strings.ToLower(name) {
	case ".", ".text", ".data", ".bss", ".rodata", ".data.rel.ro", ".note.gnu-stack", ".startof.", ".sizeof.":
		return true
	}
	return strings.HasPrefix(name, ".L") || name == "_GLOBAL_OFFSET_TABLE_"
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
