package ir

import (
	"fmt"
	"strings"
)

var sectionNames = [NumSections]string{
	DataSection: "data", ROData: "rodata", RelROData: "relrodata", BSS: "bss", Text: "text", Roots: "roots", ThreadLocal: "tls",
}

func (w *printer) data(d *Data) {
	if len(d.Items) == 0 || d.Items[0].Kind == ItemLabel && w.symbols[d.Items[0].Symbol][0] == '"' {
		return
	}
	w.printf("\nsection %q {\n", sectionNames[d.Section])
	for _, item := range d.Items {
		switch item.Kind {
		case ItemLabel:
			w.visibility(item.Symbol)
			w.put(w.symbols[item.Symbol], ":\n")
		case ItemNumber:
			w.put("  ", item.Type.String(), " ", constantText(item.Type, item.Value, false), ";\n")
		case ItemAddress:
			w.put("  ", w.typeName(I64, item.Signature), " ", w.symbols[item.Symbol])
			if item.Value != 0 {
				w.put(" + ", constantText(I64, item.Value, false))
			}
			w.put(";\n")
		case ItemBytes:
			w.bytes(item.Bytes)
		case ItemZeros:
			w.printf("  bits8[%d];\n", item.Value)
		case ItemAlign:
			w.printf("  align %d;\n", item.Value)
		}
	}
	w.put("}\n")
}

func (w *printer) bytes(text string) {
	end := strings.LastIndexByte(text, 0)
	if end >= 0 {
		w.put("  bits8[] ", quote(text[:end]), ";\n")
	}
	for _, b := range []byte(text[end+1:]) {
		w.printf("  bits8 %d;\n", b)
	}
}

// stringLiteral returns the text, without its NUL, of a symbol that a string literal would make.
func (m *Module) stringLiteral(id SymbolID) (string, bool) {
	if s := &m.Symbols[id]; s.Name == "" && s.Kind == DataSymbol {
		if d := m.Data[s.Index]; d.Section == ROData && len(d.Items) == 2 && d.Items[0].Kind == ItemLabel {
			return strings.CutSuffix(d.Items[1].Bytes, "\x00")
		}
	}
	return "", false
}

func quote(text string) string {
	quoted, afterHex := []byte{'"'}, false
	for _, b := range []byte(text) {
		escape := strings.IndexByte("\n\t\r\"\\", b)
		// A digit cannot follow a hexadecimal escape as itself.
		afterHex = escape < 0 && (b < ' ' || b > '~' || afterHex && strings.IndexByte("0123456789abcdefABCDEF", b) >= 0)
		switch {
		case afterHex:
			quoted = fmt.Appendf(quoted, `\x%02x`, b)
		case escape >= 0:
			quoted = append(quoted, '\\', `ntr"\`[escape])
		default:
			quoted = append(quoted, b)
		}
	}
	return string(append(quoted, '"'))
}
