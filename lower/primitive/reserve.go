package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
)

// An aligned reserve takes a few more words than it needs. One whose size is known only at run time is *dynamic*.
//
// On a plain stack, the procedure moves Sp below the words of a dynamic reserve, to a frame that links to its own:
//
//	return address   <--.
//	the fixed frame     |
//	the reserved words  |
//	link frame  --------'
//	frames of calls
//
// The threaded runtime copies frames between small chunks. There a dynamic reserve that does not fit in a few words
// of the frame is a pinned object, which the collector frees however control has left.

const (
	wordsInFrame = 16
	// mostWords is more than any stack or heap has, and keeps sums from overflowing.
	mostWords     = 1 << 42
	probeDistance = 4096
	// reserveInHeap takes a number of bytes, and returns an object and the address of those bytes in it.
	reserveInHeap = "cmmc_reserve"
)

// reserves rewrites those of one procedure.
type reserves struct {
	*builder
	old    *ir.Proc
	scopes []reserveScope // that are open; the first is the whole procedure
	// leftFor marks the labels to which a branch goes from a dynamic reserve that does not hold them.
	leftFor []bool
}

type reserveScope struct {
	isDynamic bool
	sp        value // on a plain stack, Sp within the scope
	object    value // on a thread's, that of a dynamic reserve, or 0
}

func (x *expander) expandReserves(old *ir.Proc) *ir.Proc {
	isDynamic := func(s ir.Stmt) bool { return old.IsDynamicReserve(&s) }
	if !slices.ContainsFunc(old.Stmts, func(s ir.Stmt) bool { return s.Kind == ir.StmtReserve && (s.Y != 0 || isDynamic(s)) }) {
		return old
	}
	r := &reserves{builder: x.restart(old), old: old, scopes: make([]reserveScope, 1)}
	if slices.ContainsFunc(old.Stmts, isDynamic) && !old.Layout.IsThreads() {
		r.p.LinksFrames, r.p.Hints = true, old.Hints&^ir.Inline|ir.NoInline
		r.scopes[0].sp = r.hold(r.reg(ir.Sp))
		r.findLabelsLeftFor()
	}
	for _, s := range old.Stmts {
		r.standAt(&s)
		r.statement(s)
	}
	return r.p
}

func (r *reserves) findLabelsLeftFor() {
	p := r.old
	depths, open := make([]int, len(p.Stmts)), []int{0} // of dynamic reserves
	labelDepths := make([]int, len(p.Labels))
	for i := range p.Stmts {
		s, depth := &p.Stmts[i], open[len(open)-1]
		depths[i] = depth
		switch {
		case p.IsDynamicReserve(s):
			open = append(open, depth+1)
		case s.OpensScope():
			open = append(open, depth)
		case s.Kind == ir.StmtEnd:
			open = open[:len(open)-1]
		case s.Kind == ir.StmtLabel:
			labelDepths[s.Label()] = depth
		}
	}
	r.leftFor = make([]bool, len(p.Labels))
	for i := range p.Stmts {
		p.EachTarget(&p.Stmts[i], func(l ir.LabelID) { r.leftFor[l] = r.leftFor[l] || labelDepths[l] < depths[i] })
	}
}

func (r *reserves) innermost() *reserveScope { return &r.scopes[len(r.scopes)-1] }

func (r *reserves) statement(s ir.Stmt) {
	if s.IsTransfer() || s.Kind == ir.StmtEnd {
		r.touchObjects()
	}
	if s.OpensScope() {
		r.scopes = append(r.scopes, reserveScope{sp: r.innermost().sp})
	}
	switch {
	case s.Kind == ir.StmtReserve:
		r.open(s)
	case s.Kind == ir.StmtEnd:
		r.close(s)
	case s.Kind == ir.StmtLabel && r.p.LinksFrames && r.leftFor[s.Label()]:
		r.emit(s)
		r.setReg(ir.Sp, r.innermost().sp)
	case s.HasCall():
		r.callOrLeave(s, r.old.Calls[s.Index])
	default:
		r.emit(s)
	}
}

// touchObjects comes before each way out of a block, and so keeps the objects alive throughout their scopes.
func (r *reserves) touchObjects() {
	for _, scope := range r.scopes {
		if scope.object != 0 {
			r.prim(ir.PrimTouch, scope.object)
		}
	}
}

func (r *reserves) callOrLeave(s ir.Stmt, c ir.Call) {
	if s.IsTransfer() && r.innermost().sp != r.scopes[0].sp {
		if c.Target != 0 {
			c.Target = r.hold(c.Target)
		}
		c.Args, c.Frame = r.holdAll(c.Args), r.holdAll(c.Frame)
		r.setReg(ir.Sp, r.scopes[0].sp)
	}
	if s.Kind == ir.StmtPrim && c.Prim.NeverReturns() {
		r.touchObjects()
	}
	holdsObject := func(scope reserveScope) bool { return scope.object != 0 }
	if !c.NeverReturns || !slices.ContainsFunc(r.scopes, holdsObject) {
		r.emitCall(s, c)
		return
	}
	c.NeverReturns = false // or nothing would be alive during the call
	r.emitCall(s, c)
	r.touchObjects()
	r.trap(ir.TrapUnreachable)
}

