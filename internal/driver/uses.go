package driver

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/sharedlib"
)

// findUses lists the different ways in which m calls each name that it does not define.
func findUses(m *ir.Module) (uses []loader.Use) {
	if !slices.ContainsFunc(m.Symbols[1:], func(s ir.Symbol) bool { return s.Kind == ir.External }) {
		return nil
	}
	seen := map[string]bool{}
	var key []byte
	add := func(use loader.Use, id ir.SymbolID, s *ir.Stmt) {
		key = append(append(key[:0], m.Symbols[id].Name...), 0, byte(s.Kind), byte(len(use.Results)))
		for _, t := range slices.Concat(use.Params, use.Results) {
			key = append(key, byte(t))
		}
		key = strconv.AppendBool(key, use.IsPassed)
		if !seen[string(key)] {
			at := m.Sources.Position(s.Pos)
			use.Name, use.Pos = m.Symbols[id].Name, s.Pos
			use.File, use.Line = at.File, at.Line
			seen[string(key)] = true
			uses = append(uses, use)
		}
	}
	isExternal := func(id ir.SymbolID) bool { return id != 0 && m.Symbols[id].Kind == ir.External }
	for _, p := range m.Procs {
		for i := range p.Stmts {
			s := &p.Stmts[i]
			if s.Kind != ir.StmtCall && s.Kind != ir.StmtJump && s.Kind != ir.StmtCCall {
				continue
			}
			if target := callgraph.Target(p, &p.Calls[s.Index]); isExternal(target) {
				add(describeUse(p, s), target, s)
			}
			if code := &p.Exprs[m.CodeArgument(p, s)]; code.Kind == ir.ExprSymbol && isExternal(code.Symbol()) {
				add(loader.Use{IsPassed: true}, code.Symbol(), s)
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

// uses lists those of the module and of the object files.
func (u *unit) uses() []loader.Use { return append(findUses(u.module), u.manifest.Uses...) }

// checkUses checks a whole program's calls from one of its parts to another.
func (u *unit) checkUses() error {
	uses := u.uses()
	if err := loader.CheckUses(uses, u.manifest.Procs); err != nil {
		return u.locateUse(err)
	}
	if u.manifest.Threaded == "" {
		return nil
	}
	if err := checkRuntimeResults(uses); err != nil {
		return u.locateUse(err)
	}
	return u.checkStaticRoots(uses)
}

// checkStaticRoots needs the uses of all the code that could declare the module's data as roots.
func (u *unit) checkStaticRoots(uses []loader.Use) error {
	if slices.ContainsFunc(uses, func(use loader.Use) bool { return use.Name == "gc_add_roots" }) {
		return nil
	}
	return ir.CheckNoStaticRoots(u.module)
}

// checkCalleesAreCmm refuses a Cmm call that would be bound to a function of the C library.
func (u *unit) checkCalleesAreCmm(o *Options) error {
	if len(sharedlib.WithoutStandard(o.Libraries)) != 0 {
		return nil // they may hold Cmm, under any name
	}
	unbound := u.cmmCallees()
	for _, part := range u.objects {
		for _, s := range part.Symbols {
			if !s.Local && s.Section != object.Undefined {
				delete(unbound, s.Name)
			}
		}
	}
	maps.DeleteFunc(unbound, func(_ string, isCallee bool) bool { return !isCallee })
	if len(unbound) == 0 {
		return nil
	}
	inC := o.libraryPath().Names(o.platform(), nil)
	var functions []loader.Proc
	for name := range unbound {
		if inC[name] {
			functions = append(functions, loader.Proc{Name: name, CEntry: true})
		}
	}
	return u.locateUse(loader.CheckUses(u.uses(), functions))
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

// checkRuntimeResults refuses a call of the threaded runtime that asks for results which it cannot give.
func checkRuntimeResults(uses []loader.Use) error {
	for _, use := range uses {
		floats := 0
		for _, t := range use.Results {
			if t.IsFloat() {
				floats++
			}
		}
		integers := len(use.Results) - floats
		switch use.Name {
		case "exception_try", "coroutine_resume":
			if integers > 2 || integers == 1 && floats > 0 || floats > ir.ArgRegs {
				return &loader.UseError{Use: use, Problem: "returns one integer of its code's and then a flag: " +
					"take both, with up to six floats, as in (D_ x, W_ value, W_ flag)"}
			}
		case "coroutine_yield", "mvar_take", "mvar_try_take", "mvar_take_within", "channel_take", "channel_take_within",
			"select_result":
			if integers > 2 || floats > 0 {
				return &loader.UseError{Use: use, Problem: "passes on one word or gcptr, and no floats"}
			}
		}
	}
	return nil
}
