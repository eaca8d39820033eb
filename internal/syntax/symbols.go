package syntax

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

func (s *session) addSymbol(symbol ir.Symbol) ir.SymbolID {
	s.module.Symbols = grow.Append(s.module.Symbols, symbol)
	return ir.SymbolID(len(s.module.Symbols) - 1)
}

// symbol returns this file's symbol of the given name, which is external until it is defined.
func (p *parser) symbol(n *name, use ir.Pos) ir.SymbolID {
	if n.symbol == 0 {
		p.nameSymbol(n, ir.Symbol{Name: n.text, Pos: use})
	}
	return n.symbol
}

// nameSymbol adds the symbol that a name, or the text of a string, stands for.
func (p *parser) nameSymbol(n *name, symbol ir.Symbol) {
	n.symbol = p.addSymbol(symbol)
	if p.part != nil {
		p.part.spellings = append(p.part.spellings, n.text)
	}
}

func (p *parser) defineSymbol(definition ir.Symbol) ir.SymbolID {
	id := p.symbol(p.lookup(definition.Name), definition.Pos)
	return p.mergeDefinition(id, definition)
}

// mergeDefinition defines the symbol id and returns it. A second definition gets one of its own.
func (s *session) mergeDefinition(id ir.SymbolID, definition ir.Symbol) ir.SymbolID {
	symbol := &s.module.Symbols[id]
	if symbol.Kind == ir.External {
		imported := *symbol
		*symbol = definition
		if imported.ThreadLocal {
			s.markThreadLocal(id, imported.Pos)
		}
		return id
	}
	s.errorf(definition.Pos, "'%s' is defined twice", symbol.Name)
	s.errors.Notef(symbol.Pos, "the first definition is here")
	definition.Static = true
	return s.addSymbol(definition)
}

func (s *session) markThreadLocal(id ir.SymbolID, pos ir.Pos) {
	symbol := &s.module.Symbols[id]
	if symbol.Kind == ir.External {
		symbol.ThreadLocal = true
	} else if !symbol.ThreadLocal {
		s.errorf(pos, "'%s' is not thread-local", symbol.Name)
		s.errors.Notef(symbol.Pos, "it is defined here")
	}
}

// fileStart is how much of the module the earlier files made.
type fileStart struct{ symbols, procs, data int }

// mergeSymbols joins a file's symbols to those of the earlier files. That waits for the end of the
// file, since a name may be used before it is defined as static.
func (s *session) mergeSymbols(start fileStart) {
	m := s.module
	own := m.Symbols[start.symbols:]
	m.Symbols = m.Symbols[:start.symbols]
	merged := make([]ir.SymbolID, len(own))
	for i, symbol := range own {
		id, known := s.globals[symbol.Name]
		switch {
		case symbol.Static || !known:
			id = s.addSymbol(symbol)
			if !symbol.Static {
				s.globals[symbol.Name] = id
			}
		case symbol.Kind != ir.External:
			id = s.mergeDefinition(id, symbol)
		case symbol.ThreadLocal:
			s.markThreadLocal(id, symbol.Pos)
		}
		merged[i] = id
	}
	if len(m.Symbols) == start.symbols+len(own) {
		return
	}
	renumberSymbols(m.Procs[start.procs:], m.Data[start.data:], merged, ir.SymbolID(start.symbols))
}

// renumberSymbols gives the symbols from first on, wherever they are used, the numbers in a list.
func renumberSymbols(procs []*ir.Proc, data []*ir.Data, numbers []ir.SymbolID, first ir.SymbolID) {
	for _, proc := range procs {
		proc.Symbol = numbers[proc.Symbol-first]
		for i := range proc.Addressed {
			a := &proc.Addressed[i]
			a.Symbol = numbers[a.Symbol-first]
		}
		for i := range proc.Exprs {
			if e := &proc.Exprs[i]; e.Kind == ir.ExprSymbol {
				e.Args[0] = ir.ExprID(numbers[e.Symbol()-first])
			}
		}
	}
	for _, block := range data {
		for i := range block.Items {
			if item := &block.Items[i]; item.Symbol != 0 {
				item.Symbol = numbers[item.Symbol-first]
			}
		}
	}
}
