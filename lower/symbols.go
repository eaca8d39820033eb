package lower

import (
	"slices"
	"strconv"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/gas"
)

// nameSymbols gives each symbol a name of its own.
func (j *job) nameSymbols() {
	m := j.module
	j.symbols, j.indirect = make([]object.Symbol, len(m.Symbols)), make([]bool, len(m.Symbols))
	// A definition that shares its name with a C function of a primitive is local to the object. Nothing
	// can replace it, and GNU tools give the local symbols of one section a single entry in the GOT.
	var inLibrary []string
	for id := range m.Symbols {
		if s := &m.Symbols[id]; s.Kind == ir.External && s.Static {
			inLibrary = append(inLibrary, s.Name)
		}
	}
	for id := 1; id < len(m.Symbols); id++ {
		s := &m.Symbols[id]
		replaceable := j.Interposable && s.Kind == ir.DataSymbol && !s.Static && !slices.Contains(inLibrary, s.Name)
		j.symbols[id] = object.Symbol{Name: s.Name, Local: s.Static, Code: s.Kind == ir.ProcSymbol || s.Locates != 0, Weak: s.Weak, ThreadLocal: s.ThreadLocal}
		j.indirect[id] = s.Kind == ir.External && s.Locates == 0 || replaceable
		if s.Name == "" {
			j.symbols[id].Name = ".Ldata" + strconv.Itoa(id)
		}
	}
	for _, p := range m.Procs {
		j.symbols[p.Symbol].Display = p.Display
	}
	if j.listing {
		j.distinguish()
	}
}

// findAligned marks the labels that AddData will put at a multiple of the word size.
func (j *job) findAligned() {
	j.aligned = make([]bool, len(j.module.Symbols))
	for _, data := range j.module.Data {
		offset := uint64(0)
		for i := range data.Items {
			switch item := &data.Items[i]; item.Kind {
			case ir.ItemLabel:
				j.aligned[item.Symbol] = offset%ir.WordSize == 0
			case ir.ItemAlign:
				offset += -offset & (item.Value - 1)
			default:
				offset += item.MaxSize()
			}
		}
	}
}

// distinguish renames the static symbols that an assembler would confuse, with each other or its own.
// As in an object file, a definition gives way to a C library's function of the same name.
func (j *job) distinguish() {
	taken := map[string]bool{}
	for _, s := range j.module.Symbols {
		taken[s.Name] = taken[s.Name] || s.Kind == ir.External
	}
	var hidden []int
	for id, s := range j.module.Symbols {
		if s.Name != "" {
			j.symbols[id].Local = s.Locates != 0 || s.Kind != ir.External && (s.Static || taken[s.Name])
		}
		if s.Name != "" && j.symbols[id].Local {
			hidden = append(hidden, id)
		} else {
			taken[s.Name] = true
		}
	}
	for _, id := range hidden {
		name := &j.symbols[id].Name
		if gas.IsReserved(*name) {
			*name = "static" + *name
		}
		for taken[*name] {
			*name += "." + strconv.Itoa(id)
		}
		taken[*name] = true
	}
}

// findHandlers gives the module a symbol for each procedure that its inserted checks go to.
func (j *job) findHandlers() {
	for _, p := range j.module.Procs {
		if p.HasChecks() {
			j.findHandler(p.Layout.CheckHandler, p.Pos)
			j.findHandler(p.Layout.PollHandler, p.Pos)
			j.findHandler(p.Layout.SavingPollHandler, p.Pos)
		}
	}
}

func (j *job) findHandler(name string, use ir.Pos) {
	if name == "" || j.handlers[name] != 0 {
		return
	}
	symbols := j.module.Symbols
	id := slices.IndexFunc(symbols, func(s ir.Symbol) bool { return s.Name == name && !s.Static })
	if id < 0 {
		extended := *j.module
		id, extended.Symbols = len(symbols), append(slices.Clip(symbols), ir.Symbol{Name: name, Pos: use})
		j.module = &extended
	}
	if j.handlers == nil {
		j.handlers = map[string]ir.SymbolID{}
	}
	j.handlers[name] = ir.SymbolID(id)
}

// handlersOf returns what p's entry check and its polls go to, or 0 for those it does not have.
func (j *job) handlersOf(p *ir.Proc) (check, poll ir.SymbolID) {
	if p.HasChecks() {
		check = j.handlers[p.Layout.CheckHandler]
		if p.Checks&ir.Preemption != 0 {
			poll = j.handlers[p.Layout.PollHandler]
		}
	}
	return check, poll
}
