package gopackage

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/round"
	"github.com/cmmc/cmmc/lower/primitive"
)

// Plain Go is printed from the flattened procedures as they are, since Go's compiler optimises it.
//
// An address is a uint64, which Go would not update if it moved a stack. So nothing that Cmm points to is on one:
// a directive moves the arguments to the heap, and reserves come from a pool. Memory is little-endian.

// importPaths has the packages that the files may import, by name.
var importPaths = map[string]string{
	"atomic": "sync/atomic", "binary": "encoding/binary", "bits": "math/bits", "math": "math",
	"runtime": "runtime", "sync": "sync", "unsafe": "unsafe",
}

// littleEndian names the processors whose own numbers are in the order of Cmm's.
const littleEndian = "386 || amd64 || arm || arm64 || loong64 || mips64le || mipsle || ppc64le || riscv64 || wasm"

// plainFile is the text for every other processor.
type plainFile struct {
	*generator
	text    strings.Builder
	data    dataLayout
	helpers map[string]bool
	imports map[string]bool // by name
}

func (g *generator) writePlain() error {
	machine := primitive.Machine{C: g.Architectures[0].Levels[0].Machine.C, Lacks: func(op ir.Op, t ir.Type) bool {
		return op == ir.Pdep || op == ir.Pext || op == ir.DivWide || op == ir.FMA && t == ir.F32
	}}
	m, err := g.flattened(machine)
	if err != nil {
		return err
	}
	f := &plainFile{generator: g, helpers: map[string]bool{}, imports: map[string]bool{}}
	f.data.add(m)
	for i, x := range g.exports {
		f.addExport(x, m.Procs[i])
	}
	f.addData()
	for _, name := range slices.Sorted(maps.Keys(f.helpers)) {
		f.printf("\n%s\n", helpers[name].text)
	}
	var imports string
	for name := range f.imports {
		imports += strconv.Quote(importPaths[name]) + "\n"
	}
	if imports != "" {
		imports = "\nimport (\n" + imports + ")\n"
	}
	constraint := "!(" + g.assemblyConstraint() + ")"
	if f.helpers["Atomic"] || slices.ContainsFunc(g.exports, func(x *export) bool { return x.seesWideNumbers }) {
		constraint += " && (" + littleEndian + ")"
	}
	return g.addGoFile("cmm_plain.go", constraint, imports+f.text.String())
}

func (f *plainFile) printf(format string, args ...any) { fmt.Fprintf(&f.text, format, args...) }

// from returns the text of a name in another package.
func (f *plainFile) from(pkg, name string) string {
	f.imports[pkg] = true
	return pkg + "." + name
}

// helper returns the whole name of one of the helpers.
func (f *plainFile) helper(name string) string {
	f.helpers[name] = true
	for need := range strings.FieldsSeq(helpers[name].needs) {
		if importPaths[need] != "" {
			f.imports[need] = true
		} else {
			f.helper(need)
		}
	}
	return helperPrefix + name
}

// addExport writes a function that passes its arguments to that of the procedure.
func (f *plainFile) addExport(x *export, p *ir.Proc) {
	var args, paramTypes, resultTypes []string
	for _, v := range x.params {
		if !v.isAddress() {
			args, paramTypes = append(args, v.name), append(paramTypes, v.goType)
			continue
		}
		pointer := v.name
		switch v.kind {
		case sliceKind:
			pointer = f.from("unsafe", "SliceData") + "(" + v.name + ")"
		case stringKind:
			pointer = f.from("unsafe", "StringData") + "(" + v.name + ")"
		}
		args, paramTypes = append(args, "uintptr("+f.from("unsafe", "Pointer")+"("+pointer+"))"), append(paramTypes, "uintptr")
		if v.hasLength() {
			args, paramTypes = append(args, "len("+v.name+")"), append(paramTypes, "int")
		}
	}
	for _, v := range x.results {
		resultTypes = append(resultTypes, v.goType)
	}
	name, keyword := helperPrefix+"Plain"+x.name, "return "
	if len(x.results) == 0 {
		keyword = ""
	}
	f.printf("\n%s\nfunc %s%s {\n%s%s(%s)\n}\n\n", x.comment, x.name, x.signature, keyword, name, strings.Join(args, ", "))
	if slices.Contains(paramTypes, "uintptr") {
		f.printf("//go:uintptrescapes\n")
	}
	printer := &procPrinter{plainFile: f, p: p, name: name, resultTypes: resultTypes}
	printer.print(paramTypes)
}

// addData puts all the blocks in one array, and gives each a variable for its address.
func (f *plainFile) addData() {
	blocks := f.data.usedBlocks()
	if len(blocks) == 0 {
		return
	}
	var size int64
	starts := map[*block]int64{}
	f.printf("\nvar (\n")
	for _, b := range blocks {
		starts[b] = round.Up(size, b.Align)
		size = starts[b] + b.Size
		f.printf("%s = cmmData + %d\n", plainName(b), starts[b])
	}
	f.printf(")\n\nvar cmmMemory [%d]byte\n\n", size+mostAlignment)
	f.printf("var cmmData = func() uint64 {\nstart := uint64(uintptr(%s(&cmmMemory)))\n", f.from("unsafe", "Pointer"))
	f.printf("padding := -start %% %d\n", mostAlignment)
	for _, b := range blocks {
		f.addContent(b, starts[b])
		for _, r := range b.Relocs {
			target, offset := f.data.locate(r.Symbol)
			f.printf("%s.PutUint64(cmmMemory[padding+%d:], start+padding+%#x)\n",
				f.from("binary", "LittleEndian"), starts[b]+r.Offset, uint64(starts[target]+offset+r.Addend))
		}
	}
	f.printf("return start + padding\n}()\n")
}

func plainName(b *block) string { return helperPrefix + "_" + b.name }

// addContent leaves out the zeros.
func (f *plainFile) addContent(b *block, start int64) {
	const lineBytes = 32
	for at := 0; at < len(b.Bytes); at += lineBytes {
		line := string(b.Bytes[at:min(at+lineBytes, len(b.Bytes))])
		if strings.Trim(line, "\x00") != "" {
			f.printf("copy(cmmMemory[padding+%d:], %+q)\n", start+int64(at), line)
		}
	}
}
