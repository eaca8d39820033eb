package lower

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/internal/object"
)

// This file drops the procedures and the data that nothing refers to, as when every call of a procedure
// has been inlined. It marks what can be reached from the symbols that other code may name.

// references visits the symbols that a procedure names, at some stage of its compilation.
type references func(index int32, visit func(ir.SymbolID))

type marker struct {
	*job
	references references

	marked []bool // by symbol
	blocks []bool // by index in the module's Data
	work   []ir.SymbolID
	// A pointer to one block may be stepped into its neighbours, so these stay or go together.
	neighbours [object.NumSections][]int32
	sections   []object.SectionID // by block

	owners map[ir.SymbolID]ir.SymbolID // the procedure of each label symbol
}

// dropUnused settles j.procs and j.data, and leaves only its name to each symbol that is not needed.
func (j *job) dropUnused() {
	m := j.module
	if !j.Optimize {
		j.data = m.Data
		return
	}
	k := j.findNeeded(func(index int32, visit func(ir.SymbolID)) {
		for _, r := range j.procs[index].relocs {
			visit(r.Symbol)
		}
	})
	j.reportRemarks(k.marked)
	for id := range m.Symbols {
		s := &m.Symbols[id]
		if s.Kind == ir.ProcSymbol && !k.marked[id] || s.Kind == ir.DataSymbol && !k.blocks[s.Index] ||
			s.Kind == ir.LabelSymbol && !k.marked[k.owners[ir.SymbolID(id)]] {
			j.symbols[id].Drop()
		}
	}
	procs := j.procs[:0]
	for i, p := range m.Procs {
		if k.marked[p.Symbol] {
			procs = append(procs, j.procs[i])
		}
	}
	j.procs, j.data = procs, nil
	for i, data := range m.Data {
		if k.blocks[i] {
			j.data = append(j.data, data)
		}
	}
}

func (j *job) findNeeded(references references) *marker {
	m := j.module
	k := &marker{job: j, references: references, marked: make([]bool, len(m.Symbols)), blocks: make([]bool, len(m.Data))}
	k.groupData()
	k.findOwners()
	for id := range m.Symbols {
		if k.isRoot(&m.Symbols[id]) {
			k.mark(ir.SymbolID(id))
		}
	}
	k.markBlocksOf(object.Text)
	k.follow()
	k.keepUnknownImports()
	return k
}

func (j *job) isRoot(s *ir.Symbol) bool {
	switch {
	case s.Kind == ir.External:
		return s.Locates != 0
	case s.Kind == ir.ProcSymbol && j.module.Procs[s.Index].Style == ir.CEntry:
		return true
	case s.Static || s.Name == "":
		return false
	}
	return !j.Whole || s.Name == "main"
}

func (k *marker) findOwners() {
	k.owners = map[ir.SymbolID]ir.SymbolID{}
	for _, p := range k.module.Procs {
		for _, a := range p.Addressed {
			k.owners[a.Symbol] = p.Symbol
		}
	}
}

func (k *marker) groupData() {
	k.sections = make([]object.SectionID, len(k.module.Data))
	for i, data := range k.module.Data {
		if section := object.SectionOf(data); section == object.Text || !k.standsAlone(data) {
			k.sections[i] = section
			k.neighbours[section] = append(k.neighbours[section], int32(i))
		}
	}
}

// standsAlone reports whether a block is a string literal, or lies where no pointer reaches.
func (k *marker) standsAlone(data *ir.Data) bool {
	return slices.ContainsFunc(data.Items, func(item ir.Item) bool {
		return item.Kind == ir.ItemLabel && (k.module.Symbols[item.Symbol].Name == "" || k.program.Labels[item.Symbol].Hidden)
	})
}

func (k *marker) mark(id ir.SymbolID) {
	if !k.marked[id] {
		k.marked[id] = true
		k.work = append(k.work, id)
	}
}

func (k *marker) follow() {
	for len(k.work) > 0 {
		id := k.work[len(k.work)-1]
		s := &k.module.Symbols[id]
		k.work = k.work[:len(k.work)-1]
		switch {
		case s.Kind == ir.ProcSymbol:
			k.mark(k.module.Procs[s.Index].Personality)
			k.references(s.Index, k.mark)
		case s.Locates != 0:
			k.mark(s.Locates)
		case s.Kind == ir.LabelSymbol:
			k.mark(k.owners[id])
		case s.Kind == ir.DataSymbol:
			k.markBlock(s.Index)
			k.markBlocksOf(k.sections[s.Index])
		case libc.Is(s.Name, libc.RevealsSections):
			for section := range object.NumSections {
				k.markBlocksOf(section)
			}
		}
	}
}

func (k *marker) markBlocksOf(section object.SectionID) {
	for _, block := range k.neighbours[section] {
		k.markBlock(block)
	}
	k.neighbours[section] = nil
}

func (k *marker) markBlock(block int32) {
	if k.blocks[block] {
		return
	}
	k.blocks[block] = true
	items := k.module.Data[block].Items
	for i := range items {
		if items[i].Kind == ir.ItemAddress {
			k.mark(items[i].Symbol)
		}
	}
}

// keepUnknownImports keeps a use of each name that may be misspelt, so that linking reports it whether or
// not the program is optimised.
func (k *marker) keepUnknownImports() {
	m := k.module
	isUnchecked := func(id ir.SymbolID) bool {
		s := &m.Symbols[id]
		return id != 0 && s.Kind == ir.External && !k.marked[id] && libc.Lookup(s.Name) == libc.Function{}
	}
	hasAny := false
	for id := 1; id < len(m.Symbols); id++ {
		hasAny = hasAny || isUnchecked(ir.SymbolID(id))
	}
	if !hasAny {
		return
	}
	for i, p := range m.Procs {
		usesOne := false
		if !k.marked[p.Symbol] {
			k.references(int32(i), func(id ir.SymbolID) { usesOne = usesOne || isUnchecked(id) })
		}
		if usesOne {
			k.mark(p.Symbol)
			k.follow()
		}
	}
	for i, data := range m.Data {
		namesOne := func(item ir.Item) bool { return item.Kind == ir.ItemAddress && isUnchecked(item.Symbol) }
		if !k.blocks[i] && slices.ContainsFunc(data.Items, namesOne) {
			k.markBlock(int32(i))
			k.follow()
		}
	}
}
