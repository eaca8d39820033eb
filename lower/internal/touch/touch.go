// Package touch keeps objects alive up to a point of a procedure.
//
// A touch must keep alive the objects that its operand was computed from, and only a safepoint can
// tell whether it does. So it leaves no value for the optimiser to work around. Instead each pointer
// becomes a kept operand of the last safepoints before it was read: see abi.KeepPort.
package touch

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Toucher holds scratch space that is reused from one procedure to the next.
type Toucher struct {
	f      *ssa.Func
	work   []ssa.ID // touched values whose operands are yet to be touched
	marked []bool   // by value

	previous []ssa.ID // by value: the safepoint before it in its block, or 0
	last     []ssa.ID // by block: likewise at its end
	position []int32  // by value: its place in its block, from 1, or 0 for a phi
	reads    []read
	around   []read
	walked   []ssa.ID // by block: the pointer that last reached its start
	keeps    []ssa.ID // by call site: the pointer that last reached it
	blocks   []ssa.BlockID

	quietNest []ssa.LoopID // see Finish
	crossed   []ssa.ID     // by quiet nest: the pointer that was last kept through it
}

// read is a point up to which a pointer must live.
type read struct {
	pointer ssa.ID
	block   ssa.BlockID
	after   ssa.ID // the safepoint before that point in the block, or 0
}

// Touch asks that each pointer from which a word is computed should live until it is read for that.
func (t *Toucher) Touch(word ssa.ID) { t.work = append(t.work, word) }

// KeepUntil asks that a pointer should live until a block starts.
func (t *Toucher) KeepUntil(pointer ssa.ID, b ssa.BlockID) {
	t.reads = append(t.reads, read{pointer: pointer, block: b})
}

// KeepAround asks that a pointer should live through the quiet nest that a block is in.
func (t *Toucher) KeepAround(pointer ssa.ID, b ssa.BlockID) {
	t.around = append(t.around, read{pointer: pointer, block: b})
}

// Finish does what was asked, for f, which is analysed. For each loop, quietNest gives the largest loop
// around it that is left to saving polls, or 0.
func (t *Toucher) Finish(f *ssa.Func, quietNest []ssa.LoopID) {
	t.f, t.quietNest = f, quietNest
	if len(t.work)+len(t.reads)+len(t.around) > 0 && (t.findSafepoints() || f.Frame.SavingPolls) {
		t.crossed = grow.Cleared(t.crossed, len(f.Loops))
		t.findReads()
		slices.SortFunc(t.reads, func(x, y read) int { return int(x.pointer - y.pointer) })
		t.walked, t.keeps = grow.Cleared(t.walked, len(f.Blocks)), grow.Cleared(t.keeps, len(f.Calls))
		for _, r := range t.reads {
			t.walkBack(r)
		}
		for _, r := range t.around {
			t.keepThroughNest(read{pointer: r.pointer}, r.block)
		}
	}
	t.work, t.reads, t.around = t.work[:0], t.reads[:0], t.around[:0]
}

// findSafepoints reports whether there are any.
func (t *Toucher) findSafepoints() (found bool) {
	f := t.f
	t.previous, t.last = grow.Cleared(t.previous, len(f.Values)), grow.Cleared(t.last, len(f.Blocks))
	t.position = grow.Cleared(t.position, len(f.Values))
	for _, b := range f.Order {
		for i, id := range f.Blocks[b].Code {
			t.previous[id], t.position[id] = t.last[b], int32(i+1)
			if f.Values[id].Op == ssa.Call {
				t.last[b], found = id, true
			}
		}
	}
	return found
}

