package object

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/wire"
)

// rootsSymbol is the name of each local symbol that spans a block of roots.
const rootsSymbol = ".Lroots"

// rootTableSymbol names the table from which the runtime learns of those. An entry has two int32s: the distance
// from itself to some roots, and their number. The last has the number 0.
const rootTableSymbol = "cmmc_roots"

// RootRun is some words, from a symbol on, that the collector must trace.
type RootRun struct {
	Start SymbolID
	Words int64
}

// Roots lists the static roots of o, and joins neighbours.
func (o *Object) Roots() (runs []RootRun) {
	var end int64
	for id := range o.Symbols {
		s := &o.Symbols[id]
		if s.Name != rootsSymbol || !s.Local || s.Section != Data {
			continue
		}
		if len(runs) == 0 || s.Offset != end {
			runs = append(runs, RootRun{Start: SymbolID(id)})
		}
		runs[len(runs)-1].Words += s.Size / ir.WordSize
		end = s.Offset + s.Size
	}
	return runs
}

// DefineRootTable adds the table of o's roots to o, if o refers to "cmmc_roots" and does not define it.
func (o *Object) DefineRootTable() {
	id := o.Lookup(rootTableSymbol)
	if id == 0 || o.Symbols[id].Section != Undefined {
		return
	}
	section := &o.Sections[ROData]
	start := section.Append(nil, ir.WordSize)
	for _, run := range o.Roots() {
		entry := section.Append(wire.Append32(nil, 0, uint32(run.Words)), 1)
		section.Relocs = append(section.Relocs, Reloc{Offset: entry, Symbol: run.Start, Kind: PC32})
	}
	section.Append(wire.Append32(nil, 0, 0), 1)
	o.Symbols[id] = Symbol{Name: rootTableSymbol, Section: ROData, Offset: start, Size: section.Len() - start}
}
