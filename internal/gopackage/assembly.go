package gopackage

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

// assemblyFile is the text for one architecture. Its data is static, and so needs no register in a plugin.
type assemblyFile struct {
	*generator
	syntax    *mach.GoSyntax
	text      []byte
	data      dataLayout
	constants []*block
	byContent map[string]*block
	labels    map[code.Label]string // of the function in hand
}

// mostUnchecked is the bytes of frame and arguments for which a function need not check its stack. Go keeps 800 for
// such functions, of which the runtime's calls need about half.
const mostUnchecked = 128

// function is the code of an export for one CPU level.
type function struct {
	body      string
	frameSize int
}

func (g *generator) writeAssembly(a Architecture) error {
	f := &assemblyFile{generator: g, syntax: a.Levels[0].Go, byContent: map[string]*block{}}
	var levels [][]function
	for _, target := range a.Levels {
		functions, err := f.compile(target)
		if err != nil {
			return err
		}
		levels = append(levels, functions)
	}
	f.printf("%s\n//go:build %s\n\n#include \"funcdata.h\"\n#include \"textflag.h\"\n", Heading, withAssembly)
	var declarations string
	for i, x := range g.exports {
		baseline, best := levels[0][i], levels[len(levels)-1][i]
		if baseline == best {
			f.addFunction(x, x.name, baseline)
			continue
		}
		baselineName := helperPrefix + "Baseline" + x.name
		best.body = fmt.Sprintf(levelTest, best.body, baselineName)
		f.addFunction(x, x.name, best)
		f.addFunction(x, baselineName, baseline)
		declarations += x.declaration(baselineName, "")
	}
	if declarations != "" {
		f.printf("%s", cpuAssembly)
		declarations = cpuDeclarations + declarations
	}
	for _, b := range slices.Concat(f.data.usedBlocks(), f.constants) {
		f.addData(b)
	}
	if bytes.Contains(f.text, []byte(mach.GoSaveArea)) {
		f.printf("\nGLOBL %s, NOPTR, $%d\n", mach.GoSaveArea, mach.GoSaveAreaBytes)
	}
	g.files["cmm_"+a.Name+".s"] = f.text
	if len(a.Levels) == 1 {
		return nil
	}
	return g.addGoFile("cmm_"+a.Name+".go", withAssembly, declarations)
}

func (f *assemblyFile) printf(format string, args ...any) {
	f.text = fmt.Appendf(f.text, format, args...)
}

func (f *assemblyFile) compile(target *mach.Target) ([]function, error) {
	m, err := f.flattened(target.Machine)
	if err != nil {
		return nil, err
	}
	f.data.add(m)
	options, inGo := f.Lowering, lower.GoOptions{TrapMessage: f.trapMessage}
	options.Debug = false
	if target != f.Shown {
		options.Dump, options.Remark = nil, nil
	}
	for _, x := range f.exports {
		inGo.Signatures = append(inGo.Signatures, mach.GoSignature{Params: fieldsOf(x.params), Results: fieldsOf(x.results)})
	}
	compiled, err := lower.GoAssembly(m, target, options, inGo)
	functions := make([]function, len(compiled))
	for i := range compiled {
		functions[i] = f.list(&compiled[i])
	}
	return functions, err
}

func (f *assemblyFile) addFunction(x *export, name string, fn function) {
	f.printf("\n// func %s%s\n", name, x.signature)
	calls, flags := strings.Contains(fn.body, "\tCALL "), ""
	switch {
	case fn.frameSize == 0 && !calls:
		flags = "NOSPLIT, "
	case fn.frameSize+x.size > mostUnchecked:
	case fn.frameSize == 0 && f.syntax.CallsWithoutFrame:
		flags = "NOSPLIT|NOFRAME, "
	default:
		flags = "NOSPLIT, "
	}
	f.printf("TEXT ·%s(SB), %s$%d-%d\n", name, flags, fn.frameSize, x.size)
	if calls {
		f.printf("\tNO_LOCAL_POINTERS\n")
	}
	f.printf("%s", fn.body)
}

// list gives a function no frame if it names none.
func (f *assemblyFile) list(compiled *lower.GoFunction) (fn function) {
	items := compiled.Items
	f.nameLabels(items)
	var text, line, labels []byte
	var shown string
	for i := range items {
		switch item := &items[i]; item.Kind {
		case code.ItemLabel:
			if name := f.labels[item.Ref.Label]; name != "" && !isData(items[i:]) {
				labels = fmt.Appendf(labels, "\n%s:\n", name)
			}
		case code.ItemAlign:
			// This goes before any labels: on amd64, Go's assembler may hang if a jump leads to it.
			if i > 0 && item.Value > ir.WordSize && !isData(items[i+1:]) {
				text = fmt.Appendf(text, "\tPCALIGN $%d\n", loopAlignment(item))
			}
		case code.ItemInstruction, code.ItemRef:
			if literal, ok := item.Instruction.(code.Text); ok {
				line = append(line[:0], literal...)
			} else {
				line = f.syntax.AppendItem(line[:0], item, compiled.Bytes[item.At:], f)
			}
			if len(line) == 0 {
				continue
			}
			text, labels = append(text, labels...), labels[:0]
			if pos := compiled.Positions[i]; pos != 0 && f.place(pos) != shown {
				text, shown = fmt.Appendf(text, "\t%s\n", f.sourceComment(pos)), f.place(pos)
			}
			if namesStack(line, f.syntax.StackPointer) {
				fn.frameSize = compiled.FrameSize
			}
			text = appendInColumns(text, string(line))
		}
	}
	fn.body = string(text)
	return fn
}

