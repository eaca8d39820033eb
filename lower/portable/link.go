package portable

import (
	"github.com/cmmc/cmmc/internal/ir"
)

// Definitions maps names to what they stand for.
type Definitions map[string]*Symbol

// Definitions lists what other modules may name in p.
func (p *Part) Definitions() Definitions {
	defined := Definitions{}
	for id, s := range p.Module.Symbols {
		if s.Kind != ir.External && !s.Static && s.Name != "" && p.Symbols[id] != nil {
			defined[s.Name] = p.Symbols[id]
		}
	}
	return defined
}

// Bind points the imports of p at those of the definitions that have their names.
func (p *Part) Bind(defined Definitions) {
	for _, s := range p.Symbols {
		if s != nil && s.IsImport() && !s.InLibrary && defined[s.Name] != nil {
			*s = *defined[s.Name]
		}
	}
}

// Export is a definition that other files may name.
type Export struct {
	Name   string
	Symbol *Symbol
}

// Link gathers all that the exports and main, which may be nil, lead to.
func Link(exports []Export, main *Func) *Program {
	l := linker{Program: &Program{Main: main}, imported: map[string]bool{}}
	for _, e := range exports {
		if f := e.Symbol.Func; f != nil {
			f.Name, f.Visible = e.Name, true
		} else {
			l.Labels = append(l.Labels, &Symbol{Name: e.Name, Object: e.Symbol.Object, Offset: e.Symbol.Offset})
		}
		l.add(e.Symbol)
	}
	if main != nil {
		l.add(&Symbol{Func: main})
	}
	for funcs, objects := 0, 0; funcs < len(l.Funcs) || objects < len(l.Objects); {
		for ; funcs < len(l.Funcs); funcs++ {
			l.Funcs[funcs].fitCalls()
			l.Funcs[funcs].EachExpr(func(e *Expr) { l.add(e.Symbol) })
		}
		for ; objects < len(l.Objects); objects++ {
			for _, piece := range l.Objects[objects].Pieces {
				l.add(piece.Symbol)
			}
		}
	}
	return l.Program
}

type linker struct {
	*Program
	imported map[string]bool
}

func (l *linker) add(s *Symbol) {
	switch {
	case s == nil:
	case s.Func != nil && s.Func.Number == 0:
		l.Funcs = append(l.Funcs, s.Func)
		s.Func.Number = len(l.Funcs)
	case s.Object != nil && s.Object.Number == 0:
		l.Objects = append(l.Objects, s.Object)
		s.Object.Number = len(l.Objects)
	case s.IsImport() && !l.imported[s.Name]:
		l.imported[s.Name], l.Imports = true, append(l.Imports, s)
	}
}

// fitCalls makes each call of one of the program's functions agree with its parameters and its result. As in
// registers, integers and floats are matched apart.
func (f *Func) fitCalls() {
	b, body := builder{out: f}, f.Body
	f.Body = make([]Stmt, 0, len(body))
	for _, s := range body {
		if s.Kind != Call || s.DirectCallee() == nil || s.DirectCallee().Func == nil {
			f.Body = append(f.Body, s)
			continue
		}
		callee := s.DirectCallee().Func
		var given [ir.NumClasses][]*Expr
		for _, arg := range s.Args[1:] {
			given[arg.Type.Class()] = append(given[arg.Type.Class()], arg)
		}
		s.Args, s.Callee = s.Args[:1:1], Callee{}
		for _, param := range callee.Params {
			arg := constant(param.Type, 0)
			if rest := &given[param.Type.Class()]; len(*rest) > 0 {
				arg, *rest = as(param.Type, (*rest)[0]), (*rest)[1:]
			}
			s.Args = append(s.Args, arg)
		}
		wanted := s.Var
		if wanted != nil && wanted.Type != callee.Result {
			s.Var = b.newVar(callee.Result)
		}
		f.Body = append(f.Body, s)
		if s.Var != wanted {
			b.file, b.line = s.File, s.Line
			b.assign(wanted, read(s.Var))
		}
	}
}