// findReads follows the touched values back to the pointers that they come from.
func (t *Toucher) findReads() {
	f := t.f
	t.marked = grow.Cleared(t.marked, len(f.Values))
	for len(t.work) > 0 {
		id := t.work[len(t.work)-1]
		t.work = t.work[:len(t.work)-1]
		v := &f.Values[id]
		if t.marked[id] || v.IsConstant() || v.Op == ssa.Result || v.HasEffect() {
			continue
		}
		t.marked[id] = true
		for i, arg := range f.Args(v) {
			t.Touch(arg)
			switch operand := &f.Values[arg]; {
			case operand.Type != ir.GCPtr || operand.IsConstant():
			case v.Op == ssa.Phi:
				pred := f.Blocks[v.Block].Preds[i]
				t.reads = append(t.reads, read{arg, pred, t.last[pred]})
			default:
				t.reads = append(t.reads, read{arg, v.Block, t.previous[id]})
			}
		}
	}
}

func (t *Toucher) walkBack(r read) {
	t.blocks = t.blocks[:0]
	t.keepInBlock(r)
	for len(t.blocks) > 0 {
		b := t.blocks[len(t.blocks)-1]
		t.blocks = t.blocks[:len(t.blocks)-1]
		for _, pred := range t.f.Blocks[b].Preds {
			t.keepThroughNest(r, pred)
			t.keepInBlock(read{r.pointer, pred, t.last[pred]})
		}
	}
}

// keepThroughNest makes a pointer live through the saving polls that a block's nest will get. It is kept
// at the ways out if there are any, which leaves the loops themselves as they are.
func (t *Toucher) keepThroughNest(r read, id ssa.BlockID) {
	f := t.f
	nest, home := t.quietNest[f.Blocks[id].Loop], f.Values[r.pointer].Block
	loop := &f.Loops[nest]
	if nest == 0 || t.crossed[nest] == r.pointer || loop.Contains(&f.Blocks[home]) && loop.Contains(&f.Blocks[r.block]) {
		return
	}
	t.crossed[nest] = r.pointer
	var places []ssa.BlockID
	for _, inside := range f.Order[loop.Start:loop.End] {
		for _, succ := range f.Blocks[inside].Succs {
			if !loop.Contains(&f.Blocks[succ]) && succ != home && f.Dominates(home, succ) {
				places = append(places, succ)
			}
		}
	}
	if len(places) == 0 && !loop.Contains(&f.Blocks[home]) {
		places = append(places, loop.Header)
	}
	for _, at := range places {
		word := f.NewValue(ssa.Value{Op: ssa.ToWord, Type: ir.I64, Block: at, Stmt: ssa.NoStmt, Args: [3]ssa.ID{r.pointer}})
		keep := f.NewValue(ssa.Value{Op: ssa.Keep, Block: at, Stmt: ssa.NoStmt, Args: [3]ssa.ID{word}})
		f.Blocks[at].Code = slices.Insert(f.Blocks[at].Code, 0, word, keep)
	}
}

// keepInBlock goes back through a block until it meets the pointer's definition, or a call that keeps
// it. A poll does not end the search, since it may be removed.
func (t *Toucher) keepInBlock(r read) {
	f := t.f
	definedHere := f.Values[r.pointer].Block == r.block
	for id := r.after; id != 0 && (!definedHere || t.position[id] > t.position[r.pointer]); id = t.previous[id] {
		call := &f.Values[id]
		if t.keeps[call.Aux] == r.pointer {
			return
		}
		site := &f.Calls[call.Aux]
		t.keeps[call.Aux] = r.pointer
		if !t.keptBefore(call, r.pointer) {
			site.Ports = append(site.Ports, abi.KeepPort)
			f.AppendArg(call, r.pointer)
		}
		if !site.Poll {
			return
		}
	}
	if !definedHere && t.walked[r.block] != r.pointer {
		t.walked[r.block], t.blocks = r.pointer, append(t.blocks, r.block)
	}
}

// keptBefore reports whether an earlier Finish has had a call keep a pointer. To keep one twice does no
// harm, so it looks at only a few operands.
func (t *Toucher) keptBefore(call *ssa.Value, pointer ssa.ID) bool {
	const mostSearched = 32
	args := t.f.Args(call)
	return slices.Contains(args[:min(len(args), mostSearched)], pointer)
}
