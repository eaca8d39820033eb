package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// These edit the control-flow graph, and keep phis in step with predecessors. A few do half of an edit,
// and say so. After any of them, f must be analysed again.

// MaxJoin is the most predecessors that a block may have for its edges to be edited one at a time.
const MaxJoin = 64

// AddPred lists a predecessor whose own end already leads to b. Phis of b are the caller's to extend.
func (f *Func) AddPred(b, pred BlockID) { f.Blocks[b].Preds = append(f.Blocks[b].Preds, pred) }

// AddPredWith is AddPred, with an operand for each phi of b.
func (f *Func) AddPredWith(b, pred BlockID, incoming []ID) {
	for i, phi := range f.Blocks[b].Phis {
		f.AppendArg(&f.Values[phi], incoming[i])
	}

	f.AddPred(b, pred)
}

// Incoming lists the operands that the phis of b take from one predecessor.
func (f *Func) Incoming(b, pred BlockID) []ID {
	block := &f.Blocks[b]
	at, incoming := slices.Index(block.Preds, pred), make([]ID, len(block.Phis))
	for i, phi := range block.Phis {
		incoming[i] = f.Args(&f.Values[phi])[at]
	}

	return incoming
}

// Branch ends a block with an If, and adds its two edges. Their phis are the caller's to extend.
func (f *Func) Branch(id BlockID, cond ID, yes, no BlockID) {
	f.SetBranch(id, cond, yes, no)
	f.AddPred(yes, id)
	f.AddPred(no, id)
}

// FoldBranch makes an If always go to one of its successors.
func (f *Func) FoldBranch(id, to BlockID) {
	b := &f.Blocks[id]
	f.RemovePred(b.OtherSucc(to), id)
	b.MakeGoto(to)
}

// RemoveEdge takes an edge away. How `from` then ends is the caller's to settle.
func (f *Func) RemoveEdge(from, to BlockID) {
	b := &f.Blocks[from]
	b.Succs = slices.DeleteFunc(b.Succs, func(succ BlockID) bool { return succ == to })
	f.RemovePred(to, from)
}

// InsertOnEdge puts a new block on an edge.
func (f *Func) InsertOnEdge(from, to, middle BlockID) {
	f.RenameSucc(from, to, middle)
	f.AddPred(middle, from)
	f.Blocks[middle].MakeGoto(to)
	f.RenamePred(to, from, middle)
}

// RenameSucc puts one successor of b in the place of another. Both still have to hear of it.
func (f *Func) RenameSucc(b, from, to BlockID) {
	succs := f.Blocks[b].Succs
	succs[slices.Index(succs, from)] = to
}

// SwapSuccs goes with negating the control of an If.
func (b *Block) SwapSuccs() {
	b.Succs[0], b.Succs[1] = b.Succs[1], b.Succs[0]
	b.Bias = b.Negated()
}

// MakeGoto ends b with a jump. Its old and new successors still have to hear of it.
func (b *Block) MakeGoto(to BlockID) {
	b.Kind, b.Control, b.Table, b.Bias = Goto, 0, nil, Bias{}
	b.Succs = append(b.Succs[:0], to)
}

// SetBranch ends a block with an If. Its old and new successors still have to hear of it.
func (f *Func) SetBranch(id BlockID, cond ID, yes, no BlockID) {
	b := &f.Blocks[id]
	b.Kind, b.Control, b.Succs = If, cond, append(b.Succs[:0], yes, no)
}

// Abandon empties a block that has lost its edges, and leaves it for Analyze to find unreachable.
func (b *Block) Abandon() {
	b.Kind, b.Control = Exit, 0
	b.Phis, b.Code, b.Preds, b.Succs = b.Phis[:0], b.Code[:0], b.Preds[:0], b.Succs[:0]
}

// AddPredLike gives b a predecessor that brings the same values as another.
func (f *Func) AddPredLike(id, pred, like BlockID) {
	b := &f.Blocks[id]
	at := slices.Index(b.Preds, like)
	b.Preds = append(b.Preds, pred)
	for _, phi := range b.Phis {
		if v := &f.Values[phi]; v.Op == Phi {
			f.AppendArg(v, f.Args(v)[at])
		}
	}
}

// RemovePred drops one predecessor of b, and its phi operands.
func (f *Func) RemovePred(b, pred BlockID) {
	f.RemovePreds(b, func(p BlockID) bool { return p == pred })
}

