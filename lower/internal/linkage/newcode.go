package linkage

import (
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// Code that a program gets while it runs follows the standard convention. A sealed program links with
// nothing but the C library, so these are all the ways to get any.

// loaders are the functions that load code or look it up, or after which any memory may be executable.
var loaders = []string{"dlopen", "dlmopen", "dlsym", "dlvsym", "personality"}

// protection says which argument of a function can ask for executable memory, and by which bit.
type protection struct {
	argument int
	execute  uint64
}

const (
	protExec = 4
	shmExec  = 0o100000
)

var mappers = map[string]protection{
	"mmap": {2, protExec}, "mmap64": {2, protExec}, "mprotect": {2, protExec}, "pkey_mprotect": {2, protExec},
	"shmat": {2, shmExec}, "syscall": {3, protExec | shmExec},
}

// libcName is a symbol's name without the underscores of the C library's aliases.
func libcName(s *ir.Symbol) string {
	if s.Kind != ir.External {
		return ""
	}
	return strings.TrimLeft(s.Name, "_")
}

// mayMapCode reports whether a call of C or of the system could make memory executable.
func (g *graph) mayMapCode(p *ir.Proc, s *ir.Stmt) bool {
	call, name := &p.Calls[s.Index], ""
	if call.Prim == ir.PrimSyscall {
		name = "syscall"
	} else if target := &p.Exprs[call.Target]; target.Kind == ir.ExprSymbol {
		name = libcName(&g.module.Symbols[target.Symbol()])
	}
	asks, maps := mappers[name]
	if !maps || asks.argument >= len(call.Args) {
		return false
	}
	e := &p.Exprs[call.Args[asks.argument]]
	return e.Kind != ir.ExprConst || e.Bits()&asks.execute != 0
}

// mayMeetOtherCode reports whether the module may call new code as Cmm, or be called by it.
func (g *graph) mayMeetOtherCode() bool {
	mapsCode, givesAddress := g.mapsCode, false
	for id := range g.module.Symbols {
		name := libcName(&g.module.Symbols[id])
		if slices.Contains(loaders, name) {
			return true
		}
		if g.mentions[id] > 0 {
			_, maps := mappers[name] // and a call through its address may ask for anything
			p := g.module.Proc(ir.SymbolID(id))
			mapsCode, givesAddress = mapsCode || maps, givesAddress || p != nil && p.Style != ir.CEntry
		}
	}
	return mapsCode && (givesAddress || slices.ContainsFunc(g.nodes, func(n node) bool { return n.usesPointer }))
}
