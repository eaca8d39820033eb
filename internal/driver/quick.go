package driver

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
)

// A quick procedure provably ends soon, having no loop, recursion or outside call. It can run on a
// goroutine's own stack. Its time is judged from the source, and its stack from the compiled code.

// These bound a quick call's time to a microsecond or so, and its stack to a few pages.
const (
	maxQuickSize  = 500
	maxQuickStack = 4096
)

// findQuickStacks bounds the stack that a call of each procedure needs, or gives 0 if that is not quick.
func findQuickStacks(g *callgraph.Graph, reach []loader.Reach, compiled *object.Object) []int {
	sizes, stacks := make([]int, len(g.Nodes)), make([]int, len(g.Nodes))
	frames := make([]int, len(g.Module.Symbols))
	for i := range compiled.Procs {
		if p := &compiled.Procs[i]; int(p.Symbol) < len(frames) {
			frames[p.Symbol] = int(p.Stack)
		}
	}
	for _, proc := range g.BottomUp {
		p, node := g.Module.Procs[proc], &g.Nodes[proc]
		size := len(p.Exprs) + 2*len(p.Stmts)
		for _, e := range g.Callees(proc) {
			size += sizes[e.To]
		}
		if size > maxQuickSize || reach[proc] != 0 || node.Recursive || node.Traits.Has(callgraph.Loops) {
			sizes[proc] = maxQuickSize + 1
			continue
		}
		sizes[proc] = size
		if compiled.Symbols[p.Symbol].Dropped() {
			continue
		}
		deepest, known := calleeStack(g.Module, compiled, p.Symbol, stacks)
		if stack := frames[p.Symbol] + deepest; known && stack <= maxQuickStack {
			stacks[proc] = stack
		}
	}
	return stacks
}

// calleeStack is the most stack that a procedure's callees need, if all are quick. It follows the
// references in the code, since the compiler inlines some calls and adds others: an operation may become
// a call of C.
func calleeStack(m *ir.Module, o *object.Object, self ir.SymbolID, stacks []int) (deepest int, known bool) {
	code, relocs := &o.Symbols[self], o.Sections[object.Text].Relocs
	first, _ := slices.BinarySearchFunc(relocs, code.Offset, func(r object.Reloc, at int64) int {
		return cmp.Compare(r.Offset, at)
	})
	for _, r := range relocs[first:] {
		if r.Offset >= code.Offset+code.Size {
			break
		}
		target, inSource := &o.Symbols[r.Symbol], int(r.Symbol) < len(m.Symbols)
		switch {
		case r.Symbol == self:
		case target.Section == object.Undefined, target.Code && !inSource:
			return 0, false
		case target.Code:
			stack := stacks[m.Symbols[r.Symbol].Index]
			if stack == 0 {
				return 0, false
			}
			deepest = max(deepest, stack)
		}
	}
	return deepest, true
}
