package loader

import (
	"fmt"
	"reflect"

	"github.com/cmmc/cmmc/internal/ir"
)

// Use is a call of a name that its module does not define, to be checked once the name is bound.
type Use struct {
	Name            string
	AsC             bool      `json:",omitempty"`
	Returns         bool      `json:",omitempty"` // it comes back, for these Results
	Params, Results []ir.Type `json:",omitempty"` // Void is a constant, which suits any integer type

	File string
	Line int
	Pos  ir.Pos `json:"-"`
}

// UseError says why a call does not fit what its name is bound to.
type UseError struct {
	Use
	Problem string
}

func (e *UseError) Error() string { return fmt.Sprintf("'%s' %s", e.Name, e.Problem) }

// CheckUses returns a [*UseError] for the first call that names one of procs, and does not fit it.
func CheckUses(uses []Use, procs []Proc) error {
	if len(uses) == 0 {
		return nil
	}
	byName := procsByName(procs)
	return firstProblem(uses, func(use Use) string {
		if p := byName[use.Name]; p != nil {
			return use.problemWith(p)
		}
		return ""
	})
}

func procsByName(procs []Proc) map[string]*Proc {
	byName := make(map[string]*Proc, len(procs))
	for i := range procs {
		byName[procs[i].Name] = &procs[i]
	}
	return byName
}

func firstProblem(uses []Use, problemOf func(Use) string) error {
	for _, use := range uses {
		if problem := problemOf(use); problem != "" {
			return &UseError{use, problem}
		}
	}
	return nil
}

func (m *Module) problem(use Use, c Config) string {
	if m.symbol(use.Name) != 0 {
		return use.problemWith(m.byName[use.Name])
	}
	if f, ok := c.Funcs[use.Name]; ok {
		if use.AsC {
			return "is a Go function, not a C one: use 'call'"
		}
		s, _ := newSignature(reflect.TypeOf(f)) // it has been bound already
		params := wordTypes(s.params)
		for i, t := range params {
			if t == ir.Void {
				params[i] = ir.I64 // Go's side tests all of a word
			}
		}
		return use.problemWith(&Proc{Params: params, Results: wordTypes(s.results)})
	}
	for _, imported := range m.imports {
		if imported.symbol(use.Name) != 0 {
			return use.problemWith(imported.byName[use.Name])
		}
	}
	if len(c.Libraries) == 0 { // which may hold Cmm
		return use.problemWith(&Proc{CEntry: true})
	}
	return ""
}

func (use *Use) problemWith(p *Proc) string {
	switch {
	case p == nil:
		return "is data, and cannot be called"
	case p.CEntry && !use.AsC:
		return "is a C function: use 'ccall'"
	case use.AsC && !p.CEntry:
		return "is a Cmm procedure, not a C function: use 'call'"
	case use.AsC:
	case p.Params != nil && !fits(use.Params, p.Params[:min(max(len(use.Params), len(p.Params)-p.Optional), len(p.Params))]):
		return fmt.Sprintf("takes (%s), not (%s)", typeList(p.Params, "bool"), typeList(use.Params, "an integer"))
	case use.Returns && p.Results != nil && !fits(use.Results, wanted(p.Results, len(use.Results))):
		return fmt.Sprintf("returns (%s), not (%s)", typeList(p.Results, "bool"), typeList(use.Results, ""))
	}
	return ""
}

// wanted returns the results that a call for n of them must match. It may ignore the last ones, unless
// they are on the stack.
func wanted(results []ir.Type, n int) []ir.Type {
	words := make([]word, len(results))
	for i, t := range results {
		words[i].typ = t
	}
	if n > len(results) || place(words) > 0 {
		return results
	}
	return results[:n]
}
