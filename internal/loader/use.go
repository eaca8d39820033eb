package loader

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cmmc/cmmc/internal/ir"
)

// Use is a call of a name that its module does not define, to be checked once the name is bound.
type Use struct {
	Name            string
	AsC             bool      `json:",omitempty"`
	IsPassed        bool      `json:",omitempty"` // to the threaded runtime, which makes the call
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

func (use *Use) problemWith(p *Proc) string {
	switch {
	case p == nil:
		return "is data, and cannot be called"
	case p.CEntry && use.IsPassed:
		return "is a C function, and the runtime needs a Cmm procedure: write one that calls it"
	case p.CEntry && !use.AsC:
		return "is a C function: use 'ccall'"
	case use.AsC && !p.CEntry:
		return "is a Cmm procedure, not a C function: use 'call'"
	case use.AsC, use.IsPassed:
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
	floats := 0
	for _, t := range results {
		if t.IsFloat() {
			floats++
		}
	}
	if n > len(results) || max(floats, len(results)-floats) > ir.ArgRegs {
		return results
	}
	return results[:n]
}

// fits takes Void for any integer type.
func fits(these, those []ir.Type) bool {
	return slices.EqualFunc(these, those, func(a, b ir.Type) bool {
		return a.IsFloat() == b.IsFloat() && (a == ir.Void || b == ir.Void || a.Size() == b.Size())
	})
}

func typeList(types []ir.Type, void string) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.String()
		if t == ir.Void {
			names[i] = void
		}
	}
	return strings.Join(names, ", ")
}

// replacements guards the chains of replaced procedures, which may run through any modules.
var replacements sync.Mutex

// ReplaceBy records a replacement, or else says why calls cannot go to it.
func (p *Proc) ReplaceBy(replacement *Proc) error {
	if err := checkAlike(p, replacement); err != nil {
		return err
	}
	replacements.Lock()
	defer replacements.Unlock()
	if replacement == p {
		replacement = nil
	}
	for next := replacement; next != nil; next = next.replacement {
		if next == p {
			return errors.New("the replacement has itself been replaced by this procedure, so a call would never end")
		}
	}
	p.replacement = replacement
	return nil
}

// checkAlike refuses a replacement that does not have the parameters and results of a procedure.
func checkAlike(old, replacement *Proc) error {
	differ := func(a, b []ir.Type) bool { return a != nil && b != nil && !slices.Equal(a, b) }
	switch {
	case replacement == nil || replacement.CEntry:
		return errors.New("the replacement is data, or a procedure that only C can call")
	case differ(old.Params, replacement.Params):
		return fmt.Errorf("it takes (%s), not (%s)", typeList(old.Params, ""), typeList(replacement.Params, ""))
	case differ(old.Results, replacement.Results):
		return fmt.Errorf("it returns (%s), not (%s)", typeList(old.Results, ""), typeList(replacement.Results, ""))
	}
	return nil
}
