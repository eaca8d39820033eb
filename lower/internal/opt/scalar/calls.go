package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A call whose callee at most reads memory is much like a load. This pass drops one whose results are not used,
// merges one with an earlier call that has the same arguments, and hoists one out of a loop:
//
//	n = ccall strlen(s)              n = ccall strlen(s)
//	m = ccall strlen(s)      =>      m = n

type callOptimiser struct {
	*opt.Optimizer
	memory  *memory.SSA
	calls   []ssa.ID // that only read, in order
	counts  []int32  // of uses
	results []ssa.ID
}

// OptimiseCalls drops, merges and hoists the calls that change nothing.
func OptimiseCalls(o *opt.Optimizer) ssa.Change {
	f, c := o.Func, opt.Scratch[callOptimiser](o)
	c.Optimizer = o
	if !c.findCalls() {
		return ssa.Unchanged
	}

	o.PrepareLoops()
	c.memory, c.counts = o.Analyses.Memory(), o.Analyses.Uses().Count
	if c.memory.HoldsPointers() {
		c.calls = slices.DeleteFunc(c.calls, func(id ssa.ID) bool { return f.Values[id].Op == ssa.Call })
	}
	changed := false
	if slices.ContainsFunc(c.calls, c.isConstant) {
		for l := range o.Loops {
			changed = c.hoistConstants(l) || changed
		}
	}
	for i, call := range c.calls {
		changed = c.drop(call) || c.merge(call, c.calls[:i]) || changed
	}
	for l := range o.Loops {
		changed = c.hoistFrom(l) || changed
	}
	for _, call := range c.calls {
		changed = c.compareInLine(call) || changed
	}
	return (ssa.ChangedValues | ssa.ChangedMemory | ssa.MovedValues).If(changed)
}

// findCalls reports whether there are any that only read.
func (c *callOptimiser) findCalls() bool {
	const maxCalls, maxCode = 256, 1024 // each call may need a search of its block
	f := c.Func
	c.calls = c.calls[:0]
	if len(f.Calls) < 2 || f.Frame.Explicit { // one is the exit
		return false
	}
	for _, id := range f.Order {
		code := f.Blocks[id].Code
		for _, value := range code[:min(len(code), maxCode)] {
			v := &f.Values[value]
			if (v.Op == ssa.Call || v.Op == ssa.CCall) && len(c.calls) < maxCalls && memory.OnlyReads(f, v) {
				c.calls = append(c.calls, value)
			}
		}
	}
	return len(c.calls) > 0
}

// resultsOf lists the results of a call, which stand right after it.
func resultsOf(f *ssa.Func, call ssa.ID) []ssa.ID {
	code := f.Blocks[f.Values[call].Block].Code
	code = code[slices.Index(code, call)+1:]
	count := 0
	for count < len(code) && f.Values[code[count]].Op == ssa.Result {
		count++
	}
	return code[:count]
}

func isGlobalRegister(result *ssa.Value) bool { return !abi.Port(result.Aux).IsNumbered() }

// canBypass reports whether the call is given each global register that is read after it.
func (c *callOptimiser) canBypass(call ssa.ID) bool {
	f := c.Func
	return !slices.ContainsFunc(resultsOf(f, call), func(id ssa.ID) bool {
		v := &f.Values[id]
		return isGlobalRegister(v) && !slices.Contains(f.Calls[f.Values[call].Aux].Ports, abi.Port(v.Aux))
	})
}

// detach takes a call and its results out of their block. It leaves in `results` those that are not global
// registers, which the callee does not change.
func (c *callOptimiser) detach(call ssa.ID) {
	f := c.Func
	results := resultsOf(f, call)
	c.results = c.results[:0]
	for _, id := range results {
		if v := &f.Values[id]; isGlobalRegister(v) {
			f.Replace(id, f.PassedIn(v))
		} else {
			c.results = append(c.results, id)
		}
	}
	b := &f.Blocks[f.Values[call].Block]
	at := slices.Index(b.Code, call)
	b.Code = slices.Delete(b.Code, at, at+1+len(results))
	f.Values[call].Block = ssa.NoBlock
}

