package vector

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/internal/opt/loop"
	"github.com/cmmc/cmmc/lower/ssa"
)

// arrayLoop describes a counted loop that walks along arrays, as if it were one block.
// Until Restore, a phi that joins two paths through the loop is a Select.
type arrayLoop struct {
	loop.FastLoop
	moving    []ssa.ID // the values that are not fixed
	sketches  []ssa.ID // values that are in no block, and only describe vector code
	skippable []ssa.ID // stores that have yet to be joined
	guards    []ssa.ID // by place in the loop: what holds when a block runs, or 0 if it always does

	masking masking
	masked  []maskedAccess

	accesses   []access
	unit       int // the size of the narrowest element
	direction  int // in which the lanes lie: 1 if the first is the earliest iteration, else -1
	reductions []reduction
}

// masking says which of the accesses that some iterations skip may run under a mask.
type masking uint8

const (
	masksNothing masking = iota
	masksLoads           // stores must be joined
	masksAll
)

type maskedAccess struct{ id, guard ssa.ID }

const skipsAccess = "the loop has a load or a store that only some iterations run, and the target cannot mask it"

const (
	maxVectorCode   = 96
	maxVectorBlocks = 10
)

// sketch makes an operation on words.
func (a *arrayLoop) sketch(f *ssa.Func, op ir.Op, x, y, z ssa.ID) ssa.ID {
	v := ssa.Value{Op: op, Type: ir.I64, Args: [3]ssa.ID{x, y, z}}
	if op.IsCondition() {
		v.From = ir.I64
	}
	return a.sketchValue(f, v)
}

func (a *arrayLoop) sketchValue(f *ssa.Func, v ssa.Value) ssa.ID {
	v.Block = a.Header
	at := slices.IndexFunc(a.sketches, func(id ssa.ID) bool { return f.Values[id] == v })
	if at < 0 {
		at, a.sketches = len(a.sketches), append(a.sketches, f.NewValue(v))
	}
	return a.sketches[at]
}

// truth is 1 if a condition holds or, if that is not wanted, if it does not.
func (a *arrayLoop) truth(f *ssa.Func, cond ssa.ID, wanted bool) ssa.ID {
	if !isTest(f, cond, testDepth) {
		cond = a.sketch(f, ir.Ne, cond, f.Int(0), 0)
	}
	if wanted {
		return cond
	}
	return a.sketch(f, ir.Xor, cond, f.Int(1), 0)
}

const testDepth = 4

// isTest reports whether a value is a condition, or is made of some as by !, && and ||.
func isTest(f *ssa.Func, id ssa.ID, depth int) bool {
	zero, one := f.Int(0), f.Int(1)
	switch v := &f.Values[id]; {
	case v.Op.IsCondition():
		return true
	case depth == 0:
		return false
	case v.Op == ir.Xor:
		return v.Args[1] == one && isTest(f, v.Args[0], depth-1)
	case v.Op == ir.And || v.Op == ir.Or:
		return isTest(f, v.Args[0], depth-1) && isTest(f, v.Args[1], depth-1)
	case v.Op == ir.Select:
		arm := ssa.OtherOf(v.Args[1], v.Args[2], zero)
		return arm == one || arm != 0 && isTest(f, arm, depth-1)
	}
	return false
}

// obviousObstacle is a quick look for what would rule a loop out. It gives the reason, or "".
func obviousObstacle(f *ssa.Func, l *loops.Loop) string {
	const branches = "the loop has a switch, or too many branches"
	switch {
	case l.HasInner:
		return opt.HasInnerLoop
	case l.Latch == ssa.NoBlock || l.End-l.Start > maxVectorBlocks:
		return branches
	case f.Blocks[l.Header].Remainder:
		return "a faster loop in front leaves it few iterations"
	}
	size := 0
	for _, id := range l.Blocks(f) {
		b := &f.Blocks[id]
		size += len(b.Code) + len(b.Phis)
		switch {
		case size > maxVectorCode:
			return opt.TooLarge
		case b.Kind == ssa.Switch || b.Kind == ssa.Exit || f.EntersCycle(id):
			return branches
		case b.Cold:
			return "the loop has a path that rarely runs"
		}
		for _, value := range b.Code {
			switch v := &f.Values[value]; {
			case f.IsPure(v):
			case v.HasCallSite():
				return opt.MakesCall
			case v.Op != ssa.Load && v.Op != ssa.Store:
				return "the loop has an operation that may trap, or must keep its order"
			case v.From.IsVector():
				return "the loop works on vectors already"
			case v.Base != ssa.NoBase, v.Aux <= -opt.MaxSymbolOffset, v.Aux >= opt.MaxSymbolOffset:
				return "the loop uses a cell of the stack or of the runtime, or a huge offset"
			}
		}
	}
	return ""
}

