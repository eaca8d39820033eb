package driver

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
)

// findUses lists the different ways in which m calls each name that it does not define.
func findUses(m *ir.Module) (uses []loader.Use) {
	if !slices.ContainsFunc(m.Symbols[1:], func(s ir.Symbol) bool { return s.Kind == ir.External }) {
		return nil
	}
	seen := map[string]bool{}
	var key []byte
	for _, p := range m.Procs {
		for i := range p.Stmts {
			s := &p.Stmts[i]
			if s.Kind != ir.StmtCall && s.Kind != ir.StmtJump && s.Kind != ir.StmtCCall {
				continue
			}
			target := callgraph.Target(p, &p.Calls[s.Index])
			callee := &m.Symbols[target]
			if target == 0 || callee.Kind != ir.External {
				continue
			}
			use := describeUse(p, s)
			key = append(append(key[:0], callee.Name...), 0, byte(s.Kind), byte(len(use.Results)))
			for _, t := range slices.Concat(use.Params, use.Results) {
				key = append(key, byte(t))
			}
			if !seen[string(key)] {
				at := m.Sources.Position(s.Pos)
				use.Name, use.Pos = callee.Name, s.Pos
				use.File, use.Line = at.File, at.Line
				seen[string(key)] = true
				uses = append(uses, use)
			}
		}
	}
	return uses
}

func describeUse(p *ir.Proc, s *ir.Stmt) loader.Use {
	use, call := loader.Use{AsC: s.Kind == ir.StmtCCall}, &p.Calls[s.Index]
	if use.AsC {
		return use
	}
	for _, arg := range call.Args {
		t := p.Exprs[arg].Type
		if p.Exprs[arg].Kind == ir.ExprConst && t == ir.I64 {
			t = ir.Void
		}
		use.Params = append(use.Params, t)
	}
	for _, result := range call.Results {
		use.Results = append(use.Results, p.Locals[result].Type)
	}
	use.Returns = s.Kind == ir.StmtCall && !call.NeverReturns
	return use
}

// checkUses checks a whole program's calls from one of its parts to another.
func (u *unit) checkUses() error {
	uses := append(findUses(u.module), u.manifest.Uses...)
	err := loader.CheckUses(uses, u.manifest.Procs)
	if err == nil && u.manifest.Threaded != "" {
		err = checkRuntimeResults(uses)
	}
	addsRoots := func(use loader.Use) bool { return use.Name == "gc_add_roots" }
	if err == nil && u.manifest.Threaded != "" && !slices.ContainsFunc(uses, addsRoots) {
		return ir.CheckNoStaticRoots(u.module)
	}
	return u.locateUse(err)
}

// locateUse gives a call that does not fit its callee its place in the source.
func (u *unit) locateUse(err error) error {
	wrong, ok := errors.AsType[*loader.UseError](err)
	switch {
	case !ok:
		return err
	case wrong.Pos == 0:
		return fmt.Errorf("%s:%d: %w", wrong.File, wrong.Line, err)
	}
	return u.module.Sources.Errorf(wrong.Pos, "%v", err)
}
