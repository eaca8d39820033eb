package interp

import (
	"encoding/binary"
	"os"

	"github.com/cmmc/cmmc/internal/escape"
	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
)

// place is what a code address stands for.
type place struct {
	routine    *routine // nil if the address is no target of a jump, or is a Go function
	goFunction *goFunction
	call       int // the statement whose return point this is, or entryPoint
}

const entryPoint = -1

// placeAt also looks in the modules that a call from Go can reach.
func (m *machine) placeAt(address uint64) place {
	found := m.ownPlaceAt(address)
	if found == (place{}) && m.goCall != nil {
		return m.goCall.module.placeAt(address)
	}
	return found
}

func (p *program) ownPlaceAt(address uint64) place {
	offset := address - p.code
	if offset%ir.WordSize != 0 || offset/ir.WordSize >= uint64(len(p.places)) {
		return place{}
	}
	return p.places[offset/ir.WordSize]
}

// module is a ir.Module and where its symbols went.
type module struct {
	*ir.Module
	owner     *program
	ids       []object.SymbolID
	used      []bool // some statement takes the symbol's address
	addresses []uint64
	labels    []escape.Label
}

// image builds the program's memory as an object. Its text has the real info tables and frame
// tables, each followed by a word that stands for code. Its read-only data starts with a word for
// each symbol, through which the loader tells the addresses.
type image struct {
	*program
	object.Object
	modules []*module
	visible map[string]object.SymbolID
	current *module
	files   map[string]int32
}

// The symbols that the interpreter itself needs.
const (
	textStart object.SymbolID = iota + 1
	addressTable
	cExit
	cAbort
	fflush
)

func newImage(p *program, platform *object.Platform, modules []*ir.Module) *image {
	im := &image{program: p, visible: map[string]object.SymbolID{}, files: map[string]int32{}}
	im.Platform = platform
	im.Symbols = []object.Symbol{
		textStart: {Section: object.Text, Local: true}, addressTable: {Section: object.RelROData, Local: true},
		cExit: {Name: "exit", Local: true}, cAbort: {Name: "abort", Local: true}, fflush: {Name: "fflush", Local: true},
	}
	for _, m := range modules {
		im.addSymbols(m)
	}
	im.Sections[object.RelROData].Size = int64(len(im.Symbols) * ir.WordSize)
	for _, im.current = range im.modules {
		for _, proc := range im.current.Procs {
			im.addRoutine(newRoutine(im.current, proc))
		}
		for _, data := range im.current.Data {
			im.AddData(data, im.current.ids)
		}
		for id, s := range im.current.Symbols {
			if s.Locates != 0 {
				im.DefineLocator(im.current.ids[id], im.current.ids[s.Locates])
			}
		}
		for id, used := range im.current.used {
			if used {
				im.askAddress(im.current.ids[id])
			}
		}
	}
	for id := cExit; id <= fflush; id++ {
		im.askAddress(id)
	}
	im.DefineRootTable()
	im.DefineRowTable()
	im.Procs = nil // they are no code, for a debugger to be told of
	return im
}

func (im *image) addSymbols(m *ir.Module) {
	added := &module{Module: m, owner: im.program, ids: make([]object.SymbolID, len(m.Symbols)), used: make([]bool, len(m.Symbols))}
	for i, s := range m.Symbols {
		added.ids[i] = im.addSymbol(s)
	}
	for _, p := range m.Procs {
		if p.HasChecks() && p.Layout.CheckHandler != "" {
			im.addSymbol(ir.Symbol{Name: p.Layout.CheckHandler})
		}
	}
	im.modules = append(im.modules, added)
}

// addSymbol gives one number to all the symbols of a name that files share.
func (im *image) addSymbol(s ir.Symbol) object.SymbolID {
	hidden := s.Static || s.Name == ""
	id, known := im.visible[s.Name]
	if hidden || !known {
		id = object.SymbolID(len(im.Symbols))
		im.Symbols = append(im.Symbols, object.Symbol{Name: s.Name, Local: hidden, ThreadLocal: s.ThreadLocal})
	}
	if !hidden {
		im.visible[s.Name] = id
	}
	return id
}

func (im *image) askAddress(id object.SymbolID) {
	table := &im.Sections[object.RelROData]
	table.Relocs = append(table.Relocs, object.Reloc{Offset: int64(id) * ir.WordSize, Symbol: id, Kind: object.Abs64})
}

func (p *program) address(id object.SymbolID) uint64 {
	return *pointer[uint64](uint64(p.memory.Address(addressTable)) + uint64(id)*ir.WordSize)
}