func (a *arrayLoop) begin(l *loops.Loop, masking masking) {
	a.Reset(l)
	a.masking, a.masked = masking, a.masked[:0]
	a.moving, a.sketches, a.guards, a.skippable = a.moving[:0], a.sketches[:0], a.guards[:0], a.skippable[:0]
	a.accesses, a.reductions = a.accesses[:0], a.reductions[:0]
}

// describe says why l is no such loop, or gives "" if it is.
func (a *arrayLoop) describe(o *opt.Optimizer, l *loops.Loop) (obstacle string) {
	if obstacle := a.describeWith(o, l, masksLoads); obstacle != skipsAccess || !o.Masks {
		return obstacle
	}
	a.Restore(o.Func)
	return a.describeWith(o, l, masksAll)
}

func (a *arrayLoop) describeWith(o *opt.Optimizer, l *loops.Loop, masking masking) (obstacle string) {
	f := o.Func
	a.begin(l, masking)
	for _, id := range l.Blocks(f) {
		if id != l.Latch && l.ExitOf(f, &f.Blocks[id]) >= 0 {
			return "the loop can end part way through an iteration"
		}
		if !a.flatten(f, id) {
			return skipsAccess
		}
	}
	switch {
	case !a.FindVariables(f):
		return opt.NotCounted
	case !a.findAccesses(f):
		return "a load or a store does not move by one element, or by a record of up to four, on each iteration"
	case slices.ContainsFunc(a.accesses, func(x access) bool { return x.guard != 0 && (!o.Masks || x.From.Size() < ir.I32.Size()) }):
		return skipsAccess
	}
	for _, r := range a.Variables {
		switch {
		case f.Values[r.Phi].Type.IsFloat():
			return "each iteration needs a float from the one before, and another order could change the result"
		case !a.findReduction(o, r):
			return "each iteration needs a value from the one before, which is no integer sum, minimum or the like"
		}
	}
	return ""
}

// flatten sorts the values of a block into moving and fixed. One that may be skipped must be safe to run regardless,
// or run under a mask.
func (a *arrayLoop) flatten(f *ssa.Func, id ssa.BlockID) bool {
	b, guard := &f.Blocks[id], ssa.ID(0)
	if !f.Dominates(id, a.Latch) {
		guard = a.edgeGuard(f, b.Preds[0], id)
		for _, pred := range b.Preds[1:] {
			guard = a.sketch(f, ir.Or, guard, a.edgeGuard(f, pred, id), 0)
		}
	}
	a.guards = append(a.guards, guard)
	for i := 0; id != a.Header && i < len(b.Phis); i++ {
		if f.Values[b.Phis[i]].Type == ir.GCPtr || len(b.Preds) < 2 {
			return false
		}
		v := a.choice(f, id, f.Values[b.Phis[i]].Type, f.Args(&f.Values[b.Phis[i]]))
		*a.Change(f, b.Phis[i]) = v
	}
	if guard == 0 && len(a.skippable) > 0 && !a.joinStores(f, id) {
		return false
	}
	for _, value := range b.Code {
		v := &f.Values[value]
		if guard != 0 && v.Op == ssa.Store && a.masking != masksAll {
			a.skippable = append(a.skippable, value)
			continue
		}
		if guard != 0 && !f.IsPure(v) && (v.Op != ssa.Load || !a.canLoadEarly(f, v)) {
			if a.masking == masksNothing || a.followsStore(f, v) {
				return false
			}
			a.moving, a.masked = append(a.moving, value), append(a.masked, maskedAccess{value, guard})
			continue
		}
		// After a store, an address that came from a cell may be one that the program never reads.
		mayStray := v.Op == ssa.Load && slices.Contains(a.Fixed, v.Address()) &&
			slices.ContainsFunc(a.moving, func(id ssa.ID) bool { return f.Values[id].Op == ssa.Store })
		if mayStray || !a.Fix(f, value) {
			a.moving = append(a.moving, value)
		}
	}
	return true
}

// canLoadEarly reports whether a load that may be skipped can run on every iteration, ahead of the stores
// that wait for a join.
func (a *arrayLoop) canLoadEarly(f *ssa.Func, load *ssa.Value) bool {
	return (memory.CannotFault(f, load) || a.liesBetweenLoads(f, load) || a.alwaysLoads(f, a.Header, load)) && !a.followsStore(f, load)
}

