package object

import (
	"debug/elf"
	"fmt"
	"slices"

	"github.com/cmmc/cmmc/internal/round"
)

// ExecutableOptions says how to link a program.
type ExecutableOptions struct {
	// Entry names the C function, int entry(int argc, char **argv), whose result is the exit status.
	Entry string
	// Libraries are needed besides libc and libm, and are named as for [LibraryPath.Find].
	Libraries []string
	Path      LibraryPath
	// ByPath makes the program need Libraries by their absolute paths, and not by their names.
	ByPath bool
	// CFunctions are the definitions that C can call. The program offers them to all libraries.
	CFunctions []string
}

// Executable links objects into a position-independent ELF program, which is static if it uses
// nothing from a library. Its errors include [DuplicateError] and [UndefinedError].
func Executable(objects []*Object, options ExecutableOptions) ([]byte, error) {
	o, err := Link(objects...)
	if err != nil {
		return nil, err
	}
	entry := o.Lookup(options.Entry)
	if entry == 0 || o.Symbols[entry].Section != Text {
		return nil, fmt.Errorf("the program does not define %s", options.Entry)
	}
	o.DefineRowTable()
	options.Libraries = withoutStandard(options.Libraries)
	e := &executable{static: len(options.Libraries) == 0 && !o.needsC()}
	e.addStartup(o, entry)
	switch {
	case o.Needs == 0:
	case e.static:
		e.start = o.checkCPUBefore(e.start)
	default:
		e.preinit = o.addPreinitArray()
	}
	e.image = survey(o)
	b := new(binding)
	if !e.static {
		if b, err = bind(e.image, &options); err != nil {
			return nil, err
		}
	}
	return e.write(b)
}

type executable struct {
	*elfFile
	image       *Image
	static      bool
	start, plan SymbolID
	preinit     SymbolID // or 0
	page        int64
	tables      *dynamicTables
	unwind      unwindTables
	protected   Span // what is read-only once relocated
}

func (e *executable) addStartup(o *Object, entry SymbolID) {
	code := machines[o.Arch].startup
	if !e.static {
		e.start = o.addSymbol(o.addSnippet("_start", code.dynamic, entry, o.addSymbol(Symbol{Name: "__libc_start_main", Local: true})))
		return
	}
	offset := o.Sections[ROData].extend(nil, 8*planWords, 8)
	e.plan = o.addSymbol(Symbol{Name: ".Lplan", Section: ROData, Local: true, Offset: offset})
	e.start = o.addSymbol(o.addSnippet("_start", code.static, entry, e.plan))
}

func (e *executable) write(b *binding) ([]byte, error) {
	im, o := e.image, e.image.Object
	e.layOut(b)
	for id := Text; id < BSS; id++ {
		if err := im.fill(id, e.contents(e.index[id])); err != nil {
			return nil, err
		}
	}
	e.tables.fill(e.elfFile, im)
	if err := e.unwind.fill(e.elfFile, im); err != nil {
		return nil, err
	}
	if e.static {
		relocs := &e.sections[e.tables.relocs]
		plan := e.contents(e.index[ROData])[o.Symbols[e.plan].Offset:]
		append64(plan[:0], im.Offset(e.plan), relocs.address, relocs.address+relocs.size, e.protected.Offset, e.protected.Size)
	}
	e.describe(im, *o)
	return e.finish(elf.ET_DYN, im.Offset(e.start)), nil
}