// namesStack also sees the stack pointer in the comment that explains a WORD.
func namesStack(line []byte, stackPointer string) bool {
	isSeparator := func(r rune) bool { return strings.ContainsRune(" ,()[]", r) }
	return slices.ContainsFunc(strings.FieldsFunc(string(line), isSeparator), func(word string) bool {
		return word == stackPointer || word == "sp"
	})
}

// loopAlignment is the least that keeps a loop within as few lines as the alignment that the emitter asks for. Go's
// assembler lays out the code anew, and cannot limit its padding.
func loopAlignment(item *code.Item) uint64 {
	alignment := item.Value
	for alignment/2 > uint64(item.Ref.Arg) && alignment > ir.WordSize {
		alignment /= 2
	}
	return alignment
}

func appendInColumns(text []byte, line string) []byte {
	name, operands, _ := strings.Cut(line, " ")
	if operands == "" || name == "//" {
		return fmt.Appendf(text, "\t%s\n", line)
	}
	return fmt.Appendf(text, "\t%-7s %s\n", name, operands)
}

// isData reports whether some items start with constants, perhaps after their label.
func isData(items []code.Item) bool {
	if len(items) > 0 && items[0].Kind == code.ItemLabel {
		items = items[1:]
	}
	return len(items) > 0 && items[0].Kind == code.ItemWord
}

// nameLabels makes a symbol of each constant, and numbers the labels that branches go to.
func (f *assemblyFile) nameLabels(items []code.Item) {
	f.labels = map[code.Label]string{}
	isTarget := map[code.Label]bool{}
	for _, item := range items {
		if item.Kind == code.ItemRef {
			isTarget[item.Ref.Label] = true
		}
	}
	count := 0
	for i, item := range items {
		if item.Kind != code.ItemLabel {
			continue
		}
		var content []byte
		for next := i + 1; next < len(items) && items[next].Kind == code.ItemWord; next++ {
			content = binary.LittleEndian.AppendUint64(content, items[next].Value)
		}
		if content != nil {
			f.labels[item.Ref.Label] = f.constant(content).name + "<>(SB)"
		} else if isTarget[item.Ref.Label] {
			count++
			f.labels[item.Ref.Label] = fmt.Sprint("L", count)
		}
	}
}

func (f *assemblyFile) constant(content []byte) *block {
	b := f.byContent[string(content)]
	if b == nil {
		b = &block{Section: object.Section{Bytes: content, Size: int64(len(content))}, name: fmt.Sprint("constant", len(f.constants))}
		f.byContent[string(content)], f.constants = b, append(f.constants, b)
	}
	return b
}

// AppendLabel implements code.Names.
func (f *assemblyFile) AppendLabel(text []byte, l code.Label) []byte {
	return append(text, f.labels[l]...)
}

// AppendSymbol implements code.Names.
func (f *assemblyFile) AppendSymbol(text []byte, symbol ir.SymbolID, offset int64) []byte {
	b, start := f.data.locate(symbol)
	return fmt.Appendf(text, "%s<>%+d(SB)", b.name, start+offset)
}

// addData leaves out the zeros.
func (f *assemblyFile) addData(b *block) {
	f.printf("\n")
	content, relocs := b.Bytes, b.Relocs
	for at := 0; at < len(content); {
		if len(relocs) > 0 && int(relocs[0].Offset) == at {
			f.printf("DATA %s<>+%d(SB)/8, $%s\n", b.name, at, f.AppendSymbol(nil, relocs[0].Symbol, relocs[0].Addend))
			at, relocs = at+ir.WordSize, relocs[1:]
			continue
		}
		end := min(at+ir.WordSize, len(content))
		if len(relocs) > 0 {
			end = min(end, int(relocs[0].Offset))
		}
		if piece := content[at:end]; len(bytes.Trim(piece, "\x00")) > 0 {
			f.printf("DATA %s<>+%d(SB)/%d, $%s\n", b.name, at, len(piece), dataValue(piece))
		}
		at = end
	}
	flags := "RODATA|NOPTR"
	if b.isWritable {
		flags = "NOPTR"
	}
	f.printf("GLOBL %s<>(SB), %s, $%d\n", b.name, flags, b.Size)
}

func dataValue(piece []byte) string {
	isText := !slices.ContainsFunc(piece, func(b byte) bool { return b < ' ' || b > '~' })
	if isText || len(piece) < ir.WordSize {
		var text strings.Builder
		for _, b := range piece {
			if isText && b != '"' && b != '\\' {
				text.WriteByte(b)
			} else {
				fmt.Fprintf(&text, `\x%02x`, b)
			}
		}
		return `"` + text.String() + `"`
	}
	return fmt.Sprintf("0x%016x", binary.LittleEndian.Uint64(piece))
}
