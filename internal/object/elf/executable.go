package elf

import (
	"debug/elf"
	"fmt"
	"slices"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/sharedlib"
	"github.com/cmmc/cmmc/internal/round"
	"github.com/cmmc/cmmc/internal/wire"
)

// ExecutableOptions says how to link a program.
type ExecutableOptions struct {
	// Entry names the C function, int entry(int argc, char **argv), whose result is the exit status.
	Entry string
	// Libraries are needed besides libc and libm, and are named as for [sharedlib.Path.Find].
	Libraries []string
	Path      sharedlib.Path
	// ByPath makes the program need Libraries by their absolute paths, and not by their names.
	ByPath bool
	// CFunctions are the definitions that C can call. The program offers them to all libraries.
	CFunctions []string
}

// Executable links objects into a position-independent ELF program, which is static if it uses
// nothing from a library. Its errors include [object.DuplicateError] and [object.UndefinedError].
func Executable(objects []*object.Object, options ExecutableOptions) ([]byte, error) {
	o, err := object.Link(objects...)
	if err != nil {
		return nil, err
	}
	entry := o.Lookup(options.Entry)
	if entry == 0 || o.Symbols[entry].Section != object.Text {
		return nil, fmt.Errorf("the program does not define %s", options.Entry)
	}
	o.DefineRowTable()
	o.DefineRootTable()
	options.Libraries = sharedlib.WithoutStandard(options.Libraries)
	e := &executable{flags: elf.DF_1_PIE, static: len(options.Libraries) == 0 && !needsC(o) && !o.UsesThreadData()}
	e.addStartup(o, entry)
	switch {
	case o.Needs == 0:
	case e.static:
		e.start = checkCPUBefore(o, e.start)
	default:
		// This comes before the constructors of libraries, which might call the program's code.
		e.hooks = []hook{{elf.DT_PREINIT_ARRAY, elf.DT_PREINIT_ARRAYSZ, addArrayOf(o, addCPUConstructor(o))}}
	}
	e.image = object.Survey(o)
	b := new(sharedlib.Binding)
	if !e.static {
		b, err = options.Path.Bind(e.image, sharedlib.Needs{
			Libraries: options.Libraries, CFunctions: options.CFunctions, ByPath: options.ByPath,
		})
		if err != nil {
			return nil, err
		}
	}
	return e.write(b)
}

// executable is a file that the kernel or the dynamic linker maps: a program or a shared library.
type executable struct {
	*writer
	image       *object.Image
	static      bool
	flags       elf.DynFlag1
	start, plan object.SymbolID // or 0
	hooks       []hook
	page        int64
	tables      *dynamicTables
	unwind      unwindTables
	protected   object.Span // what is read-only once relocated
}

// hasInterpreter reports whether the file is a program that needs the dynamic linker.
func (e *executable) hasInterpreter() bool { return e.start != 0 && !e.static }

// hook is an array of one function for the dynamic linker to call, and the tags of its place and its size.
type hook struct {
	place, size elf.DynTag
	array       object.SymbolID
}

const hookBytes = 2 * dynamicEntrySize

func addArrayOf(o *object.Object, function object.SymbolID) object.SymbolID {
	section := &o.Sections[object.RelROData]
	offset := section.Append(wire.Append64(nil, 0), 8)
	section.Relocs = append(section.Relocs, object.Reloc{Offset: offset, Symbol: function, Kind: object.Abs64})
	return o.AddSymbol(object.Symbol{Name: ".Lhook", Section: object.RelROData, Local: true, Offset: offset})
}

// needsC reports whether o uses a symbol that only a library can supply.
func needsC(o *object.Object) bool {
	for _, id := range object.AllSections {
		for _, r := range o.Sections[id].Relocs {
			if s := &o.Symbols[r.Symbol]; s.Section == object.Undefined && !s.Weak {
				return true
			}
		}
	}
	return false
}

// addStartup adds the code that a C toolchain would take from its own object files.
func (e *executable) addStartup(o *object.Object, entry object.SymbolID) {
	system := &o.Platform.OS
	if !e.static {
		startMain := o.AddSymbol(object.Symbol{Name: "__libc_start_main", Local: true})
		e.start = o.AddSnippet("_start", system.DynamicStart(), entry, startMain)
		return
	}
	offset := o.Sections[object.ROData].Extend(nil, object.PlanSize, 8)
	e.plan = o.AddSymbol(object.Symbol{Name: ".Lplan", Section: object.ROData, Local: true, Offset: offset})
	e.start = o.AddSnippet("_start", system.StaticStart(), entry, e.plan)
}

func (e *executable) write(b *sharedlib.Binding) ([]byte, error) {
	im, o := e.image, e.image.Object
	e.layOut(b)
	for _, id := range object.FileSections {
		if err := im.Fill(id, e.contents(e.index[id])); err != nil {
			return nil, err
		}
	}
	e.tables.fill(e.writer, im)
	if err := e.unwind.fill(e.writer, im); err != nil {
		return nil, err
	}
	if e.static {
		relocs := &e.sections[e.tables.relocs]
		plan := e.contents(e.index[object.ROData])[o.Symbols[e.plan].Offset:]
		wire.Append64(plan[:0], im.Offset(e.plan), relocs.address, relocs.address+relocs.size, e.protected.Offset, e.protected.Size)
	}
	e.describe(im, *o)
	return e.finish(elf.ET_DYN, im.Offset(e.start)), nil
}

