package lower

import (
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/escape"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/verify"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Text prints a procedure.
func Text(f *ssa.Func) string {
	var text strings.Builder
	f.Print(func(_ int32, line string) { text.WriteString(line + "\n") })
	return text.String()
}

// Reparse reads the text of a procedure into a new function, and verifies that.
func Reparse(like *ssa.Func, text string) (*ssa.Func, error) {
	f := new(ssa.Func)
	f.Reset(like.Module, like.Proc, like.Registers)
	if err := f.Parse(text); err != nil {
		return nil, err
	}
	return f, new(verify.Verifier).Begin(f)
}

// RunPass runs one optional pass on a procedure that is given as SSA, or none if the name is empty,
// and prints the result.
func RunPass(name, text string, target *mach.Target) (string, error) {
	module := &ir.Module{Symbols: make([]ir.Symbol, 1)}
	w := workerFor(&job{Options: Options{Optimize: true}, module: module, target: target}, target)
	w.ssa.Reset(module, &ir.Proc{Layout: ir.DefaultLayout()}, &target.Registers)
	if err := w.ssa.Parse(text); err != nil {
		return "", err
	}
	w.ssa.Program = ssa.Program{Labels: escape.Survey(module, false)}
	if err := w.verifier.Begin(&w.ssa); err != nil {
		return "", err
	}
	if name != "" {
		w.optimizer.Begin(&w.ssa, nil)
		w.simplify() // with no simplifier, this only tidies
		w.beginOptimising()
		passes[slices.IndexFunc(passes, func(p pass) bool { return p.name == name })].run(w)
	}
	return Text(&w.ssa), w.verifier.Check()
}
