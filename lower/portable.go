package lower

import (
	"slices"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/lanes"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/portable"
	"github.com/cmmc/cmmc/lower/ssa"
)

// leftToCompiler lists the passes whose work depends on the machine, and would hide a loop's shape from the
// compiler that knows the machine.
var leftToCompiler = []string{"vectorise", "jam", "reciprocal", "stride", "unroll", "pack"}

// PortableTarget describes C or LLVM IR, with the costs of a real target. It has no instructions to select.
// For systemPrefix see [primitive.Machine].
func PortableTarget(like *mach.Target, systemPrefix string) *mach.Target {
	t := *like
	t.Machine.Vectors = lanes.Unit{LaneCost: func(ir.LaneOp, ir.Type, int) int { return 0 }}
	t.Addressing, t.Versions, t.Machine.Versions = mach.Addressing{}, nil, nil
	t.Machine.SystemPrefix, t.Machine.TestsFaults = systemPrefix, true
	t.Machine.Lacks = func(op ir.Op, operand ir.Type) bool {
		if op == ir.FFloor || op == ir.FCeil || op == ir.FTrunc { // where C would call its library
			return like.Machine.Lacks(op, operand)
		}
		return op == ir.Pdep || op == ir.Pext || op == ir.Bitrev || op == ir.DivWide || op == ir.FRound
	}
	return &t
}

// Portable optimises m for a [PortableTarget], and returns it in the form that the printers take.
func Portable(m *ir.Module, target *mach.Target, options Options) (*portable.Part, error) {
	if err := refuseAggregates(m); err != nil {
		return nil, err
	}
	options.Debug, options.Disable = false, slices.Concat(options.Disable, leftToCompiler)
	j := &job{Options: options, target: target, portable: new(portable.Input)}
	if err := j.run(m); err != nil {
		return nil, err
	}
	input := j.portable
	input.Module, input.Data, input.Main, input.Sealed = j.module, j.module.Data, j.Main, j.linkage.Sealed
	input.HasDeepStack = j.Main != 0 && staysOnOneCStack(j.module)
	if j.Optimize {
		j.dropUnusedPortable()
		j.findHiddenStacks()
	}
	return portable.Lower(*input)
}

// refuseAggregates reports the values for which each platform has a convention of its own.
func refuseAggregates(m *ir.Module) error {
	const message = "output as C or LLVM IR does not support passing a struct or a vector between C and Cmm"
	r := ir.Reporter{Sources: m.Sources}
	isAggregate := func(t ir.CType) bool { return t.Struct != nil || t.Type.IsVector() }
	for _, p := range m.Procs {
		holdsVector := func(id ir.LocalID) bool { return p.Locals[id].Type.IsVector() }
		givesVector := func(id ir.ExprID) bool { return p.Exprs[id].Type.IsVector() }
		if p.Export != nil && (isAggregate(p.Export.Result) || slices.ContainsFunc(p.Export.Params, isAggregate)) ||
			p.Style == ir.CEntry && (slices.ContainsFunc(p.Params, holdsVector) || slices.ContainsFunc(p.Results, ir.Type.IsVector)) {
			r.Errorf(p.Pos, message)
		}
		for _, s := range p.Stmts {
			if s.Kind != ir.StmtCCall {
				continue
			}
			if c := &p.Calls[s.Index]; len(c.Structs) > 0 || slices.ContainsFunc(c.Args, givesVector) || slices.ContainsFunc(c.Results, holdsVector) {
				r.Errorf(s.Pos, message)
			}
		}
	}
	return r.Err()
}

// staysOnOneCStack reports whether C can call a whole program only on the stack on which it starts.
func staysOnOneCStack(m *ir.Module) bool {
	startsOthers := func(s ir.Symbol) bool {
		return libc.Is(s.LibraryName(), libc.StartsThread|libc.StartsCode|libc.SetsSignalHandler)
	}
	isC := func(p *ir.Proc) bool { return p.Style == ir.CEntry }
	return !slices.ContainsFunc(m.Procs, isC) || !slices.ContainsFunc(m.Symbols, startsOthers)
}

// keepPortable runs the passes that come before conventions, and gives the procedure away.
func (w *worker) keepPortable(first int) error {
	j := w.job
	index := func(name string) int { return slices.IndexFunc(passes, func(p pass) bool { return p.name == name }) }
	if err := w.runPasses(first, index("polls")); err != nil {
		return err
	}
	p := &portable.Proc{MayShowStack: true, NeverWaits: map[ssa.BlockID]bool{}}
	if j.Optimize {
		w.optimizer.Run(&opt.Pass{OnlyLoops: true, Run: func(o *opt.Optimizer) ssa.Change {
			findLoopsThatNeverWait(o, p.NeverWaits)
			return ssa.Unchanged
		}})
	}
	if err := w.runPasses(index("polls"), index("conventions")); err != nil {
		return err
	}
	p.CheckHandler, _ = j.handlersOf(w.proc)
	if w.ssa.Frame.SavingPolls {
		p.SavingPollHandler = j.handlers[w.proc.Layout.SavingPollHandler]
	}
	j.procs[w.index].remarks = w.locateRemarks()
	kept := w.ssa
	w.ssa, p.Func, j.portable.Procs[w.index] = ssa.Func{}, &kept, p
	return nil
}

// findLoopsThatNeverWait marks their headers.
func findLoopsThatNeverWait(o *opt.Optimizer, headers map[ssa.BlockID]bool) {
	f := o.Func
	for l := range o.Loops {
		o.Waits.Survey(f, l)
		waits := func(block ssa.BlockID) bool {
			return slices.ContainsFunc(f.Blocks[block].Code, func(id ssa.ID) bool { return o.Waits.On(f, id).Loop == l.ID })
		}
		headers[l.Header] = !slices.ContainsFunc(l.Blocks(f), waits) && !f.EntersCycle(l.Header)
	}
}

func (j *job) dropUnusedPortable() {
	input := j.portable
	k := j.findNeeded(func(index int32, visit func(ir.SymbolID)) {
		if p := input.Procs[index]; p != nil {
			portable.EachSymbol(p.Func, func(id ir.SymbolID, _ bool) { visit(id) })
			visit(p.CheckHandler)
			visit(p.SavingPollHandler)
		}
	})
	j.reportRemarks(k.marked)
	for i, p := range j.module.Procs {
		if !k.marked[p.Symbol] {
			input.Procs[i] = nil
		}
	}
	input.Data = nil
	for i, data := range j.module.Data {
		if k.blocks[i] {
			input.Data = append(input.Data, data)
		}
	}
}

// findHiddenStacks clears MayShowStack where neither a procedure nor anything that it could call before inlining sees the stack.
func (j *job) findHiddenStacks() {
	shows := callgraph.SeesStack | callgraph.CallsExternal | callgraph.CallsData
	if !j.linkage.Sealed {
		shows |= callgraph.CallsPointer
	}
	g := callgraph.New(j.module)
	mayShow := make([]uint8, len(g.Nodes))
	for i, p := range j.module.Procs {
		if g.Nodes[i].Traits.Has(shows) || p.Checks != 0 {
			mayShow[i] = 1
		}
	}
	callgraph.Propagate(g, mayShow, callgraph.AnyEdge)
	for i, p := range j.portable.Procs {
		if p != nil {
			p.MayShowStack = mayShow[i] != 0
		}
	}
}