// layOut reserves the loaded sections, in three segments: headers, tables and ROData; code; and
// all that is written to.
func (e *executable) layOut(b *sharedlib.Binding) {
	im, o := e.image, e.image.Object
	var relocations int64
	im.EachAddress(func(_ int64, symbol object.SymbolID, _ int64) {
		if !e.static || !im.IsImported(symbol) {
			relocations++
		}
	})
	e.page = o.Platform.OS.PageSize
	capacity := relocations*relaSize + 96*int64(len(o.CFrames))
	for _, id := range object.AllSections {
		e.page = max(e.page, o.Alignment(id))
		if id != object.BSS {
			capacity += im.Spans[id].Size
		}
	}
	segments := 7
	if e.hasInterpreter() {
		segments += 2
	}
	if o.HasThreadData() {
		segments++
	}
	e.writer = newWriter(o, segments, capacity+e.page)
	if e.hasInterpreter() {
		headers := elfSection{offset: elfHeaderSize, address: elfHeaderSize, size: e.end() - elfHeaderSize, align: 8}
		e.addSegment(elf.PT_PHDR, elf.PF_R, headers)
		interpreter := e.add(elfSection{
			name: ".interp", kind: elf.SHT_PROGBITS, flags: elf.SHF_ALLOC, address: e.end(), align: 1,
		}, wire.AppendString(nil, o.Platform.OS.Interpreter))
		e.addSegment(elf.PT_INTERP, elf.PF_R, e.sections[interpreter])
	}
	e.tables = e.addDynamicTables(im, b, relocations, e.flags)
	for i, h := range e.hooks { // their addresses come later
		e.tables.entries = slices.Insert(e.tables.entries, i*hookBytes/8, int64(h.place), 0, int64(h.size), 8)
	}
	e.place(object.ROData, 0)
	e.unwind = e.addUnwindTables(o)
	if o.HasThreadData() {
		e.padTo(round.Up(e.end(), o.Alignment(object.ThreadData)))
		template := e.addThreadData(o)
		template.address = template.offset
		e.addSegment(elf.PT_TLS, elf.PF_R, *template)
	}
	e.addSegment(elf.PT_LOAD, elf.PF_R, elfSection{size: e.end(), align: e.page})

	// A segment may share a page of the file with the one before, but not a page of memory.
	text := e.place(object.Text, e.page)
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
	align := im.Object.Alignment(object.RelROData)
	dynamicSize := 8 * int64(len(e.tables.entries))
	size := round.Up(dynamicSize, align) + round.Up(im.Spans[object.RelROData].Size, align)
	if e.static {
		size = round.Up(size, e.page) // the start-up code does not know the kernel's page size
	}
	boundary := round.Up(e.end()+size, e.page)
	e.padTo(boundary - size)
	dynamic := e.sections[e.add(elfSection{
		name: ".dynamic", kind: elf.SHT_DYNAMIC, flags: elf.SHF_ALLOC | elf.SHF_WRITE, address: e.end() + shift,
		link: e.sections[e.tables.symbolsIndex].link, align: 8, entrySize: dynamicEntrySize,
	}, wire.Append64(nil, e.tables.entries...))]
	e.place(object.RelROData, shift)
	for i, h := range e.hooks {
		le.PutUint64(e.out[dynamic.offset:][i*hookBytes+8:], uint64(im.Offset(h.array)))
	}
	e.padTo(boundary)
	e.place(object.Data, shift)
	bss := e.place(object.BSS, shift)

	start := dynamic.offset
	e.protected = object.Span{Offset: dynamic.address, Size: size}
	e.segments = append(e.segments, elfSegment{
		kind: elf.PT_LOAD, flags: elf.PF_R | elf.PF_W, offset: start, address: start + shift,
		fileSize: e.end() - start, memorySize: bss.offset + bss.size - start, align: e.page,
	})
	e.addSegment(elf.PT_DYNAMIC, elf.PF_R|elf.PF_W, dynamic)
	e.addSegment(elf.PT_GNU_RELRO, elf.PF_R, elfSection{offset: dynamic.offset, address: dynamic.address, size: size, align: 1})
}

// place reserves one of the object's sections, at its file offset plus shift.
func (e *executable) place(id object.SectionID, shift int64) elfSection {
	header, span := sectionHeaders[id], &e.image.Spans[id]
	header.size, header.align = span.Size, e.image.Object.Alignment(id)
	e.padTo(round.Up(e.end(), header.align))
	header.address = e.end() + shift
	span.Offset = header.address
	e.index[id] = e.reserve(header)
	return e.sections[e.index[id]]
}

func (e *executable) addSegment(kind elf.ProgType, flags elf.ProgFlag, s elfSection) {
	e.segments = append(e.segments, elfSegment{kind, flags, s.offset, s.address, s.size, s.size, s.align})
}
