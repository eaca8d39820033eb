package dwarf

import (
	"debug/dwarf"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/wire"
)

// Forms, operations and other codes, from chapter 7 of the DWARF 4 standard.
const (
	formAddress   = 0x01
	formData4     = 0x06
	formString    = 0x08
	formData1     = 0x0b
	formFlag      = 0x0c
	formUnsigned  = 0x0f
	formReference = 0x13
	formOffset    = 0x17
	formLocation  = 0x18

	opLoad          = 0x06
	opSigned        = 0x11
	opOr            = 0x21
	opPlus          = 0x22
	opPlusUnsigned  = 0x23
	opLiteral       = 0x30 // plus a number below 32
	opRegisterBased = 0x70 // plus a register
	opFrameBased    = 0x91
	opFrameAddress  = 0x9c

	encodingAddress = 0x01
	encodingFloat   = 0x04
	encodingSigned  = 0x05

	languageC99     = 0x0c // whose expressions suit Cmm best
	inlinedByChoice = 0x01
)

// The kinds of entry, which index abbreviations.
const (
	endOfChildren = iota
	unitEntry
	typeEntry
	procEntry
	paramEntry
	localEntry
	calleeEntry
	inlinedEntry
)

type attribute struct {
	name dwarf.Attr
	form byte
}

var (
	nameAttribute      = attribute{dwarf.AttrName, formString}
	startAttribute     = attribute{dwarf.AttrLowpc, formAddress}
	sizeAttribute      = attribute{dwarf.AttrHighpc, formData4}
	variableAttributes = []attribute{nameAttribute, {dwarf.AttrType, formReference}, {dwarf.AttrLocation, formLocation}}
)

var abbreviations = [...]struct {
	tag        dwarf.Tag
	children   byte
	attributes []attribute
}{
	unitEntry: {dwarf.TagCompileUnit, 1, []attribute{
		{dwarf.AttrProducer, formString}, {dwarf.AttrLanguage, formData1}, nameAttribute, {dwarf.AttrStmtList, formOffset},
		startAttribute, sizeAttribute,
	}},
	typeEntry: {dwarf.TagBaseType, 0,
		[]attribute{nameAttribute, {dwarf.AttrEncoding, formData1}, {dwarf.AttrByteSize, formData1}}},
	procEntry: {dwarf.TagSubprogram, 1, []attribute{
		nameAttribute, {dwarf.AttrExternal, formFlag}, {dwarf.AttrDeclFile, formUnsigned}, {dwarf.AttrDeclLine, formUnsigned},
		startAttribute, sizeAttribute, {dwarf.AttrFrameBase, formLocation},
	}},
	paramEntry:  {dwarf.TagFormalParameter, 0, variableAttributes},
	localEntry:  {dwarf.TagVariable, 0, variableAttributes},
	calleeEntry: {dwarf.TagSubprogram, 0, []attribute{nameAttribute, {dwarf.AttrInline, formData1}}},
	inlinedEntry: {dwarf.TagInlinedSubroutine, 1, []attribute{
		{dwarf.AttrAbstractOrigin, formReference}, {dwarf.AttrCallFile, formUnsigned}, {dwarf.AttrCallLine, formUnsigned},
		startAttribute, sizeAttribute,
	}},
}

// childless is added to a kind of entry that may have children, for one that has none.
const childless = len(abbreviations)

func (d *debugSection) writeAbbreviations(*object.Object) {
	for code := unitEntry; code < len(abbreviations); code++ {
		a := &abbreviations[code]
		d.abbreviation(code, a.tag, a.children, a.attributes)
		if a.children != 0 {
			d.abbreviation(code+childless, a.tag, 0, a.attributes)
		}
	}
	d.bytes(0)
}

func (d *debugSection) abbreviation(code int, tag dwarf.Tag, children byte, attributes []attribute) {
	d.bytes(byte(code), byte(tag), children)
	for _, a := range attributes {
		d.bytes(byte(a.name), a.form)
	}
	d.bytes(0, 0)
}

// endChildren closes the entry at an offset, whose children would start at another.
func (d *debugSection) endChildren(entry, children int64) {
	if d.here() == children {
		d.data[entry] += byte(childless)
	} else {
		d.bytes(endOfChildren)
	}
}

// infoWriter writes the one compilation unit of an object.
type infoWriter struct {
	*debugSection
	object  *object.Object
	types   [ir.NumScalars]int64 // where each entry is
	callees []int64              // by symbol
}

func (d *debugSection) writeInfo(o *object.Object) {
	w := &infoWriter{debugSection: d, object: o, callees: make([]int64, len(o.Symbols))}
	d.withLength(func() {
		d.data = wire.Append16(d.data, dwarfVersion)
		d.startOf(abbreviationSection)
		d.bytes(ir.WordSize, unitEntry)
		d.text("cmmc")
		d.bytes(languageC99)
		d.text(mainFile(o))
		d.startOf(lineSection)
		d.address(0)
		d.word(codeEnd(o))
		w.writeTypes()
		for i := range o.Procs {
			w.writeCallees(&o.Procs[i])
			w.writeProc(&o.Procs[i])
		}
		d.bytes(endOfChildren)
	})
}

