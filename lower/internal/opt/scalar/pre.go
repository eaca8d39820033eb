package scalar

import (
	"math/bits"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This is partial redundancy elimination (PRE) of loads and arithmetic, by value numbering with phi translation.
// The simplifier reuses a value only if one computation dominates. This pass looks at each edge into a join. If
// enough of them already have the value, it computes it on the others, and makes a phi:
//
//	x = load [p]                     x = load [p]
//	if c { call f }          =>      if c { call f; z = load [p] }
//	y = load [p]                     y = phi(x, z)
//
// It never takes a value from an earlier iteration, or from before the loop, so a loop that waits still reads
// memory afresh. Nor does it take a load across a call, where that would only turn it into a spill.

type redundancyEliminator struct {
	f      *ssa.Func
	memory *memory.SSA

	table     []int32 // by hash: an index into known
	known     []knownValue
	headers   []int32 // by the index of a block: how many loops start there or earlier
	incoming  []ssa.ID
	translate []expression
}

// expression is an operation and its operands, or a place in memory as a Load of it.
type expression struct {
	op      ir.Op
	t, from ir.Type
	base    ssa.Base
	args    [2]ssa.ID
	offset  int64
}

type knownValue struct {
	expression
	value   ssa.ID
	block   ssa.BlockID
	state   memory.State // in which memory held it
	isStore bool
	next    int32
}

const (
	maxJoinedEdges = 8
	maxInsertions  = 2
	// leastSaving is the share of the runs of a join that must be spared a computation.
	leastSaving = 0.3
)

// EliminateRedundancies replaces the values that some paths to them have already computed.
func EliminateRedundancies(o *opt.Optimizer) ssa.Change {
	f, e := o.Func, opt.Scratch[redundancyEliminator](o)
	if len(f.Order) < 3 {
		return ssa.Unchanged
	}

	e.f, e.memory = f, o.Analyses.Memory()
	e.table, e.known = grow.Cleared(e.table, 1<<bits.Len(uint(len(f.Values)/2))), append(e.known[:0], knownValue{})
	e.headers = grow.Cleared(e.headers, len(f.Order))
	changed, headers := false, int32(0)
	for i, id := range f.Order {
		if f.IsHeader(id) {
			headers++
		}
		e.headers[i] = headers
		changed = e.visitBlock(id) || changed
	}
	return (ssa.ChangedUses | ssa.ChangedMemory).If(changed)
}

func (e *redundancyEliminator) visitBlock(id ssa.BlockID) (changed bool) {
	f := e.f
	join, unhindered := e.joinAbove(id), true
	for _, value := range f.Blocks[id].Code {
		v := &f.Values[value]
		unhindered = unhindered && !memory.KeepsLoadsBehind(f, v)
		computed, ok := e.expressionOf(v)
		if !ok {
			continue
		}

		known := knownValue{expression: computed, value: f.Contents(value), block: id, isStore: v.Op == ssa.Store}
		if computed.op == ssa.Load {
			known.state = e.memory.After(value)
		}
		if join != ssa.NoBlock && !known.isStore {
			mayInsert := join == id && (v.Op != ssa.Load || unhindered || memory.CannotFault(f, v))
			changed = e.eliminate(value, computed, join, mayInsert) || changed
		}
		bucket := e.bucket(&computed)
		known.next, *bucket = *bucket, int32(len(e.known))
		e.known = append(e.known, known)
	}
	return changed
}

// joinAbove is the block itself or the join from which a few branches lead to it, if that suits. Else it is NoBlock.
func (e *redundancyEliminator) joinAbove(id ssa.BlockID) ssa.BlockID {
	const maxSteps = 6
	f, from := e.f, &e.f.Blocks[id]
	for steps := 0; len(f.Blocks[id].Preds) == 1 && steps < maxSteps; steps++ {
		id = f.Blocks[id].Preds[0]
	}
	b := &f.Blocks[id]
	if len(b.Preds) < 2 || len(b.Preds) > maxJoinedEdges || from.Cold || b.Loop != from.Loop || f.IsHeader(id) || f.EntersCycle(id) {
		return ssa.NoBlock
	}
	return id
}

// expressionOf fails for a value that is not worth keeping in a register, or may not be moved.
func (e *redundancyEliminator) expressionOf(v *ssa.Value) (expression, bool) {
	f := e.f
	if v.Op == ssa.Load || v.Op == ssa.Store {
		place := expression{op: ssa.Load, from: v.From, base: v.Base, args: [2]ssa.ID{f.Resolve(v.Address())}, offset: v.Aux}
		return place, (v.Base == ssa.NoBase || v.Base == ssa.BaseSp) && v.From.Size() <= ir.WordSize && f.HoldsOwnType(v)
	}
	if !v.Op.IsLanguageOp() || v.Args[2] != 0 || v.Op.IsCondition() || v.Type.Size() > ir.WordSize || !f.IsPure(v) || memory.FollowsRounding(f, v) {
		return expression{}, false
	}
	// The rest are free as parts of addresses or of other instructions.
	_, byConstant := f.ConstBits(v.Args[1])
	if v.Op == ir.Add || v.Op == ir.Sx || byConstant && (v.Op == ir.Shl || v.Op == ir.And) {
		return expression{}, false
	}
	return expression{op: v.Op, t: v.Type, from: v.From, args: [2]ssa.ID{f.Resolve(v.Args[0]), f.Resolve(v.Args[1])}}, true
}

func (e *redundancyEliminator) bucket(x *expression) *int32 {
	const golden = 0x9e3779b97f4a7c15
	hash := ((uint64(x.args[0])<<32+uint64(x.args[1]))*golden + uint64(x.offset)<<8 + uint64(x.op)) * golden
	return &e.table[hash>>32&uint64(len(e.table)-1)]
}

// eliminate replaces a value by a phi at a join, and reports whether it has.
func (e *redundancyEliminator) eliminate(id ssa.ID, computed expression, join ssa.BlockID, mayInsert bool) bool {
	f := e.f
	if !e.findOnEdges(id, computed, join, mayInsert) {
		return false
	}

	original := f.Values[id]
	phi := f.NewPhi(join, ssa.PhiType(original.Type))
	for i, pred := range f.Blocks[join].Preds {
		if e.incoming[i] == 0 {
			twin := original
			copy(twin.Args[:], e.translate[i].args[:])
			e.incoming[i] = f.Append(pred, twin)
		}
	}
	copy(f.Args(&f.Values[phi]), e.incoming)
	if original.Op == ssa.Load {
		f.ReplaceLoad(id, phi)
	} else {
		f.Replace(id, phi)
	}
	return true
}

// findOnEdges fills `incoming` with what each edge into a join has of a value, or 0. It reports whether that is enough.
func (e *redundancyEliminator) findOnEdges(id ssa.ID, computed expression, join ssa.BlockID, mayInsert bool) bool {
	f, b := e.f, &e.f.Blocks[join]
	e.incoming, e.translate = e.incoming[:0], e.translate[:0]
	missing, spent := 0, float32(0)
	for i, pred := range b.Preds {
		onEdge, ok := e.onEdge(computed, join, i)
		if !ok {
			return false
		}
		found := e.find(&onEdge, id, pred)
		if found == 0 {
			missing, spent = missing+1, spent+f.Blocks[pred].Frequency
			if !mayInsert || missing > min(maxInsertions, len(b.Preds)-1) || f.Blocks[pred].Kind != ssa.Goto {
				return false
			}
		}
		e.incoming, e.translate = append(e.incoming, found), append(e.translate, onEdge)
	}
	if spent > b.Frequency*(1-leastSaving) {
		return false
	}
	if computed.op != ssa.Load {
		return true
	}
	at := e.memory.Locate(&f.Values[id])
	return e.memory.IsUnchangedWithoutCalls(&at, e.memory.AtEntry(join), e.memory.Before(id))
}

// onEdge is phi translation. It fails if an operand does not exist before the join.
func (e *redundancyEliminator) onEdge(x expression, join ssa.BlockID, edge int) (expression, bool) {
	f := e.f
	for i, arg := range x.args {
		switch v := &f.Values[arg]; {
		case v.Block == join && v.Op == ssa.Phi:
			x.args[i] = f.Resolve(f.Args(v)[edge])
		case v.Block != ssa.NoBlock && f.Dominates(join, v.Block):
			return x, false
		}
	}
	return x, true
}

// find gives the value that an expression has at the end of a block, or 0. The expression stands for `wanted` there.
func (e *redundancyEliminator) find(x *expression, wanted ssa.ID, at ssa.BlockID) ssa.ID {
	f := e.f
	loop := &f.Loops[f.Blocks[f.Values[wanted].Block].Loop]
	for i, tried := *e.bucket(x), 0; i != 0 && tried < 2*maxChain; i, tried = e.known[i].next, tried+1 {
		old := &e.known[i]
		if old.expression != *x || !f.Dominates(old.block, at) {
			continue
		}
		if !loop.Contains(&f.Blocks[old.block]) || x.op == ssa.Load && !e.stillHolds(old, wanted, at) {
			return 0
		}
		return old.value
	}
	return 0
}

// stillHolds reports whether memory has a known value at the end of a block.
func (e *redundancyEliminator) stillHolds(old *knownValue, wanted ssa.ID, at ssa.BlockID) bool {
	f := e.f
	if old.isStore && e.headers[f.Blocks[old.block].Index] != e.headers[f.Blocks[at].Index] {
		return false // the loop between may give another writer time to answer the store
	}
	load := f.Values[wanted]
	load.Args[0] = old.args[0]
	place := e.memory.Locate(&load)
	return e.memory.IsUnchangedWithoutCalls(&place, old.state, e.memory.AtExit(at))
}
