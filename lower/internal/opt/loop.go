package opt

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

// maxLoopHeight keeps the loop passes to the inner levels of a nest, and so keeps them linear.
const maxLoopHeight = 5

// loop is a loop that has a preheader.
type loop struct {
	ssa.Loop
	id        ssa.LoopID
	preheader ssa.BlockID
	latch     ssa.BlockID // NoBlock if there are several
}

// loops gives each loop a preheader, and yields those that may be worth the work, inner ones first.
// The caller may add values and blocks.
func (o *Optimizer) loops(yield func(*loop) bool) {
	f := o.f
	o.addPreheaders()
	o.heights = grow.Cleared(o.heights, len(f.Loops))
	for id := ssa.LoopID(len(f.Loops) - 1); id > 0; id-- {
		l := &o.loop
		l.Loop, l.id, l.latch = f.Loops[id], id, ssa.NoBlock
		o.heights[l.Parent] = max(o.heights[l.Parent], o.heights[id]+1)
		header := &f.Blocks[l.Header]
		if o.heights[id] >= maxLoopHeight || header.Cold || len(header.Preds) > maxJoin {
			continue
		}
		if l.preheader = header.Idom; len(header.Preds) == 2 {
			l.latch = header.Preds[0] ^ header.Preds[1] ^ l.preheader
		}
		if !yield(l) {
			return
		}
	}
}

func (o *Optimizer) addPreheaders() {
	f := o.f
	blocks := len(f.Blocks)
	for i := 1; i < len(f.Loops); i++ {
		l := &f.Loops[i]
		way := &f.Blocks[f.Blocks[l.Header].Idom]
		if way.Kind != ssa.Goto || way.Succs[0] != l.Header {
			addPreheader(f, l)
		}
	}
	if len(f.Blocks) > blocks {
		f.Analyze()
		o.untidy = true
	}
}

