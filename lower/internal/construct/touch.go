package construct

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A touch must keep alive the objects that its operand was computed from, and only a safepoint can
// tell whether it does. So it leaves no value for the optimiser to work around. Instead each pointer
// becomes a kept operand of the last safepoints before it was read: see abi.KeepPort.

// toucher holds scratch space that is reused from one procedure to the next.
type toucher struct {
	f      *ssa.Func
	work   []ssa.ID // touched values whose operands are yet to be touched
	marked []bool   // by value

	previous []ssa.ID // by value: the safepoint before it in its block, or 0
	last     []ssa.ID // by block: likewise at its end
	reads    []read
	walked   []ssa.ID // by block: the pointer that last reached its start
	keeps    []ssa.ID // by call site: the pointer that last reached it
	blocks   []ssa.BlockID

	quietNest []ssa.LoopID // see Builder
	crossed   []ssa.ID     // by quiet nest: the pointer that was last kept through it
}

// read is a point up to which a pointer must live.
type read struct {
	pointer ssa.ID
	block   ssa.BlockID
	after   ssa.ID // the safepoint before that point in the block, or 0
}

func (t *toucher) add(id ssa.ID) { t.work = append(t.work, id) }

func (b *Builder) touch(id ssa.ID) {
	if b.hasPointers {
		b.touches.add(id)
	}
}

// finish gives the safepoints of f their kept operands.
func (t *toucher) finish(f *ssa.Func, quietNest []ssa.LoopID) {
	t.f, t.quietNest = f, quietNest
	if len(t.work) > 0 && (t.findSafepoints() || f.Frame.SavingPolls) {
		t.crossed = grow.Cleared(t.crossed, len(f.Loops))
		t.findReads()
		slices.SortFunc(t.reads, func(x, y read) int { return int(x.pointer - y.pointer) })
		t.walked, t.keeps = grow.Cleared(t.walked, len(f.Blocks)), grow.Cleared(t.keeps, len(f.Calls))
		for _, r := range t.reads {
			t.walkBack(r)
		}
	}
	t.work = t.work[:0]
}

// findSafepoints reports whether there are any.
func (t *toucher) findSafepoints() (found bool) {
	f := t.f
	t.previous, t.last = grow.Cleared(t.previous, len(f.Values)), grow.Cleared(t.last, len(f.Blocks))
	for _, b := range f.Order {
		for _, id := range f.Blocks[b].Code {
			t.previous[id] = t.last[b]
			if f.Values[id].Op == ssa.Call {
				t.last[b], found = id, true
			}
		}
	}
	return found
}

// findReads follows the touched values back to the pointers that they come from.
func (t *toucher) findReads() {
	f := t.f
	t.marked, t.reads = grow.Cleared(t.marked, len(f.Values)), t.reads[:0]
	for len(t.work) > 0 {
		id := t.work[len(t.work)-1]
		t.work = t.work[:len(t.work)-1]
		v := &f.Values[id]
		if t.marked[id] || v.IsConstant() || v.Op == ssa.Result || v.HasEffect() {
			continue
		}
		t.marked[id] = true
		for i, arg := range f.Args(v) {
			t.add(arg)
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

func (t *toucher) walkBack(r read) {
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
func (t *toucher) keepThroughNest(r read, id ssa.BlockID) {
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
// it. A poll does not end the search, since it may be removed. Within a block, values count upwards.
func (t *toucher) keepInBlock(r read) {
	f := t.f
	definedHere := f.Values[r.pointer].Block == r.block
	for id := r.after; id != 0 && (!definedHere || id > r.pointer); id = t.previous[id] {
		call := &f.Values[id]
		if t.keeps[call.Aux] == r.pointer {
			return
		}
		site := &f.Calls[call.Aux]
		t.keeps[call.Aux], site.Ports = r.pointer, append(site.Ports, abi.KeepPort)
		f.AppendArg(call, r.pointer)
		if !site.Poll {
			return
		}
	}
	if !definedHere && t.walked[r.block] != r.pointer {
		t.walked[r.block], t.blocks = r.pointer, append(t.blocks, r.block)
	}
}
