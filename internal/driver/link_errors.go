package driver

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/spelling"
)

// locate gives a linker's error its place in the source.
func (u *unit) locate(err error) error {
	r := ir.Reporter{Sources: u.module.Sources}
	if undefined, ok := errors.AsType[*object.UndefinedError](err); ok {
		for _, name := range undefined.Names {
			if r.Full() {
				break
			}
			id := u.symbol(name)
			if pos := u.collectorCall(name); id == 0 && pos != 0 {
				r.Errorf(pos, "this check calls the collector '%s', which nothing defines; define it, or name another in CMM_COLLECTOR", name)
				continue
			}
			nearest := spelling.DidYouMean(name, slices.Values(append(u.namesNear(id), undefined.Known...)))
			if u.symbol(name+"_info") != 0 {
				nearest = "; its info table defines '" + name + "_info'"
			}
			if undefined.Reason != nil {
				nearest += "; " + undefined.Reason.Error()
			}
			r.Errorf(u.module.Symbols[id].Pos, "undefined symbol '%s'%s%s", name, u.user(name, id), nearest)
		}
		return r.Err()
	}
	if threadLocal, ok := errors.AsType[*object.ThreadLocalError](err); ok {
		return u.module.Sources.Errorf(u.module.Symbols[u.symbol(threadLocal.Name)].Pos, "%v", err)
	}
	if duplicate, ok := errors.AsType[*object.DuplicateError](err); ok {
		places := slices.DeleteFunc([]string{u.names[duplicate.First], u.names[duplicate.Second]}, func(s string) bool {
			return s == ""
		})
		if len(places) == 2 {
			return fmt.Errorf("'%s' is defined in both %s and %s", duplicate.Name, places[0], places[1])
		}
		r.Errorf(u.module.Symbols[u.symbol(duplicate.Name)].Pos, "'%s' is also defined in %s", duplicate.Name, places[0])
		return r.Err()
	}
	return u.locateUse(err)
}

// collectorCall finds the first heap or stack check that calls a collector of that name.
func (u *unit) collectorCall(name string) ir.Pos {
	for _, p := range u.module.Procs {
		if p.Layout == nil || p.Layout.Collector != name {
			continue
		}
		for _, s := range p.Stmts {
			if s.Kind == ir.StmtPrim && p.Calls[s.Index].Prim.CallsCollector() {
				return s.Pos
			}
		}
	}
	return 0
}

// user names the object file that uses an undefined symbol, if the module does not.
func (u *unit) user(name string, id ir.SymbolID) string {
	for i, o := range u.objects {
		if id == 0 && u.names[i] != "" && o.Lookup(name) != 0 {
			return " in " + u.names[i]
		}
	}
	return ""
}

// namesNear lists what an undefined symbol may be a misspelling of: the other symbols, and the
// locals of the first procedure that uses it.
func (u *unit) namesNear(id ir.SymbolID) []string {
	var names []string
	for _, o := range u.objects {
		for _, s := range o.Symbols {
			if s.Section != object.Undefined && !s.Local {
				names = append(names, s.Name)
			}
		}
	}
	for _, s := range u.module.Symbols {
		if s.Kind != ir.External {
			names = append(names, s.Name)
		}
	}
	for r := range ir.NumRegs {
		names = append(names, r.String())
	}
	for _, p := range u.module.Procs {
		if slices.ContainsFunc(p.Exprs, func(e ir.Expr) bool { return e.Kind == ir.ExprSymbol && e.Symbol() == id }) {
			for _, local := range p.Locals {
				names = append(names, local.Name)
			}
			break
		}
	}
	return names
}
