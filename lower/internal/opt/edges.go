package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// maxJoin is the most predecessors that a block may have for its edges to be edited one at a time.
const maxJoin = 64

func makeGoto(b *ssa.Block, to ssa.BlockID) {
	b.Kind, b.Control, b.Table, b.Likely = ssa.Goto, 0, nil, ir.NoGuess
	b.Succs = append(b.Succs[:0], to)
}

// abandon empties a block that has lost its edges, and leaves it for Analyze to find unreachable.
func abandon(b *ssa.Block) {
	b.Kind, b.Control = ssa.Exit, 0
	b.Phis, b.Code, b.Preds, b.Succs = b.Phis[:0], b.Code[:0], b.Preds[:0], b.Succs[:0]
}

// addPredLike gives b a predecessor that brings the same values as another.
func addPredLike(f *ssa.Func, id, pred, like ssa.BlockID) {
	b := &f.Blocks[id]
	at := slices.Index(b.Preds, like)
	b.Preds = append(b.Preds, pred)
	for _, phi := range b.Phis {
		if v := &f.Values[phi]; v.Op == ssa.Phi {
			f.AppendArg(v, f.Args(v)[at])
		}
	}
}

func removePred(f *ssa.Func, b, pred ssa.BlockID) {
	f.RemovePreds(b, func(p ssa.BlockID) bool { return p == pred })
}

// sameOperands reports whether the phis of b cannot tell two of its predecessors apart.
func sameOperands(f *ssa.Func, b *ssa.Block, i, j int) bool {
	for _, id := range b.Phis {
		if v := &f.Values[id]; v.Op == ssa.Phi && resolve(f, f.Args(v)[i]) != resolve(f, f.Args(v)[j]) {
			return false
		}
	}
	return true
}

func renamePred(f *ssa.Func, b, from, to ssa.BlockID) {
	preds := f.Blocks[b].Preds
	preds[slices.Index(preds, from)] = to
}

// lastPred finds the latch of a loop's newest copy.
func lastPred(f *ssa.Func, header ssa.BlockID) ssa.BlockID {
	preds := f.Blocks[header].Preds
	return preds[len(preds)-1]
}

// splitEnd moves the end of a block to a new one, which counts as part of the same loops.
func splitEnd(f *ssa.Func, id ssa.BlockID) ssa.BlockID {
	rest := f.NewBlock()
	b, next := &f.Blocks[id], &f.Blocks[rest]
	next.Kind, next.Likely, next.Control, next.Stmt, next.Table, next.Index = b.Kind, b.Likely, b.Control, b.Stmt, b.Table, b.Index
	next.Succs, next.Preds = append(next.Succs, b.Succs...), append(next.Preds, id)
	for _, succ := range next.Succs {
		renamePred(f, succ, id, rest)
	}
	makeGoto(b, rest)
	return rest
}

// detour ends a block with an unlikely way round that computes `rare`. It returns an empty block that
// ends as the first did, and its phi of the two results.
func detour(f *ssa.Func, id ssa.BlockID, cond ssa.ID, rare ssa.Value, usual ssa.ID) (ssa.BlockID, ssa.ID) {
	side, rest := f.NewBlock(), splitEnd(f, id)
	b := &f.Blocks[id]
	b.Likely, b.Stmt, f.Blocks[side].Index = ir.Unlikely, rare.Stmt, b.Index
	branch(f, id, cond, side, rest)
	f.Blocks[side].Stmt, f.Blocks[side].Preds = rare.Stmt, append(f.Blocks[side].Preds, id)
	f.AddEdge(side, rest)
	result, phi := f.Append(side, rare), f.NewPhi(rest, ir.I64)
	copy(f.Args(&f.Values[phi]), []ssa.ID{usual, result})
	return rest, phi
}

func branch(f *ssa.Func, id ssa.BlockID, cond ssa.ID, yes, no ssa.BlockID) {
	b := &f.Blocks[id]
	b.Kind, b.Control, b.Succs = ssa.If, cond, append(b.Succs[:0], yes, no)
}

// expandIn replaces the values of a block that suit by what expand computes at its end. That may split
// it, and returns the block that goes on.
func (o *Optimizer) expandIn(at ssa.BlockID, suits func(ssa.ID) bool, expand func(ssa.BlockID, ssa.Value) (ssa.BlockID, ssa.ID)) {
	for _, id := range o.takeCode(at) {
		if !suits(id) {
			moveCode(o.f, []ssa.ID{id}, at)
			continue
		}
		var result ssa.ID
		at, result = expand(at, o.f.Values[id])
		replace(o.f, id, result)
	}
}