func (c *callOptimiser) drop(call ssa.ID) bool {
	f := c.Func
	isUsed := func(id ssa.ID) bool { return !isGlobalRegister(&f.Values[id]) && c.counts[id] > 0 }
	if !f.SummaryOf(&f.Values[call]).IsRemovable() || slices.ContainsFunc(resultsOf(f, call), isUsed) || !c.canBypass(call) {
		return false
	}
	c.detach(call)
	return true
}

func (c *callOptimiser) merge(call ssa.ID, earlier []ssa.ID) bool {
	const maxTried = 16
	f := c.Func
	earlier = earlier[max(0, len(earlier)-maxTried):]
	at := slices.IndexFunc(earlier, func(old ssa.ID) bool { return c.repeats(call, old) })
	if at < 0 || !c.canBypass(call) {
		return false
	}

	c.detach(call)
	for _, id := range c.results {
		same := c.resultLike(id, earlier[at])
		c.counts[same] += c.counts[id]
		f.Replace(id, same)
	}
	return true
}

// resultLike is the result of a call that has the port and the type of another, or 0.
func (c *callOptimiser) resultLike(result, call ssa.ID) ssa.ID {
	f := c.Func
	for _, id := range resultsOf(f, call) {
		if f.Values[id].Aux == f.Values[result].Aux && f.Values[id].Type == f.Values[result].Type {
			return id
		}
	}
	return 0
}

// repeats reports whether a call is sure to give what an older one gave. It stays within a loop, which may be waiting.
func (c *callOptimiser) repeats(call, old ssa.ID) bool {
	f := c.Func
	v, w := &f.Values[call], &f.Values[old]
	ports := f.Calls[v.Aux].Ports
	if w.Block == ssa.NoBlock || v.Op != w.Op || !f.Dominates(w.Block, v.Block) || !slices.Equal(ports, f.Calls[w.Aux].Ports) ||
		!f.Loops[f.Blocks[v.Block].Loop].Contains(&f.Blocks[w.Block]) {
		return false
	}
	for i, port := range ports {
		if (port.IsNumbered() || port == abi.TargetPort) && f.Resolve(f.Args(v)[i]) != f.Resolve(f.Args(w)[i]) {
			return false
		}
	}
	isLacking := func(id ssa.ID) bool { return !isGlobalRegister(&f.Values[id]) && c.resultLike(id, old) == 0 }
	return !slices.ContainsFunc(resultsOf(f, call), isLacking) && c.memory.GivesTheSame(v, c.memory.After(old), c.memory.Before(call))
}

// hoistFrom moves the first call of l to its preheader, if nothing that can be seen comes before it.
func (c *callOptimiser) hoistFrom(l *loops.Loop) bool {
	f := c.Func
	call := c.firstEffect(l)
	if !slices.Contains(c.calls, call) || !c.canBypass(call) || c.memory.LoopMayChangeResult(l.ID, &f.Values[call]) {
		return false
	}
	c.Waits.Survey(f, l)
	return c.Waits.On(f, call).Loop != l.ID && c.hoist(l, call)
}

// isConstant reports whether one of the calls does nothing but return a constant, so that it can run anywhere.
func (c *callOptimiser) isConstant(call ssa.ID) bool {
	return c.Func.CFunction(&c.Func.Values[call]).Is(libc.PerThread)
}

// hoistConstants moves such calls to the preheader of l, unless they would run more often there.
func (c *callOptimiser) hoistConstants(l *loops.Loop) (changed bool) {
	f := c.Func
	for _, call := range c.calls {
		b := &f.Blocks[f.Values[call].Block]
		if b.Loop == l.ID && b.Frequency >= f.Blocks[l.Preheader].Frequency && c.isConstant(call) && c.canBypass(call) {
			changed = c.hoist(l, call) || changed
		}
	}
	return changed
}