// RenamePred puts one predecessor of b in the place of another, with the same phi operands.
func (f *Func) RenamePred(b, from, to BlockID) {
	preds := f.Blocks[b].Preds
	preds[slices.Index(preds, from)] = to
}

// Redirect moves the edge from pred to a block onto its copy.
func (f *Func) Redirect(pred, original, twin BlockID) {
	from, to := &f.Blocks[original], &f.Blocks[twin]
	at := slices.Index(from.Preds, pred)
	for i, phi := range from.Phis {
		f.AppendArg(&f.Values[to.Phis[i]], f.Args(&f.Values[phi])[at])
	}
	to.Preds = append(to.Preds, pred)
	f.RemovePred(original, pred)
	f.RenameSucc(pred, original, twin)
}

// SplitEnd moves the end of a block to a new one, which counts as part of the same loops.
func (f *Func) SplitEnd(id BlockID) BlockID {
	rest := f.NewBlock()
	b, next := &f.Blocks[id], &f.Blocks[rest]
	next.Kind, next.Bias, next.Control, next.Stmt, next.Table, next.Index = b.Kind, b.Bias, b.Control, b.Stmt, b.Table, b.Index
	next.Succs, next.Preds = append(next.Succs, b.Succs...), append(next.Preds, id)
	for _, succ := range next.Succs {
		f.RenamePred(succ, id, rest)
	}
	b.MakeGoto(rest)
	return rest
}

// Detour ends a block with an unlikely branch to one that computes `rare`. It returns an empty block that
// ends as the first did, and its phi of the two results.
func (f *Func) Detour(id BlockID, cond ID, rare Value, usual ID) (BlockID, ID) {
	side, rest := f.NewBlock(), f.SplitEnd(id)
	b := &f.Blocks[id]
	b.Likely, b.Stmt, f.Blocks[side].Index = ir.Unlikely, rare.Stmt, b.Index
	f.SetBranch(id, cond, side, rest)
	f.Blocks[side].Stmt = rare.Stmt
	f.AddPred(side, id)
	f.AddEdge(side, rest)
	result, phi := f.Append(side, rare), f.NewPhi(rest, PhiType(rare.Type))
	copy(f.Args(&f.Values[phi]), []ID{usual, result})
	return rest, phi
}

// Absorb appends next to its only predecessor. The successors still have to hear of it.
func (f *Func) Absorb(id BlockID, next *Block) {
	b := &f.Blocks[id]
	for _, phi := range next.Phis {
		if v := &f.Values[phi]; v.Op == Phi {
			f.Replace(phi, f.Args(v)[0])
		}
	}
	for _, v := range next.Code {
		f.Values[v].Block = id
	}
	b.Code, b.Succs = append(b.Code, next.Code...), append(b.Succs[:0], next.Succs...)
	b.Kind, b.Bias, b.Control, b.Stmt, b.Table = next.Kind, next.Bias, next.Control, next.Stmt, next.Table
	next.Abandon()
}

// InsertPreheader gathers the edges that enter l in a new block.
func (f *Func) InsertPreheader(l *Loop) {
	id := f.NewBlock()
	b, header := &f.Blocks[id], &f.Blocks[l.Header]
	outside := func(pred BlockID) bool { return !l.Contains(&f.Blocks[pred]) }
	for _, pred := range header.Preds {
		if outside(pred) {
			f.RenameSucc(pred, l.Header, id)
			f.AddPred(id, pred)
		}
	}
	for _, phi := range header.Phis {
		entering := f.Args(&f.Values[phi])[slices.Index(header.Preds, b.Preds[0])]
		if len(b.Preds) > 1 {
			entering = f.NewPhi(id, f.Values[phi].Type)
			args := f.Args(&f.Values[entering])[:0]
			for i, pred := range header.Preds {
				if outside(pred) {
					args = append(args, f.Args(&f.Values[phi])[i])
				}
			}
		}
		f.AppendArg(&f.Values[phi], entering)
	}
	b.Stmt = header.Stmt
	f.AddEdge(id, l.Header)
	f.RemovePreds(l.Header, func(pred BlockID) bool { return pred != id && outside(pred) })
}

// SplitAt takes value number `at` out of a block, and moves all that follows it to a new one. It leaves
// no edge between the two.
func (f *Func) SplitAt(id BlockID, at int) BlockID {
	rest := f.SplitEnd(id)
	f.RemoveEdge(id, rest)
	b := &f.Blocks[id]
	f.MoveCode(b.Code[at+1:], rest)
	b.Code = b.Code[:at]
	return rest
}
