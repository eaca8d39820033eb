package dwarf

import (
	"debug/dwarf"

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
	opRegister      = 0x90
	opStackValue    = 0x9f
	opFrameBased    = 0x91
	opFrameAddress  = 0x9c

	encodingAddress  = 0x01
	encodingFloat    = 0x04
	encodingSigned   = 0x05
	encodingBoolean  = 0x02
	encodingUnsigned = 0x07
	encodingUTF      = 0x10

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
	scopeEntry
	movingParamEntry
	movingLocalEntry
	shiftedTypeEntry
	aliasEntry
	pointerEntry
	recordEntry
	memberEntry
	bitFieldEntry
	variantPartEntry
	variantEntry
	arrayEntry
	boundsEntry
	threadDataEntry
)

type attribute struct {
	name dwarf.Attr
	form byte
}

var (
	nameAttribute      = attribute{dwarf.AttrName, formString}
	startAttribute     = attribute{dwarf.AttrLowpc, formAddress}
	sizeAttribute      = attribute{dwarf.AttrHighpc, formData4}
	typeAttribute      = attribute{dwarf.AttrType, formReference}
	variableAttributes = []attribute{nameAttribute, typeAttribute, {dwarf.AttrLocation, formLocation}}
	movingAttributes   = []attribute{nameAttribute, typeAttribute, {dwarf.AttrLocation, formOffset}}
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
	scopeEntry:       {dwarf.TagLexDwarfBlock, 1, []attribute{startAttribute, sizeAttribute}},
	movingParamEntry: {dwarf.TagFormalParameter, 0, movingAttributes},
	movingLocalEntry: {dwarf.TagVariable, 0, movingAttributes},
	shiftedTypeEntry: {dwarf.TagBaseType, 0, []attribute{
		nameAttribute, {dwarf.AttrEncoding, formData1}, {dwarf.AttrByteSize, formData1},
		{dwarf.AttrBitSize, formData1}, {dwarf.AttrDataBitOffset, formData1},
	}},
	aliasEntry:   {dwarf.TagTypedef, 0, []attribute{nameAttribute, typeAttribute}},
	pointerEntry: {dwarf.TagPointerType, 0, []attribute{{dwarf.AttrByteSize, formData1}, typeAttribute}},
	recordEntry:  {dwarf.TagStructType, 1, []attribute{nameAttribute, {dwarf.AttrByteSize, formUnsigned}}},
	memberEntry:  {dwarf.TagMember, 0, []attribute{nameAttribute, typeAttribute, {dwarf.AttrDataMemberLoc, formUnsigned}}},
	bitFieldEntry: {dwarf.TagMember, 0, []attribute{
		nameAttribute, typeAttribute, {dwarf.AttrBitSize, formData1}, {dwarf.AttrDataBitOffset, formData1},
	}},
	variantPartEntry: {dwarf.TagVariantPart, 1, []attribute{{dwarf.AttrDiscr, formReference}}},
	variantEntry:     {dwarf.TagVariant, 1, []attribute{{dwarf.AttrDiscrValue, formData1}}},
	arrayEntry:       {dwarf.TagArrayType, 1, []attribute{typeAttribute}},
	boundsEntry:      {dwarf.TagSubrangeType, 0, []attribute{{dwarf.AttrCount, formUnsigned}}},
	threadDataEntry:  {dwarf.TagVariable, 0, []attribute{nameAttribute, typeAttribute, {dwarf.AttrExternal, formFlag}}},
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
	types   map[string]int64 // where each entry is
	callees []int64          // by symbol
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
		w.writeThreadData()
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
	w.writeBlocks(p, s)
	w.endChildren(entry, children)
}

func (w *infoWriter) place(file, line int32) {
	w.unsigned(int64(file) + 1)
	w.unsigned(int64(line))
}

// codeEnd is the offset just past the last procedure.
func codeEnd(o *object.Object) int64 {
	last := &o.Symbols[o.Procs[len(o.Procs)-1].Symbol]
	return last.Offset + last.Size
}
