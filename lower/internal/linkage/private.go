package linkage

import (
	"slices"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
)

// leavesModule is the ways to call a symbol that is no procedure here.
const leavesModule = callgraph.CallsExternal | callgraph.CallsData

func seesStack(g *callgraph.Graph, proc int) bool {
	return g.Nodes[proc].Traits.Has(callgraph.SeesStack) || g.Module.Procs[proc].Checks != 0
}

// isSealed reports whether a whole program is. What C calls has a stack of its own, and may see that.
func isSealed(g *callgraph.Graph) bool {
	if mayMeetOtherCode(g) {
		return false
	}
	for i, p := range g.Module.Procs {
		traits, isC := g.Nodes[i].Traits, p.Style == ir.CEntry
		if traits.Has(leavesModule) || isC && traits.Has(callgraph.Jumps) || !isC && seesStack(g, i) {
			return false
		}
	}
	isCode := func(data *ir.Data) bool { return data.Section == ir.Text }
	return !slices.ContainsFunc(g.Module.Data, isCode)
}

// obstacles is a set of reasons for a procedure not to be private.
type obstacles uint8

const (
	// mayShowStack passes to all callers.
	mayShowStack obstacles = 1 << iota
	// needsStandardEntry passes to those that jump. The standard entry of a private procedure calls its
	// private one. That is slow for those who have only its address, and would grow the stack in a
	// cycle of jumps that led back to it.
	needsStandardEntry
)

func findObstacles(g *callgraph.Graph, sealed bool) []obstacles {
	found := make([]obstacles, len(g.Nodes))
	for i := range g.Nodes {
		if seesStack(g, i) || !sealed && g.Nodes[i].Traits.Has(leavesModule|callgraph.CallsPointer) {
			found[i] = mayShowStack
		}
	}
	if sealed {
		return found
	}
	callgraph.Propagate(g, found, callgraph.AnyEdge)
	for i, p := range g.Module.Procs {
		if found[i] == 0 && (!g.IsCalled(int32(i)) || g.AddressUses(p.Symbol) != 0 || passesOnStack(p)) {
			found[i] = needsStandardEntry
		}
	}
	callgraph.Propagate(g, found, callgraph.Jump)
	return found
}

// findEnclosed marks the private procedures that only private calls and jumps can reach. A jump from a procedure
// that is not private takes the standard entry, and by inlining so may any jump that follows it.
func (plan *Plan) findEnclosed(g *callgraph.Graph) {
	handlers := map[string]bool{}
	var jumping []int32
	for i, p := range g.Module.Procs {
		if p.Checks != 0 {
			handlers[p.Layout.CheckHandler], handlers[p.Layout.PollHandler], handlers[p.Layout.SavingPollHandler] = true, true, true
		}
		if !plan.procs[i].private {
			jumping = append(jumping, int32(i))
		}
	}
	isJumpedTo := make([]bool, len(g.Nodes))
	for len(jumping) > 0 {
		from := jumping[len(jumping)-1]
		jumping = jumping[:len(jumping)-1]
		for _, e := range g.Callees(from) {
			if e.Kind == callgraph.Jump && !isJumpedTo[e.To] {
				isJumpedTo[e.To], jumping = true, append(jumping, e.To)
			}
		}
	}
	for i, p := range g.Module.Procs {
		symbol := &g.Module.Symbols[p.Symbol]
		plan.procs[i].enclosed = plan.procs[i].private && symbol.Static && !isJumpedTo[i] && !handlers[symbol.Name] && p.Info == nil
	}
}

// passesOnStack reports whether the parameters of p, its results or the arguments of a jump need the stack.
func passesOnStack(p *ir.Proc) bool {
	if ir.CmmPlacement.StackWordsOfLocals(p, p.Params) > 0 {
		return true
	}
	for i := range p.Stmts {
		s := &p.Stmts[i]
		leaves := s.Kind == ir.StmtJump || s.Kind == ir.StmtReturn
		if leaves && ir.CmmPlacement.StackWordsOfExprs(p, p.Calls[s.Index].Args) > 0 {
			return true
		}
	}
	return false
}

// mayMeetOtherCode reports whether the module may call new code as Cmm, or be called by it. Code that a
// program gets while it runs follows the standard convention. A sealed program links with nothing but
// the C library, so it can get any only from there or from the system.
func mayMeetOtherCode(g *callgraph.Graph) bool {
	var traits callgraph.Traits
	for i := range g.Nodes {
		traits |= g.Nodes[i].Traits
	}
	mapsCode, usesPointers := traits.Has(callgraph.MapsCode), traits.Has(callgraph.CallsPointer)
	for id := range ir.SymbolID(len(g.Module.Symbols)) {
		switch symbol := &g.Module.Symbols[id]; symbol.Kind {
		case ir.External:
			function := libc.LookupAlias(symbol.Name)
			if function.Is(libc.LoadsCode) {
				return true
			}
			// A call through its address may ask for anything.
			mapsCode = mapsCode || function.MapsCode() && g.AddressTaken(id)
		case ir.ProcSymbol:
			usesPointers = usesPointers || g.AddressTaken(id) && g.Module.Proc(id).Style != ir.CEntry
		}
	}
	return mapsCode && usesPointers
}