func addPreheader(f *ssa.Func, l *ssa.Loop) {
	id := f.NewBlock()
	b, header := &f.Blocks[id], &f.Blocks[l.Header]
	outside := func(pred ssa.BlockID) bool { return !l.Contains(&f.Blocks[pred]) }
	for _, pred := range header.Preds {
		if outside(pred) {
			succs := f.Blocks[pred].Succs
			succs[slices.Index(succs, l.Header)], b.Preds = id, append(b.Preds, pred)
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
	f.RemovePreds(l.Header, func(pred ssa.BlockID) bool { return pred != id && outside(pred) })
}

// entersCycle reports whether a block is one of several ways into a cycle, which is then no loop.
func entersCycle(f *ssa.Func, id ssa.BlockID) bool {
	b := &f.Blocks[id]
	return slices.ContainsFunc(b.Preds, func(pred ssa.BlockID) bool {
		return f.Blocks[pred].Index > b.Index && !f.Dominates(id, pred)
	})
}

// blocks are all those of l, in order.
func (l *loop) blocks(f *ssa.Func) []ssa.BlockID { return f.Order[l.Start:l.End] }

// varies reports whether a value is computed in l.
func (l *loop) varies(f *ssa.Func, id ssa.ID) bool {
	in := f.Values[id].Block
	return in != ssa.NoBlock && l.Contains(&f.Blocks[in])
}

// exitOf returns the index of the successor by which an If leaves l, or -1.
func (l *loop) exitOf(f *ssa.Func, b *ssa.Block) int {
	if b.Kind != ssa.If {
		return -1
	}
	return slices.IndexFunc(b.Succs, func(succ ssa.BlockID) bool { return !l.Contains(&f.Blocks[succ]) })
}

// callsOften reports whether l makes a call that leaves nothing in registers, other than on a cold path.
func (l *loop) callsOften(f *ssa.Func) bool {
	often := f.Blocks[l.Header].Frequency / 2
	for _, id := range l.blocks(f) {
		b := &f.Blocks[id]
		for _, value := range b.Code {
			if v := &f.Values[value]; v.Op == ssa.Call && !f.IsPoll(v) && b.Frequency >= often {
				return true
			}
		}
	}
	return false
}

// counter is a phi of a loop's header to which each trip adds the same.
type counter struct {
	phi, start, next, step ssa.ID
	width                  cmm.Type
}

func (l *loop) counterOf(f *ssa.Func, id ssa.ID) (counter, bool) {
	v := &f.Values[id]
	if v.Op != ssa.Phi || v.Block != l.Header {
		return counter{}, false
	}
	c := counter{phi: id}
	for i, arg := range f.Args(v) {
		switch {
		case f.Blocks[l.Header].Preds[i] == l.preheader:
			c.start = arg
		case !l.Contains(&f.Blocks[f.Blocks[l.Header].Preds[i]]): // a way round a Vector
		case c.next != 0 && c.next != arg:
			return c, false
		default:
			c.next = arg
		}
	}
	next := &f.Values[c.next]
	if next.Op != cmm.Add || next.Args[0] != id && next.Args[1] != id {
		return c, false
	}
	c.step, c.width = next.Args[0]^next.Args[1]^id, next.Type
	return c, !l.varies(f, c.step)
}

// Rotate copies the test at the top of a loop in front of it, which leaves the original at the bottom.
func (o *Optimizer) Rotate(f *ssa.Func) {
	if o.f = f; len(f.Loops) == 1 {
		return
	}
	rotated, onlyTests := false, true
	for l := range o.loops {
		if !shouldRotate(f, l) {
			continue
		}
		header, only := &f.Blocks[l.Header], ssa.NoBlock
		if k, ok := valueOnEdge(f, header.Control, l.Header, slices.Index(header.Preds, l.preheader), 1); ok {
			only = successorFor(header, k)
		}
		rotated, onlyTests = true, onlyTests && len(header.Code) == 1
		redirect(f, l.preheader, l.Header, o.copier.copyRegion(f, l.blocks(f)[:1], only))
	}
	if !rotated {
		return
	}
	if !onlyTests {
		o.recomputeAddresses()
	}
	o.copier.repair(f)
	o.tidy()
	if o.removeDead(); !onlyTests {
		o.simplify()
	}
}

// recomputeAddresses gives loads and stores their own copy of a sum from a rotated header. An access
// can add for nothing, where a phi for the sum would cost an instruction and a register.
func (o *Optimizer) recomputeAddresses() {
	f := o.f
	isStranded := func(id ssa.ID, op cmm.Op, user ssa.BlockID) bool {
		v := &f.Values[id]
		return v.Op == op && v.Type == cmm.I64 && v.Block != user && o.copier.hasCopied(id)
	}
	for _, id := range f.Order {
		for _, value := range o.takeCode(id) {
			if v := &f.Values[value]; (v.Op == ssa.Load || v.Op == ssa.Store) && isStranded(v.Address(), cmm.Add, id) {
				sum := f.Values[v.Address()]
				for i, term := range sum.Args[:2] {
					if isStranded(term, cmm.Shl, id) {
						sum.Args[i] = f.Append(id, f.Values[term])
					}
				}
				setAddress(f, value, f.Append(id, sum))
			}
			f.Blocks[id].Code = append(f.Blocks[id].Code, value)
		}
	}
}

func shouldRotate(f *ssa.Func, l *loop) bool {
	const maxCode, maxPhis = 24, 64
	header := &f.Blocks[l.Header]
	exit := l.exitOf(f, header)
	if exit < 0 || len(header.Code) > maxCode || len(header.Phis) > maxPhis ||
		len(f.Blocks[header.Succs[exit]].Preds) > maxJoin {
		return false
	}
	for _, pred := range header.Preds {
		latch := &f.Blocks[pred]
		if at := l.exitOf(f, latch); pred == l.Header || pred != l.preheader && at >= 0 && !f.Blocks[latch.Succs[at]].Cold {
			return false
		}
	}
	return true
}
