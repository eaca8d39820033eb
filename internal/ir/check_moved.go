package ir

import (
	"cmp"
	"math/bits"
	"slices"
)

// What the collector of Threads.h does. A runtime of the user's own may move nothing.
const (
	threadsCollector   = "cmmc_heap_exhausted"
	largestMovingArray = 32 << 10 // bytes
)

var mayCollect = []string{
	"gc_new_array", "gc_new_bytes", "gc_new_pinned", "gc_collect", "mvar_new", "mvar_new_word", "mvar_put", "mvar_take",
	"coroutine_new", "thread_fork", "thread_yield", "thread_sleep", "thread_join", "io_wait_readable", "io_wait_writable",
	"channel_new", "channel_new_word", "channel_put", "channel_take", "mutex_new", "mutex_lock", "select_new", "select_wait",
	"mvar_put_within", "mvar_take_within", "channel_put_within", "channel_take_within", "mutex_lock_within",
	"thread_join_within", "io_wait_readable_within", "io_wait_writable_within",
}

// moveChecker refuses an access through a plain word whose object may have moved, and a store that lacks
// its barrier. It knows only what holds on every path, and only objects that it has seen made, since any
// other may be pinned.
type moveChecker struct {
	m         *Module
	report    *Reporter
	summaries map[*Proc]moveSummary
}

// moveSummary is what holds whenever a procedure returns.
type moveSummary struct{ collects, returnsMoving bool }

// moveState has a bit for each tracked local.
type moveState struct {
	reached, collected bool
	moving             uint64 // it points into an object that can move
	aged               uint64 // it did so before a call that may collect
	stale              uint64 // it is a plain word that did so, or a copy of one
}

func (s moveState) meet(other moveState) moveState {
	if !s.reached {
		return other
	}
	return moveState{true, s.collected && other.collected, s.moving & other.moving, s.aged & other.aged, s.stale & other.stale}
}

// moveFlow is the analysis of one procedure.
type moveFlow struct {
	*moveChecker
	p       *Proc
	tracked []LocalID // the first 64 that are seen to point into such an object
	plain   uint64
}

func checkMovedObjects(m *Module, report *Reporter) {
	c := moveChecker{m, report, map[*Proc]moveSummary{}}
	for _, p := range m.Procs {
		c.summarise(p)
	}
}

func (c *moveChecker) summarise(p *Proc) moveSummary {
	if !usesThreads(p) {
		return moveSummary{}
	}
	if summary, ok := c.summaries[p]; ok {
		return summary
	}
	c.summaries[p] = moveSummary{} // for a recursion
	f := moveFlow{moveChecker: c, p: p}
	c.summaries[p] = f.check(f.solve())
	return c.summaries[p]
}

// solve returns the state before each statement.
func (f *moveFlow) solve() []moveState {
	p := f.p
	places := p.LabelPlaces()
	states, pending := make([]moveState, len(p.Stmts)+1), []int{0}
	states[0].reached = true
	for len(pending) > 0 {
		i := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if i == len(p.Stmts) {
			continue
		}
		s := &p.Stmts[i]
		after := f.step(s, states[i])
		flowTo := func(next int) {
			if met := states[next].meet(after); met != states[next] {
				states[next], pending = met, append(pending, next)
			}
		}
		if p.Passes(s) {
			flowTo(i + 1)
		}
		if s.Kind == StmtTry {
			after = moveState{reached: true} // a handler may follow any part of the body
		}
		p.EachTarget(s, func(label LabelID) { flowTo(places[label]) })
	}
	return states
}

func (f *moveFlow) step(s *Stmt, state moveState) moveState {
	switch {
	case s.Kind == StmtAssign:
		moving, from := f.origin(s.X, state)
		return f.assign(state, s.Local(), moving, from)
	case s.Kind == StmtReserve:
		return f.assign(state, s.Local(), false, 0)
	case s.HasCall():
		effect := f.effectOf(s)
		if effect.collects {
			state.collected, state.aged, state.stale = true, state.moving, state.moving&f.plain
		}
		for i, result := range f.p.Calls[s.Index].Results {
			state = f.assign(state, result, i == 0 && effect.returnsMoving, 0)
		}
	}
	return state
}