// bind learns the addresses, once the object is in memory.
func (im *image) bind() {
	im.code = uint64(im.memory.Address(textStart))
	im.exit, im.abort, im.flush = im.address(cExit), im.address(cAbort), im.address(fflush)
	for _, m := range im.modules {
		for _, id := range m.ids {
			m.addresses = append(m.addresses, im.address(id))
		}
		im.findJumpFunctions(m)
	}
	if id := im.visible[forwardSignalName]; id != 0 {
		im.forwarding = forwarding{function: im.address(id), channels: map[uint64]chan os.Signal{}}
	}
}

// bindProgram is bind for a program whose first module no other code may see, if it is whole.
func (im *image) bindProgram(isWhole bool) {
	im.bind()
	for i, m := range im.modules {
		im.findHiddenData(m, isWhole && i == 0)
	}
}

// addText appends whole words to the text, and returns their offset.
func (im *image) addText(words []byte) int64 {
	return im.Sections[object.Text].Append(words, ir.WordSize)
}

// addPlace returns the offset in the text of the word that now stands for to.
func (im *image) addPlace(to place) uint64 {
	offset := im.addText(make([]byte, ir.WordSize))
	im.places = append(append(im.places, make([]place, int(offset/ir.WordSize)-len(im.places))...), to)
	return uint64(offset)
}

func (im *image) addRoutine(r *routine) {
	im.maxLocals, im.maxScratch = max(im.maxLocals, len(r.Locals)), max(im.maxScratch, r.CScratch)
	if r.HasChecks() && r.Layout.CheckHandler != "" {
		r.checkHandler = im.visible[r.Layout.CheckHandler]
		im.askAddress(r.checkHandler)
	}
	if r.Info != nil {
		im.addText(frame.InfoTable(r.Info))
	}
	symbol := &im.Symbols[r.ids[r.Symbol]]
	symbol.Section, symbol.Offset = object.Text, im.addText(nil)
	if r.Style == ir.CEntry {
		im.entries = append(im.entries, &cEntry{im.program, r})
	}
	if r.Style == ir.CEntry && im.alone == nil {
		im.addText(im.appendThunk(nil, im.entries[len(im.entries)-1]))
	} else {
		im.addPlace(place{routine: r, call: entryPoint})
	}
	for _, a := range r.Addressed {
		symbol := &im.Symbols[r.ids[a.Symbol]]
		symbol.Section, symbol.Offset = object.Text, int64(im.addPlace(place{}))
		im.current.used[a.Symbol] = true
	}
	proc := object.Proc{Symbol: r.ids[r.Symbol]}
	for i := range r.Stmts {
		s := &r.Stmts[i]
		r.eachLeaf(s, func(e *ir.Expr) {
			if e.Kind == ir.ExprSymbol {
				im.current.used[e.Symbol()] = true
			}
		})
		r.lowest = min(r.lowest, r.sites[i].floor-r.outgoing(i))
		if s.Kind == ir.StmtCall {
			proc.Rows = append(proc.Rows, im.rowAt(im.addText(nil)-symbol.Offset, r.Sources.Position(s.Pos)))
			im.addFrameTable(r, &r.sites[i], r.Calls[s.Index].Word)
			r.sites[i].returnPoint = im.addPlace(place{routine: r, call: i})
		}
	}
	symbol.Size, symbol.Display = im.addText(nil)-symbol.Offset, r.Display
	im.Procs = append(im.Procs, proc)
}

// rowAt lets the runtime find the line of a call.
func (im *image) rowAt(offset int64, at ir.Position) object.Row {
	file, known := im.files[at.File]
	if !known {
		file = int32(len(im.Files))
		im.files[at.File], im.Files = file, append(im.Files, at.File)
	}
	return object.Row{Offset: uint32(offset), File: file, Line: int32(at.Line)}
}

func (im *image) addFrameTable(r *routine, s *site, attached ir.ExprID) {
	var word []byte
	flags, isSymbol := s.flags, attached != 0 && r.Exprs[attached].Kind == ir.ExprSymbol
	if isSymbol {
		flags |= frame.HasWord | frame.WordIsDistance
		word = make([]byte, ir.WordSize)
	} else if attached != 0 {
		flags |= frame.HasWord
		word = binary.LittleEndian.AppendUint64(nil, r.Exprs[attached].Bits())
	}
	im.addText(frame.AppendTable(nil, r.framePointers(s), flags, word))
	if text := &im.Sections[object.Text]; isSymbol {
		text.Relocs = append(text.Relocs, object.Reloc{
			Offset: text.Size + frame.WordAt, Symbol: r.ids[r.Exprs[attached].Symbol()], Addend: frame.WordAt, Kind: object.PC32,
		})
	}
}