// hoist moves a call to the preheader of l, if its operands are known there.
func (c *callOptimiser) hoist(l *loops.Loop, call ssa.ID) bool {
	f := c.Func
	site := &f.Calls[f.Values[call].Aux]
	if site.FrameEnd != 0 {
		return false
	}

	operands := slices.Clone(f.Args(&f.Values[call]))
	for i, port := range site.Ports {
		operands[i] = f.Resolve(operands[i])
		if v := &f.Values[operands[i]]; !port.IsNumbered() && port != abi.TargetPort && v.Op == ssa.Phi && v.Block == l.Header {
			operands[i] = f.Args(v)[slices.Index(f.Blocks[l.Header].Preds, l.Preheader)]
		}
		if l.Varies(f, operands[i]) {
			return false
		}
	}
	c.detach(call)
	copy(f.Args(&f.Values[call]), operands)
	f.MoveCode([]ssa.ID{call}, l.Preheader)
	f.MoveCode(c.results, l.Preheader)
	f.Remarks.Done(f.Values[call].Stmt, "hoisted", "hoisted this call out of its loop")
	return true
}

// firstEffect is the first store, barrier or division in l, if the first iteration is certain to reach it. Else it is 0.
func (c *callOptimiser) firstEffect(l *loops.Loop) ssa.ID {
	f := c.Func
	obstacle := memory.FirstObstacle(f, l)
	for id, certain := range l.OwnBlocks(f) {
		if b := &f.Blocks[id]; b.Index == obstacle && certain {
			return b.Code[slices.IndexFunc(b.Code, func(value ssa.ID) bool { return memory.KeepsLoadsBehind(f, &f.Values[value]) })]
		}
	}
	return 0
}

// compareInLine replaces a memcmp of a few bytes, whose size inlining has revealed, if the program only asks whether they are equal.
func (c *callOptimiser) compareInLine(call ssa.ID) bool {
	const mostBytes = 2 * ir.WordSize
	f, v := c.Func, c.Func.Values[call]
	if name := f.CFunctionName(&v); v.Block == ssa.NoBlock || name != "memcmp" && name != "bcmp" {
		return false
	}
	first, second := memory.CArgument(f, &v, 0), memory.CArgument(f, &v, 1)
	size, isConst := f.ConstBits(memory.CArgument(f, &v, 2))
	results := resultsOf(f, call)
	if !isConst || size-1 >= mostBytes || first == 0 || second == 0 || len(results) != 1 || !c.isOnlyTestedForZero(results[0]) {
		return false
	}

	result, b := results[0], &f.Blocks[v.Block]
	at := slices.Index(b.Code, call)
	rest := slices.Clone(b.Code[at+2:])
	b.Code = b.Code[:at]
	t, w := integerOfSize(min(int64(size), ir.WordSize)), f.WordsAt(v.Block)
	load := func(address ssa.ID, offset int64) ssa.ID {
		return f.Append(v.Block, ssa.Value{Op: ssa.Load, Type: t.AtLeast(ir.I32), From: t, Aux: offset, Stmt: v.Stmt, Args: [3]ssa.ID{address}})
	}
	last := int64(size) - int64(t.Size())
	differences := w.Op(ir.Or, w.Op(ir.Xor, load(first, 0), load(second, 0)), w.Op(ir.Xor, load(first, last), load(second, last)))
	f.Replace(result, w.OpConst(ir.Ne, differences, 0))
	b.Code = append(b.Code, rest...)
	return true
}

// isOnlyTestedForZero reports whether the one use of an int is a comparison for equality with 0, in its own block.
func (c *callOptimiser) isOnlyTestedForZero(id ssa.ID) bool {
	f, zero := c.Func, c.Func.Int(0)
	return c.counts[id] == 1 && slices.ContainsFunc(f.Blocks[f.Values[id].Block].Code, func(user ssa.ID) bool {
		v := &f.Values[user]
		return (v.Op == ir.Eq || v.Op == ir.Ne) && v.From == ir.I32 && v.Args[0] == id && v.Args[1] == zero
	})
}
