package syntax

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// adopt adds a part to the module and goes on after it, unless reading it here would give an error.
func (p *parser) adopt(part *part) bool {
	own := &part.module
	if part.end == part.start || part.work > p.work || p.redefines(part) {
		return false
	}
	p.work -= part.work
	p.adoptPositions(part)
	for _, text := range part.imports {
		p.addImport(text)
	}
	renumberSymbols(own.Procs, own.Data, p.adoptSymbols(part), 0)
	p.module.Procs = append(p.module.Procs, own.Procs...)
	if len(own.Procs) > 0 {
		p.latestProc = own.Procs[len(own.Procs)-1].Pos
	}
	p.readFrom(part.end)
	return true
}

func (p *parser) redefines(part *part) bool {
	for _, symbol := range part.module.Symbols[1:] {
		if symbol.Kind != ir.External && symbol.Name != "" && p.module.Symbols[p.lookup(symbol.Name).symbol].Kind != ir.External {
			return true
		}
	}
	return false
}

// adoptSymbols adds the part's symbols and data, and returns the new number of each symbol.
func (p *parser) adoptSymbols(part *part) []ir.SymbolID {
	m, own := p.module, &part.module
	// A string that an earlier part has too loses its block.
	repeated := make([]bool, len(own.Data))
	for i, symbol := range own.Symbols[1:] {
		if symbol.Name == "" && p.lookup(part.spellings[i]).symbol != 0 {
			repeated[symbol.Index] = true
		}
	}
	dataIndex := make([]int32, len(own.Data))
	for i, block := range own.Data {
		if !repeated[i] {
			dataIndex[i], m.Data = int32(len(m.Data)), grow.Append(m.Data, block)
		}
	}
	numbers := make([]ir.SymbolID, len(own.Symbols))
	for i, symbol := range own.Symbols[1:] {
		switch symbol.Kind {
		case ir.ProcSymbol:
			symbol.Index += int32(len(m.Procs))
		case ir.DataSymbol:
			symbol.Index = dataIndex[symbol.Index]
		}
		n := p.lookup(part.spellings[i])
		if n.symbol == 0 {
			p.nameSymbol(n, symbol)
		} else if symbol.Kind != ir.External && symbol.Name != "" {
			m.Symbols[n.symbol] = symbol
		}
		numbers[i+1] = n.symbol
	}
	return numbers
}

// adoptPositions adds the part's directives and expansions to the sources. Its positions within
// macros count from its own first expansion, and so must move.
func (p *parser) adoptPositions(part *part) {
	for _, r := range part.renumberings {
		p.addRenumbering(r)
	}
	if len(part.expansions) == 0 {
		return
	}
	var by shift
	for i, e := range part.expansions {
		by.move(&e.use)
		start := p.addExpansion(e)
		if start == 0 {
			p.spend(p.work+1, e.use)
		}
		if i == 0 {
			by = shift(start - new(ir.Sources).AddExpansion(0, 0, 0, 0))
		}
	}
	for i := range part.module.Symbols {
		by.move(&part.module.Symbols[i].Pos)
	}
	for _, block := range part.module.Data {
		by.move(&block.Pos)
		for i := range block.Items {
			by.move(&block.Items[i].Pos)
		}
	}
	for _, proc := range part.module.Procs {
		by.moveProc(proc)
	}
}

// shift is how far the positions within macros move.
type shift ir.Pos

func (by shift) move(pos *ir.Pos) {
	if pos.InMacro() {
		*pos += ir.Pos(by)
	}
}

func (by shift) moveProc(proc *ir.Proc) {
	by.move(&proc.Pos)
	by.move(&proc.End)
	for i := range proc.Locals {
		by.move(&proc.Locals[i].Pos)
		if view := proc.Locals[i].Described; view != nil {
			by.move(&view.Pos)
		}
	}
	for i := range proc.Labels {
		by.move(&proc.Labels[i].Pos)
	}
	for i := range proc.Exprs {
		by.move(&proc.Exprs[i].Pos)
	}
	for i := range proc.Stmts {
		by.move(&proc.Stmts[i].Pos)
	}
	for _, table := range proc.Switches {
		for i := range table.Cases {
			by.move(&table.Cases[i].Pos)
		}
	}
}