// alwaysLoads reports whether every path from a block to the end of the iteration reads the same place as a load.
func (a *arrayLoop) alwaysLoads(f *ssa.Func, from ssa.BlockID, load *ssa.Value) bool {
	b := &f.Blocks[from]
	if slices.ContainsFunc(b.Code, func(id ssa.ID) bool { return f.Values[id].Op == ssa.Load && isSamePlace(f, &f.Values[id], load) }) {
		return true
	}
	return from != a.Latch && a.ExitOf(f, b) < 0 && !slices.ContainsFunc(b.Succs, func(next ssa.BlockID) bool { return !a.alwaysLoads(f, next, load) })
}

// followsStore reports whether a load may read what a store that waits for a join has written.
func (a *arrayLoop) followsStore(f *ssa.Func, load *ssa.Value) bool {
	return slices.ContainsFunc(a.skippable, func(id ssa.ID) bool {
		return f.Values[id].Block == load.Block && memory.MayAlias(f, &f.Values[id], load)
	})
}

// liesBetweenLoads reports whether every iteration has read a little below an access, and a little above.
func (a *arrayLoop) liesBetweenLoads(f *ssa.Func, access *ssa.Value) bool {
	reads := func(side int64) bool {
		return slices.ContainsFunc(a.moving, func(id ssa.ID) bool {
			v := &f.Values[id]
			distance := (v.Aux - access.Aux) * side
			return v.Op == ssa.Load && v.Address() == access.Address() && v.From == access.From &&
				distance >= 0 && distance <= ir.BlockSize && f.Dominates(v.Block, a.Latch)
		})
	}
	return reads(-1) && reads(1)
}

func (a *arrayLoop) edgeGuard(f *ssa.Func, from, to ssa.BlockID) ssa.ID {
	b := &f.Blocks[from]
	guard := a.guards[b.Index-a.Start]
	switch {
	case b.Kind == ssa.Goto && guard == 0:
		return f.Int(1)
	case b.Kind == ssa.Goto:
		return guard
	case guard == 0:
		return a.truth(f, b.Control, b.Succs[0] == to)
	}
	return a.sketch(f, ir.And, guard, a.truth(f, b.Control, b.Succs[0] == to), 0)
}

// choice is a Select that gives the value for the edge by which a block was entered.
func (a *arrayLoop) choice(f *ssa.Func, b ssa.BlockID, t ir.Type, values []ssa.ID) ssa.Value {
	v, chosen := ssa.Value{Op: ir.Select, Type: t, Block: b, Stmt: ssa.NoStmt}, values[len(values)-1]
	for i := len(values) - 2; i >= 0; i-- {
		guard := a.edgeGuard(f, f.Blocks[b].Preds[i], b)
		v.Args = [3]ssa.ID{guard, values[i], chosen}
		if negation := &f.Values[guard]; negation.Op == ir.Xor {
			v.Args = [3]ssa.ID{negation.Args[0], chosen, values[i]}
		}
		chosen = f.NewValue(v)
	}
	return v
}

// joinStores makes one store of those on the edges into a block, if each has one, all to the same place.
func (a *arrayLoop) joinStores(f *ssa.Func, b ssa.BlockID) bool {
	preds, store := f.Blocks[b].Preds, f.Values[a.skippable[0]]
	values := make([]ssa.ID, len(preds))
	for _, id := range a.skippable {
		v := &f.Values[id]
		at := slices.Index(preds, v.Block)
		if at < 0 || values[at] != 0 || f.Blocks[v.Block].Kind != ssa.Goto || !isSamePlace(f, v, &store) {
			return false
		}
		values[at] = v.Args[0]
	}
	a.skippable = a.skippable[:0]
	if slices.Contains(values, 0) {
		return false
	}
	store.Args[0] = f.NewValue(a.choice(f, b, ssa.PhiType(store.From), values))
	a.moving = append(a.moving, f.NewValue(store))
	return true
}

func isSamePlace(f *ssa.Func, x, y *ssa.Value) bool {
	const depth = 4
	return x.From == y.From && x.Aux == y.Aux && areAlike(f, x.Address(), y.Address(), depth)
}

// areAlike reports whether two values are computed in the same way.
func areAlike(f *ssa.Func, a, b ssa.ID, depth int) bool {
	x, y := &f.Values[a], &f.Values[b]
	return a == b || depth > 0 && x.IsSameOperation(y) &&
		areAlike(f, x.Args[0], y.Args[0], depth-1) && areAlike(f, x.Args[1], y.Args[1], depth-1)
}