func (r *reserves) close(s ir.Stmt) {
	wasDynamic := r.innermost().isDynamic
	r.scopes = r.scopes[:len(r.scopes)-1]
	if wasDynamic && r.p.LinksFrames {
		r.setReg(ir.Sp, r.innermost().sp)
	} else {
		r.emit(s)
	}
}

func (r *reserves) open(s ir.Stmt) {
	slack := 0 // bytes
	if s.Y != 0 {
		slack = max(int(r.p.Exprs[s.Y].Bits())-ir.WordSize, 0)
	}
	r.innermost().isDynamic = r.old.IsDynamicReserve(&s)
	var start value
	switch {
	case !r.innermost().isDynamic && slack == 0:
		s.Y = 0
		r.emit(s)
		return
	case !r.innermost().isDynamic:
		start = r.reserveInFrame(int(r.p.Exprs[s.X].Bits())*ir.WordSize + slack)
	case r.p.LinksFrames:
		start = r.reserveBelowFrame(r.dynamicBytes(s.X, slack))
	default:
		start = r.reserveForThread(r.dynamicBytes(s.X, slack))
	}
	if slack != 0 {
		start = r.opConst(ir.And, r.offset(start, slack), uint64(-slack-ir.WordSize))
	}
	r.assign(s.Local(), start)
}

func (r *reserves) dynamicBytes(words value, slack int) value {
	words = r.hold(words)
	bounded := r.op(ir.Select, r.opConst(ir.LtU, words, mostWords), words, r.word(mostWords))
	return r.hold(r.offset(r.opConst(ir.Mul, bounded, ir.WordSize), slack))
}

func (r *reserves) reserveInFrame(bytes int) value {
	address := r.newLocal(ir.I64)
	r.emit(ir.Stmt{Kind: ir.StmtReserve, Index: int32(address), X: r.word(bytes / ir.WordSize)})
	return r.local(address)
}

func (r *reserves) reserveForThread(bytes value) value {
	results, values := r.results(ir.GCPtr, ir.I64)
	r.deliver(results, r.word(0), r.reserveInFrame(wordsInFrame*ir.WordSize))
	r.rarely(r.opConst(ir.GtU, bytes, wordsInFrame*ir.WordSize), func() { r.call(r.named(reserveInHeap), []value{bytes}, results) })
	r.innermost().object = values[0]
	return values[1]
}

func (r *reserves) reserveBelowFrame(bytes value) value {
	incoming := ir.CmmPlacement.StackWordsOfLocals(r.p, r.p.Params) * ir.WordSize // lies between Sp and the return address
	frameLow := r.hold(r.expr(ir.Expr{Kind: ir.ExprFrameLow, Type: ir.I64}))
	start := r.hold(r.op(ir.Sub, frameLow, bytes))
	link := r.offset(start, -2*ir.WordSize)
	sp := r.hold(r.offset(link, -incoming))
	r.probe(r.op(ir.Sub, sp, r.op(ir.Sub, r.reg(ir.Sp), frameLow)))
	r.store(link, r.symbol(r.linkTable()))
	r.store(r.offset(link, frame.LinkOffset), r.offset(r.reg(ir.Sp), incoming))
	for offset := 0; offset < incoming; offset += ir.WordSize {
		r.store(r.offset(sp, offset), r.word(0))
	}
	r.setReg(ir.Sp, sp)
	r.innermost().sp = sp
	return start
}

// probe reads each page from Sp down to an address, so that the reserve cannot step over the stack's guard.
func (r *reserves) probe(lowest value) {
	lowest = r.hold(lowest)
	cursor := r.newLocal(ir.I64)
	r.assign(cursor, r.reg(ir.Sp))
	r.repeat(func() value {
		r.assign(cursor, r.offset(r.local(cursor), -probeDistance))
		r.atomic(ir.PrimAtomicLoad, ir.I64, ir.Relaxed, r.local(cursor))
		return r.opConst(ir.Gt, r.op(ir.Sub, r.local(cursor), lowest), 0)
	})
}

// linkTable is only for those who walk the stack: nothing returns to it.
func (r *reserves) linkTable() ir.SymbolID {
	if r.link == 0 {
		b := r.helper("cmmc.reserve"+ir.InfoSuffix, ir.LowLevel)
		b.p.Info = &ir.InfoTable{Kind: ir.InfoRet, ClosureType: ir.UnderflowFrame, Frame: []ir.Type{ir.I64}}
		b.trap(ir.TrapUnreachable)
		r.link = b.p.Symbol
	}
	return r.link
}
