package ir

import "slices"

// codeArgument says how a procedure of Threads.h calls the code that it is given.
type codeArgument struct {
	index int // of the code among its arguments
	words int // that the code gets, or allThatFollow
}

const allThatFollow = -1

var codeArguments = map[string]codeArgument{
	"thread_fork":   {0, allThatFollow},
	"exception_try": {0, allThatFollow},
	"coroutine_new": {0, 3},
	"finalizer_new": {1, 1},

	"runtime_on_uncaught": {0, 1},
}

// checkThreadCode refuses the code of a thread, a try, a coroutine, a finaliser or a hook that would read garbage.
func checkThreadCode(m *Module, report *Reporter) {
	for _, p := range m.Procs {
		if !usesThreads(p) {
			continue
		}
		for i := range p.Stmts {
			checkCodeArgument(m, p, &p.Stmts[i], report)
		}
	}
}

// CodeArgument returns the code that a statement gives the runtime of Threads.h to run, or 0.
func (m *Module) CodeArgument(p *Proc, s *Stmt) ExprID {
	runner, args := m.externalCall(p, s)
	argument, runsCode := codeArguments[runner]
	if !runsCode || argument.index >= len(args) || !usesThreads(p) {
		return 0
	}
	return args[argument.index]
}

func checkCodeArgument(m *Module, p *Proc, s *Stmt, report *Reporter) {
	id := m.CodeArgument(p, s)
	if id == 0 {
		return
	}
	runner, args := m.externalCall(p, s)
	argument, code := codeArguments[runner], m.procNamedBy(p, id)
	if code == nil {
		return
	}
	name := m.Symbols[code.Symbol].Name
	if code.IsCFunction() {
		report.Errorf(s.Pos, "%s needs a Cmm procedure, and '%s' is a C function", runner, name)
		return
	}
	words := argument.words
	if words == allThatFollow {
		words = len(args) - argument.index - 1
	}
	for i, id := range code.Params {
		param := &code.Locals[id]
		if !param.Type.IsFloat() {
			words--
		}
		if (words < 0 || param.Type.IsFloat()) && code.usesParam(i) {
			report.Errorf(s.Pos, "%s gives '%s' no value for its parameter %s", runner, name, param.describe())
			report.Notef(param.Pos, "the parameter is declared here")
			return
		}
	}
}

// CheckNoStaticRoots is for a checked part of a program that declares no roots. It refuses a gcptr to a new
// object that is stored in static data and read back, since the collector would not update it.
func CheckNoStaticRoots(m *Module) error {
	read := map[SymbolID]bool{}
	for _, p := range m.Procs {
		definitions := findSoleDefinitions(p)
		for _, e := range p.Exprs {
			if e.Kind == ExprLoad && e.Type == GCPtr {
				read[m.dataAt(definitions, e.Args[0])] = true
			}
		}
	}
	delete(read, 0)
	report := Reporter{Sources: m.Sources}
	c := moveChecker{m, &report, map[*Proc]moveSummary{}}
	for _, p := range m.Procs {
		if len(read) == 0 || !usesThreads(p) {
			continue
		}
		f, definitions := moveFlow{moveChecker: &c, p: p}, findSoleDefinitions(p)
		for i, state := range f.solve()[:len(p.Stmts)] {
			s := &p.Stmts[i]
			if !state.reached || s.Kind != StmtStore || s.Type != GCPtr || !read[m.dataAt(definitions, s.X)] {
				continue
			}
			if moving, _ := f.origin(s.Y, state); moving {
				report.Errorf(s.Pos, "the collector does not see this pointer in %s: declare the word with gc_add_roots, or put it in a \"roots\" section",
					m.describeData(m.dataAt(definitions, s.X)))
			}
		}
	}
	return report.Err()
}

func (m *Module) describeData(id SymbolID) string {
	if m.Symbols[id].Name == "" {
		return "static data"
	}
	return "'" + m.Symbols[id].Name + "'"
}

// dataAt returns the label of static data, other than roots, that an address is an offset from, or 0.
func (m *Module) dataAt(definitions soleDefinitions, address ExprID) SymbolID {
	var e *Expr
	for range mostCopies {
		e = &definitions.p.Exprs[address]
		for e.Kind == ExprOp && e.Op == Add {
			address = e.Args[0]
			e = &definitions.p.Exprs[address]
		}
		s := definitions.of(address)
		if s == nil || s.Kind != StmtAssign {
			break
		}
		address = s.X
	}
	if e.Kind != ExprSymbol || m.Symbols[e.Symbol()].Kind != DataSymbol || m.Data[m.Symbols[e.Symbol()].Index].Section == Roots {
		return 0
	}
	return e.Symbol()
}

// usesParam reports whether p has a parameter number i, and reads that variable anywhere.
func (p *Proc) usesParam(i int) bool {
	return i < len(p.Params) && slices.ContainsFunc(p.Exprs, func(e Expr) bool { return e.Kind == ExprLocal && e.Local() == p.Params[i] })
}
