package linkage

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
)

// graph is what the procedures of a module do with their stacks, and which of them call which.
type graph struct {
	module     *ir.Module
	convention *abi.Convention
	nodes      []node
	edges      []edge  // by caller
	mentions   []int32 // by symbol: how often its address is used, other than as the target of a call
	read       ir.RegSet
	mapsCode   bool // a call may make memory executable
}

type node struct {
	firstEdge, endEdge int32
	lastCaller         int32 // one more than an index into edges
	seesStack          bool
	leavesModule       bool // it calls or jumps to a symbol that is no procedure here
	usesPointer        bool // it calls or jumps through one
	jumps              bool
	usesStack          bool // for its parameters, its results or the arguments of a jump
}

// edge is a call or a jump to a known procedure.
type edge struct {
	from, to   int32
	nextCaller int32 // as node.lastCaller
	isJump     bool
}

func survey(m *ir.Module, convention *abi.Convention) *graph {
	g := &graph{module: m, convention: convention, nodes: make([]node, len(m.Procs)), mentions: m.AddressUses()}
	for i, p := range m.Procs {
		n := &g.nodes[i]
		n.firstEdge = int32(len(g.edges))
		n.seesStack = p.Style != ir.HighLevel || len(p.Fields) > 0 || p.Checks != 0
		n.usesStack = g.overflows(len(p.Params), func(i int) ir.Type { return p.Locals[p.Params[i]].Type })
		g.surveyExprs(p, n)
		g.surveyStmts(p, int32(i))
		n.endEdge = int32(len(g.edges))
	}
	return g
}

func (g *graph) surveyExprs(p *ir.Proc, n *node) {
	for i := range p.Exprs {
		switch e := &p.Exprs[i]; e.Kind {
		case ir.ExprReg:
			n.seesStack, g.read = n.seesStack || e.Reg().ShowsFrame(), g.read.With(e.Reg())
		case ir.ExprFrameLow:
			n.seesStack = true
		}
	}
}

func (g *graph) surveyStmts(p *ir.Proc, index int32) {
	n := &g.nodes[index]
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; s.Kind {
		case ir.StmtRawJump:
			n.seesStack, n.jumps = true, true
		case ir.StmtPush:
			n.seesStack = true
		case ir.StmtSetReg:
			n.seesStack = n.seesStack || s.Reg().ShowsFrame()
		case ir.StmtCCall, ir.StmtPrim:
			g.mapsCode = g.mapsCode || g.mayMapCode(p, s)
		case ir.StmtCall, ir.StmtJump, ir.StmtReturn:
			call := &p.Calls[s.Index]
			n.usesStack = n.usesStack ||
				s.Kind != ir.StmtCall && g.overflows(len(call.Args), func(i int) ir.Type { return p.Exprs[call.Args[i]].Type })
			if s.Kind != ir.StmtReturn {
				n.seesStack, n.jumps = n.seesStack || len(call.Frame) > 0 || call.Word != 0, n.jumps || s.Kind == ir.StmtJump
				g.addEdge(index, &p.Exprs[call.Target], s.Kind == ir.StmtJump)
			}
		}
	}
}

func (g *graph) addEdge(from int32, target *ir.Expr, isJump bool) {
	if target.Kind != ir.ExprSymbol {
		g.nodes[from].usesPointer = true
		return
	}
	symbol := &g.module.Symbols[target.Symbol()]
	if symbol.Kind != ir.ProcSymbol {
		g.nodes[from].leavesModule = true
		return
	}
	callee := &g.nodes[symbol.Index]
	g.edges = append(g.edges, edge{from, symbol.Index, callee.lastCaller, isJump})
	callee.lastCaller = int32(len(g.edges))
}

// overflows reports whether values of the given types need the stack.
func (g *graph) overflows(n int, typeOf func(i int) ir.Type) bool {
	places := abi.Assigner{Convention: g.convention}
	for i := range n {
		places.Next(typeOf(i))
	}
	return places.StackWords > 0
}

// isSealed reports whether a whole program is. What C calls has a stack of its own, and may see that.
func (g *graph) isSealed() bool {
	if g.mayMeetOtherCode() {
		return false
	}
	for i, p := range g.module.Procs {
		n := &g.nodes[i]
		if isC := p.Style == ir.CEntry; n.leavesModule || isC && n.jumps || !isC && n.seesStack {
			return false
		}
	}
	isCode := func(data *ir.Data) bool { return data.Section == ir.Text }
	return !slices.ContainsFunc(g.module.Data, isCode)
}

func (g *graph) findPrivate(sealed bool) []bool {
	private := make([]bool, len(g.nodes))
	for i, n := range g.nodes {
		private[i] = !n.seesStack && (sealed || !n.leavesModule && !n.usesPointer)
	}
	if sealed {
		return private
	}
	g.spreadLoss(private, func(*edge) bool { return true })
	// The standard entry of a private procedure calls its private one. That is slow for those who
	// have only its address, and would grow the stack in a cycle of jumps that led back to it.
	for i, n := range g.nodes {
		private[i] = private[i] && n.lastCaller != 0 && !n.usesStack && g.mentions[g.module.Procs[i].Symbol] == 0
	}
	g.spreadLoss(private, func(e *edge) bool { return e.isJump })
	return private
}

// spreadLoss takes a property from each procedure with a chosen edge to one that lacks it.
func (g *graph) spreadLoss(has []bool, chosen func(*edge) bool) {
	var work []int32
	for i := range int32(len(has)) {
		if !has[i] {
			work = append(work, i)
		}
	}
	for len(work) > 0 {
		at := g.nodes[work[len(work)-1]].lastCaller
		for work = work[:len(work)-1]; at != 0; at = g.edges[at-1].nextCaller {
			if e := &g.edges[at-1]; has[e.from] && chosen(e) {
				has[e.from], work = false, append(work, e.from)
			}
		}
	}
}

// findHeights searches depth first, and ignores the edges that close a cycle. Heights start at 1.
func (g *graph) findHeights() []int32 {
	heights, seen := make([]int32, len(g.nodes)), make([]bool, len(g.nodes))
	type visit struct{ node, edge, below int32 }
	var path []visit
	enter := func(n int32) { seen[n], path = true, append(path, visit{node: n, edge: g.nodes[n].firstEdge}) }
	for root := range int32(len(g.nodes)) {
		if !seen[root] {
			enter(root)
		}
		for len(path) > 0 {
			switch v := &path[len(path)-1]; {
			case v.edge == g.nodes[v.node].endEdge:
				heights[v.node], path = v.below+1, path[:len(path)-1]
			case seen[g.edges[v.edge].to]:
				v.below = max(v.below, heights[g.edges[v.edge].to])
				v.edge++
			default:
				enter(g.edges[v.edge].to)
			}
		}
	}
	return heights
}