// assign sets a local, to an offset from the local whose bit is from, if that is not 0.
func (f *moveFlow) assign(state moveState, local LocalID, moving bool, from uint64) moveState {
	aged, stale := state.aged&from != 0, state.stale&from != 0
	if moving && f.bitOf(local) == 0 && len(f.tracked) < 64 {
		f.tracked = append(f.tracked, local)
		if f.p.Locals[local].Type != GCPtr {
			f.plain |= f.bitOf(local)
		}
	}
	bit := f.bitOf(local)
	state.moving, state.aged, state.stale = state.moving&^bit, state.aged&^bit, state.stale&^bit
	if moving {
		state.moving |= bit
	}
	if aged {
		state.aged |= bit
	}
	if stale {
		state.stale |= bit
	}
	return state
}

func (f *moveFlow) bitOf(local LocalID) uint64 {
	if at := slices.Index(f.tracked, local); at >= 0 {
		return 1 << at
	}
	return 0
}

// origin reports whether an expression points into an object that can move, and gives the bit of the
// local, if any, that it is an offset from.
func (f *moveFlow) origin(id ExprID, state moveState) (moving bool, from uint64) {
	switch e := &f.p.Exprs[id]; {
	case e.Kind == ExprReg:
		return e.Reg() == Hp, 0
	case e.Kind == ExprLocal:
		from = f.bitOf(e.Local()) & state.moving
		return from != 0, from
	case e.Kind != ExprOp || e.Op != Add && e.Op != Sub:
		return false, 0
	case f.isOffset(e.Args[1]):
		return f.origin(e.Args[0], state)
	case e.Op == Add && f.isOffset(e.Args[0]):
		return f.origin(e.Args[1], state)
	}
	return false, 0
}

// isOffset reports whether an expression is plainly no address, nor the distance that an object has moved.
func (f *moveFlow) isOffset(id ExprID) bool {
	e := &f.p.Exprs[id]
	return e.Kind == ExprConst || e.Kind == ExprOp && (e.Op == Mul || e.Op == Shl || e.Op == Zx || e.Op == Sx)
}

func (f *moveFlow) effectOf(s *Stmt) moveSummary {
	call := &f.p.Calls[s.Index]
	switch target := &f.p.Exprs[call.Target]; {
	case s.Kind == StmtPrim:
		return moveSummary{collects: call.Prim.ChecksHeap()}
	case s.Kind == StmtCCall:
		return moveSummary{collects: call.Safety != Unsafe}
	case s.Kind != StmtCall && s.Kind != StmtJump || target.Kind != ExprSymbol || len(call.Frame) > 0:
		return moveSummary{}
	case f.m.Proc(target.Symbol()) != nil:
		return f.summarise(f.m.Proc(target.Symbol()))
	}
	name := f.m.Symbols[f.p.Exprs[call.Target].Symbol()].Name
	isSmall := slices.Contains([]handleKind{anMVar, aChannel, aMutex}, handleMakers[name].kind)
	return moveSummary{slices.Contains(mayCollect, name), isSmall || f.makesSmallArray(name, call.Args)}
}

func (f *moveFlow) makesSmallArray(name string, args []ExprID) bool {
	if len(args) < 2 {
		return false
	}
	count, known := (&checker{m: f.m, p: f.p}).constant(args[1])
	return known && (name == "gc_new_bytes" && count <= largestMovingArray || name == "gc_new_array" && count <= largestMovingArray/WordSize)
}