// layOut reserves the loaded sections, in three segments: headers, tables and ROData; code; and
// all that is written to.
func (e *executable) layOut(b *binding) {
	im, o := e.image, e.image.Object
	var relocations int64
	im.eachAddress(func(_ int64, symbol SymbolID, _ int64) {
		if !e.static || !im.needs[symbol].imported {
			relocations++
		}
	})
	e.page = im.machine.pageSize
	capacity := relocations*relaSize + 96*int64(len(o.CFrames))
	for id := Text; id < NumSections; id++ {
		e.page = max(e.page, o.alignment(id))
		if id != BSS {
			capacity += im.Spans[id].Size
		}
	}
	segments := 7
	if !e.static {
		segments += 2
	}
	e.elfFile = newELF(o, segments, capacity+e.page)
	if !e.static {
		headers := elfSection{offset: elfHeaderSize, address: elfHeaderSize, size: e.end() - elfHeaderSize, align: 8}
		e.addSegment(elf.PT_PHDR, elf.PF_R, headers)
		interpreter := e.add(elfSection{
			name: ".interp", kind: elf.SHT_PROGBITS, flags: elf.SHF_ALLOC, address: e.end(), align: 1,
		}, appendString(nil, im.machine.interpreter))
		e.addSegment(elf.PT_INTERP, elf.PF_R, e.sections[interpreter])
	}
	e.tables = e.addDynamicTables(im, b, relocations)
	if e.preinit != 0 { // its address comes later
		e.tables.entries = slices.Insert(e.tables.entries, 0, int64(elf.DT_PREINIT_ARRAY), 0, int64(elf.DT_PREINIT_ARRAYSZ), 8)
	}
	e.place(ROData, 0)
	e.unwind = e.addUnwindTables(o)
	e.addSegment(elf.PT_LOAD, elf.PF_R, elfSection{size: e.end(), align: e.page})

	// A segment may share a page of the file with the one before, but not a page of memory.
	text := e.place(Text, e.page)
	text.align = e.page
	e.addSegment(elf.PT_LOAD, elf.PF_R|elf.PF_X, text)
	e.layOutWritable(2 * e.page)
	e.addSegment(elf.PT_GNU_EH_FRAME, elf.PF_R, e.sections[e.unwind.index])
	e.addSegment(elf.PT_GNU_STACK, elf.PF_R|elf.PF_W, elfSection{align: 16})
}

// layOutWritable places the sections that are written to, at their file offsets plus shift. Those
// that become read-only end at a page boundary.
func (e *executable) layOutWritable(shift int64) {
	im := e.image
	align := im.Object.alignment(RelROData)
	dynamicSize := 8 * int64(len(e.tables.entries))
	size := round.Up(dynamicSize, align) + round.Up(im.Spans[RelROData].Size, align)
	if e.static {
		size = round.Up(size, e.page) // the start-up code does not know the kernel's page size
	}
	boundary := round.Up(e.end()+size, e.page)
	e.padTo(boundary - size)
	dynamic := e.sections[e.add(elfSection{
		name: ".dynamic", kind: elf.SHT_DYNAMIC, flags: elf.SHF_ALLOC | elf.SHF_WRITE, address: e.end() + shift,
		link: e.sections[e.tables.symbolsIndex].link, align: 8, entrySize: dynamicEntrySize,
	}, append64(nil, e.tables.entries...))]
	e.place(RelROData, shift)
	if e.preinit != 0 {
		le.PutUint64(e.out[dynamic.offset+8:], uint64(im.Offset(e.preinit)))
	}
	e.padTo(boundary)
	e.place(Data, shift)
	bss := e.place(BSS, shift)

	start := dynamic.offset
	e.protected = Span{Offset: dynamic.address, Size: size}
	e.segments = append(e.segments, elfSegment{
		kind: elf.PT_LOAD, flags: elf.PF_R | elf.PF_W, offset: start, address: start + shift,
		fileSize: e.end() - start, memorySize: bss.offset + bss.size - start, align: e.page,
	})
	e.addSegment(elf.PT_DYNAMIC, elf.PF_R|elf.PF_W, dynamic)
	e.addSegment(elf.PT_GNU_RELRO, elf.PF_R, elfSection{offset: dynamic.offset, address: dynamic.address, size: size, align: 1})
}

// place reserves one of the object's sections, at its file offset plus shift.
func (e *executable) place(id SectionID, shift int64) elfSection {
	header, span := sectionHeaders[id], &e.image.Spans[id]
	header.size, header.align = span.Size, e.image.Object.alignment(id)
	e.padTo(round.Up(e.end(), header.align))
	header.address = e.end() + shift
	span.Offset = header.address
	e.index[id] = e.reserve(header)
	return e.sections[e.index[id]]
}

func (e *executable) addSegment(kind elf.ProgType, flags elf.ProgFlag, s elfSection) {
	e.segments = append(e.segments, elfSegment{kind, flags, s.offset, s.address, s.size, s.size, s.align})
}