// mainFile is the file of main, which a debugger lists first, or else the first file.
func mainFile(o *object.Object) string {
	main := o.Lookup("main")
	for i := range o.Procs {
		if p := &o.Procs[i]; p.Symbol == main && len(p.Rows) > 0 {
			return o.FileName(p.Rows[0].File)
		}
	}
	return o.FileName(0)
}

func (w *infoWriter) writeTypes() {
	for _, t := range ir.ValueTypes {
		encoding := byte(encodingSigned)
		if t.IsFloat() {
			encoding = encodingFloat
		} else if t == ir.GCPtr {
			encoding = encodingAddress
		}
		w.types[t] = w.here()
		w.bytes(typeEntry)
		w.text(t.String())
		w.bytes(encoding, byte(t.Size()))
	}
}

func (w *infoWriter) writeCallees(p *object.Proc) {
	for _, call := range p.Inlined {
		if w.callees[call.Callee] == 0 {
			w.callees[call.Callee] = w.here()
			w.bytes(calleeEntry)
			w.text(w.object.Symbols[call.Callee].Shown())
			w.bytes(inlinedByChoice)
		}
	}
}

func (w *infoWriter) writeProc(p *object.Proc) {
	s := &w.object.Symbols[p.Symbol]
	var first object.Row
	if len(p.Rows) > 0 {
		first = p.Rows[0]
	}
	external := byte(1)
	if s.Local {
		external = 0
	}
	entry := w.here()
	w.bytes(procEntry)
	w.text(s.Shown())
	w.bytes(external)
	w.place(first.File, first.Line)
	w.address(s.Offset)
	w.word(s.Size)
	w.bytes(1, opFrameAddress)
	children := w.here()
	for i := range p.Locals {
		w.writeLocal(&p.Locals[i])
	}
	w.writeInlined(p, s)
	w.endChildren(entry, children)
}

func (w *infoWriter) place(file, line int32) {
	w.unsigned(int64(file) + 1)
	w.unsigned(int64(line))
}

func (w *infoWriter) writeLocal(l *object.Local) {
	entry := byte(localEntry)
	if l.Param {
		entry = paramEntry
	}
	location := wire.AppendSigned([]byte{opFrameBased}, int64(l.Offset)-frameBias)
	if l.OnCStack {
		// This gives the procedure's own C stack pointer, during a C call too.
		arch := w.arch
		location = wire.AppendSigned([]byte{opRegisterBased + arch.DWARF.CStack}, -arch.CStackBias)
		location = append(location, opLiteral+byte(arch.CStackBias), opOr, opSigned)
		location = append(wire.AppendSigned(location, int64(l.Offset)), opPlus)
	}
	w.bytes(entry)
	w.text(l.Name)
	w.word(w.types[l.Type])
	w.bytes(byte(len(location)))
	w.bytes(location...)
}

// writeInlined writes an entry for each unbroken run of an inlined call's code.
func (w *infoWriter) writeInlined(p *object.Proc, s *object.Symbol) {
	type run struct {
		call                   int32
		start, entry, children int64
	}
	var open []run
	var chain []int32 // the calls that enclose a row, the outermost first
	closeTo := func(depth int, end int64) {
		for _, r := range slices.Backward(open[depth:]) {
			le.PutUint32(w.data[r.children-4:], uint32(end-r.start))
			w.endChildren(r.entry, r.children)
		}
		open = open[:depth]
	}
	for i := range p.Rows {
		offset := int64(p.Rows[i].Offset)
		chain = chain[:0]
		for call := p.Rows[i].Inlined; call != 0; call = p.Inlined[call-1].Parent {
			chain = append(chain, call)
		}
		slices.Reverse(chain)
		depth := 0
		for depth < min(len(open), len(chain)) && open[depth].call == chain[depth] {
			depth++
		}
		closeTo(depth, offset)
		for _, index := range chain[depth:] {
			call, entry := &p.Inlined[index-1], w.here()
			w.bytes(inlinedEntry)
			w.word(w.callees[call.Callee])
			w.place(call.File, call.Line)
			w.address(s.Offset + offset)
			w.word(0) // the size, once it is known
			open = append(open, run{index, offset, entry, w.here()})
		}
	}
	closeTo(0, s.Size)
}

// codeEnd is the offset just past the last procedure.
func codeEnd(o *object.Object) int64 {
	last := &o.Symbols[o.Procs[len(o.Procs)-1].Symbol]
	return last.Offset + last.Size
}