// check reports the first stale access of the procedure, and sums up its exits.
func (f *moveFlow) check(states []moveState) moveSummary {
	p, summary, reported := f.p, moveSummary{true, true}, false
	for i := range p.Stmts {
		s, state := &p.Stmts[i], states[i]
		if !state.reached {
			continue
		}
		if stale := f.staleAccess(s, state); stale != 0 && !reported {
			reported = true
			name := cmp.Or(p.Locals[f.tracked[bits.TrailingZeros64(stale)]].Name, "the address")
			f.report.Errorf(s.Pos, "'%s' is a plain word, and the object that it points into may have moved since it was set: "+
				"keep a gcptr, and add the offset after the last call or heap check", name)
		}
		if f.lendsMovingObject(s, state) {
			f.report.Errorf(s.Pos, "C gets an address in an object that may move during this safe call: "+
				"make the object with gc_new_pinned, or use a reserve")
		}
		if f.storesNewInOld(s, state) && !f.followsBarrier(i) {
			f.report.Errorf(s.Pos, "this object may have lived through a collection, so the collector would miss the pointer: "+
				"store it with GC_WRITE or gc_write")
		}
		var exit moveSummary
		switch s.Kind {
		case StmtReturn:
			if values := p.Calls[s.Index].Args; len(values) > 0 {
				exit.returnsMoving, _ = f.origin(values[0], state)
			}
		case StmtJump, StmtRawJump:
			exit = f.effectOf(s)
		case StmtPush: // the frame decides what is returned
		default:
			continue
		}
		summary = moveSummary{summary.collects && (state.collected || exit.collects), summary.returnsMoving && exit.returnsMoving}
	}
	return summary
}

// lendsMovingObject reports whether a statement is a safe call with an address inside an object that can move.
// A struct argument is copied before the call.
func (f *moveFlow) lendsMovingObject(s *Stmt, state moveState) bool {
	if s.Kind != StmtCCall || f.p.Calls[s.Index].Safety == Unsafe {
		return false
	}
	call := &f.p.Calls[s.Index]
	for i, arg := range call.Args {
		copied := len(call.Structs) > 0 && call.Structs[i] != nil && (i > 0 || !call.StructResult)
		if moving, _ := f.origin(arg, state); moving && !copied && f.p.Exprs[arg].Type != GCPtr {
			return true
		}
	}
	return false
}

// storesNewInOld reports whether a statement stores a gcptr to a new object in one that may be old.
func (f *moveFlow) storesNewInOld(s *Stmt, state moveState) bool {
	if s.Kind != StmtStore || s.Type != GCPtr {
		return false
	}
	_, object := f.origin(s.X, state)
	moving, value := f.origin(s.Y, state)
	return object&state.aged != 0 && moving && value&state.aged == 0
}

// followsBarrier reports whether statement i is the store of a GC_WRITE.
func (f *moveFlow) followsBarrier(i int) bool {
	if i == 0 || f.p.Stmts[i-1].Kind != StmtCCall {
		return false
	}
	target := &f.p.Exprs[f.p.Calls[f.p.Stmts[i-1].Index].Target]
	return target.Kind == ExprSymbol && f.m.Symbols[target.Symbol()].Name == f.p.Layout.WriteBarrier
}

// staleAccess gives the bits of the stale locals that a statement loads or stores through, or has the runtime do so.
func (f *moveFlow) staleAccess(s *Stmt, state moveState) (stale uint64) {
	if state.stale == 0 {
		return 0
	}
	access := func(address ExprID) {
		_, from := f.origin(address, state)
		stale |= from & state.stale
	}
	var visit func(ExprID)
	visit = func(id ExprID) {
		e := &f.p.Exprs[id]
		if e.Kind == ExprLoad {
			access(e.Args[0])
		}
		for _, operand := range e.Operands() {
			visit(operand)
		}
	}
	operands := []ExprID{s.X, s.Y}
	if s.HasCall() {
		operands = append(operands, f.p.Calls[s.Index].Args...)
	}
	for _, id := range operands {
		if id != 0 {
			visit(id)
		}
	}
	if s.Kind == StmtStore {
		access(s.X)
	}
	name, args := f.m.externalCall(f.p, s)
	for _, param := range handleParams[name] {
		if param.index < len(args) {
			access(args[param.index])
		}
	}
	return stale
}
