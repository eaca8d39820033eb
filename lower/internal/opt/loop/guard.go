// Package loop has the passes that transform loops: rotation, LICM, versioning, unswitching, unrolling,
// unroll-and-jam, forwarding of loads, strength reduction and strip mining.
// Those that keep two forms of a loop choose between them with a [Guard].
package loop

import (
	"slices"

	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Every pass that makes a faster form of a loop, which is right only under some conditions, does it in
// the same two steps: it clones the loop, or builds a new one, and puts a guard in front to choose.
//
//	preheader -> loop      becomes      preheader -> test -> ... -> test -> fast loop
//	                                                  `--------------`----> fallback -> loop as it was

// Guard is a chain of tests. Code for the next test goes at the end of its block.
type Guard struct {
	ssa.Words
	fallback ssa.BlockID // to which each test that fails leads
	stmt     int32       // of the new blocks
	bias     ssa.Bias    // towards passing a test
}

// mostlyEnters is the bias of a test that leads into a loop.
var mostlyEnters = ssa.Bias{Probability: 0.875}

// guardOriginal starts a guard in the preheader of l, and makes the fallback the new preheader.
func guardOriginal(f *ssa.Func, l *loops.Loop, stmt int32) Guard {
	g := Guard{Words: f.WordsAt(l.Preheader), stmt: stmt, bias: mostlyEnters}
	g.fallback = g.newBlock()
	enterLoop(f, l, g.fallback)
	return g
}

// guardClone starts a guard in the preheader of l, whose fallback runs a clone of l. The caller ends it
// with enterLoop, and can then improve l itself.
func guardClone(o *opt.Optimizer, l *loops.Loop, stmt int32) Guard {
	f := o.Func
	g := Guard{Words: f.WordsAt(l.Preheader), stmt: stmt}
	g.fallback = g.newBlock()
	preds := len(f.Blocks[l.Header].Preds)
	clone, _ := cloneBody(o, l)
	for len(f.Blocks[l.Header].Preds) > preds {
		f.Redirect(f.LastPred(l.Header), l.Header, clone)
	}
	f.Blocks[g.fallback].MakeGoto(clone)
	f.AddPredWith(clone, g.fallback, f.Incoming(l.Header, l.Preheader))
	return g
}

// guardEdge starts a guard at the end of a block, whose fallback goes on as the block did.
func guardEdge(f *ssa.Func, b ssa.BlockID) Guard {
	return Guard{Words: f.WordsAt(b), fallback: f.SplitEnd(b)}
}

func (g *Guard) newBlock() ssa.BlockID {
	id := g.Func.NewBlock()
	g.Func.Blocks[id].Stmt = g.stmt
	return id
}

// Require ends the guard's block with a test, and goes on in the one that runs if it passes.
func (g *Guard) Require(cond ssa.ID) {
	next := g.newBlock()
	g.Func.Branch(g.Block, cond, next, g.fallback)
	g.Func.Blocks[g.Block].Bias = g.bias
	g.Block = next
}

// enterIf ends a guard from guardEdge with its one test, which gives the phis of a header their values.
func (g *Guard) enterIf(cond ssa.ID, header ssa.BlockID, incoming []ssa.ID) {
	g.Func.SetBranch(g.Block, cond, header, g.fallback)
	g.Func.Blocks[g.Block].Bias = mostlyEnters
	g.Func.AddPredWith(header, g.Block, incoming)
}

// enterLoop makes a block the preheader of l, in place of the present one.
func enterLoop(f *ssa.Func, l *loops.Loop, from ssa.BlockID) {
	f.Blocks[from].MakeGoto(l.Header)
	f.RenamePred(l.Header, l.Preheader, from)
	l.Preheader = from
}

// cloneBody copies one iteration of l. Nothing enters the copy yet, and its latch leads to the header of l.
func cloneBody(o *opt.Optimizer, l *loops.Loop) (header, latch ssa.BlockID) {
	header = o.Cloner.CloneRegion(o.Func, l.Blocks(o.Func), ssa.NoBlock)
	return header, o.Func.LastPred(l.Header)
}

// Peel puts a copy of one iteration on an edge into l, and returns the block that now leads there.
func Peel(o *opt.Optimizer, l *loops.Loop, pred ssa.BlockID) ssa.BlockID {
	header, latch := cloneBody(o, l)
	o.Func.Redirect(pred, l.Header, header)
	return latch
}

// CopyableSize is the size of an innermost loop, or 0 if it should not be copied.
func CopyableSize(f *ssa.Func, l *loops.Loop) (size int) {
	const maxBlocks = 12
	if l.HasInner || l.End-l.Start > maxBlocks {
		return 0
	}
	for _, id := range l.Blocks(f) {
		b := &f.Blocks[id]
		if b.Kind == ssa.Switch || slices.ContainsFunc(b.Succs, func(succ ssa.BlockID) bool {
			return len(f.Blocks[succ].Preds) > ssa.MaxJoin
		}) {
			return 0
		}
		size += 1 + len(b.Phis)/4
		for _, value := range b.Code {
			switch v := &f.Values[value]; {
			case v.HasCallSite() && !b.Cold && !f.IsSeldomTaken(v):
				return 0
			case v.Op != ssa.Result:
				size++
			}
		}
	}
	return size
}
