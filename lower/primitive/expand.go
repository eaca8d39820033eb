// Package primitive rewrites a checked module into the core that the code generator and the
// interpreter understand. In the core:
//
//   - no Prim is one that IsExpanded, each has just the types of its signature, and a trap has its operand;
//   - no global register is InMemory, and no expression is a thread-local symbol;
//   - a reserve has a constant size, and no alignment;
//   - C calls are unsafe, and pass scalars of at least 32 bits; they may have Places and up to four
//     Results, and so may a CEntry procedure. No procedure has an Export;
//   - a C call says whether it ReturnsTwice, and has no Errno;
//   - there is no try, but statements may be InTry, with polls among them;
//   - no op is one that the Machine lacks, and intrinsic ops are 32 or 64 bits wide;
//   - each vector fits a register and is no argument or result of Cmm, and each operation on vectors is one that the Machine has.
//
// Expressions may be shared, and those that no statement refers to mean nothing.
package primitive

import (
	"slices"
	"sync"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/lanes"
)

// Machine says what a target offers.
type Machine struct {
	// Lacks reports whether the target has no instruction for an intrinsic op, from Popcnt, Pdep,
	// Pext, Bitrev, DivWide, FMA, FFloor, FCeil, FTrunc and FRound, on operands of type t, which is
	// 32 or 64 bits wide. If it is nil, the target has them all.
	Lacks   func(op ir.Op, t ir.Type) bool
	C       *abi.CConvention
	Vectors lanes.Unit

	// Versions are better machines, the best last, for which multiversion procedures are compiled too. Each has
	// a Name, and Needs some bits of what PrimFeatures gives.
	Versions []Machine
	Name     string
	Needs    uint64

	// EveryWidth keeps the operations on narrow integers that only an interpreter has.
	EveryWidth bool
	// Profiled is set if the profiler will be there, to keep cost centres.
	Profiled bool
	// Unwinds is set if C's unwinders can pass through the code.
	Unwinds bool
	// TestsFaults makes all threaded code test its divisors and addresses as a try does, for want of a signal handler.
	TestsFaults bool
	// SharesDispatch leaves each procedure with at most one `goto *`, which has cases.
	SharesDispatch bool
	// SystemPrefix, if set, starts the names of the C functions in rts/os/posix that give memory on any system.
	SystemPrefix string
}

// Expand returns m without what the core does not have. It leaves m as it was, and shares with it
// the procedures that need no change. Symbols, procedures and data keep their numbers.
func Expand(m *ir.Module, machine Machine) (*ir.Module, error) {
	out := *m
	out.Procs, out.Symbols, out.Data = slices.Clone(m.Procs), slices.Clip(m.Symbols), slices.Clip(m.Data)
	x := &expander{m: &out, base: machine, tables: map[string]ir.SymbolID{}, errors: ir.Reporter{Sources: m.Sources}}
	x.addVersions()
	x.jumps = findNonlocalJumps(x.m)
	hasThreadLocals := slices.ContainsFunc(m.Symbols, func(s ir.Symbol) bool { return s.ThreadLocal })
	for i, p := range slices.Clone(out.Procs) {
		if len(p.Stmts) == 0 { // a dispatcher
			continue
		}
		x.selectMachine(p)
		if hasThreadLocals {
			p = x.expandThreadLocals(p)
		}
		p = x.expandReserves(p)
		out.Procs[i] = p
		if x.needsRewrite(p) {
			rewritten := x.rewrite(p)
			if len(x.jumps.setters) > 0 {
				x.checkLostLocals(p)
			}
			if p.Export != nil {
				rewritten = x.export(rewritten)
			}
			out.Procs[i] = rewritten
		}
	}
	x.addDispatchers()
	for i, p := range out.Procs {
		if p.HasVectors() {
			x.selectMachine(p)
			p = x.legalise(p)
			out.Procs[i] = p
		}
		if machine.SharesDispatch && len(p.Addressed) > 0 {
			out.Procs[i] = x.shareDispatch(p)
		}
	}
	if x.base.Unwinds {
		x.addUnwindHooks()
	}
	if err := x.errors.Err(); err != nil {
		return nil, err
	}
	return &out, nil
}

type expander struct {
	m           *ir.Module
	unsupported [256]uint8 // for each op, a bit for each type of first operand that the core refuses
	jumps       nonlocalJumps
	errors      ir.Reporter
	globals     map[string]ir.SymbolID      // made on first use
	inLibrary   map[string]ir.SymbolID      // C functions whose names the module also defines
	locators    map[ir.SymbolID]ir.SymbolID // by thread-local symbol
	link        ir.SymbolID                 // the info table of the frames above dynamic reserves
	pools       map[poolShape]stackPool
	tables      map[string]ir.SymbolID

	base        Machine
	machine     *Machine                      // of the present procedure: the base, or one of its versions
	copies      map[ir.SymbolID][]ir.SymbolID // of each multiversion procedure
	dispatchers []*ir.Proc
}

var defaultLayout = sync.OnceValue(ir.DefaultLayout)

// selectMachine makes that of a procedure the present one.
func (x *expander) selectMachine(p *ir.Proc) {
	machine := &x.base
	if p.Version != 0 {
		machine = &x.base.Versions[p.Version-1]
	}
	if machine != x.machine {
		x.machine, x.unsupported = machine, [256]uint8{}
		x.findUnsupported(machine)
	}
}

func (x *expander) findUnsupported(machine *Machine) {
	if machine.EveryWidth {
		return
	}
	for _, op := range []ir.Op{
		ir.MulHi, ir.MulHiU, ir.RotL, ir.RotR, ir.AddOverflows, ir.SubOverflows, ir.MulOverflows,
		ir.Popcnt, ir.Clz, ir.Ctz, ir.Pdep, ir.Pext, ir.Bswap, ir.Bitrev,
	} {
		x.unsupported[op] = 1<<ir.I8 | 1<<ir.I16
	}
	for _, op := range [...]ir.Op{ir.FMSub, ir.FNMAdd, ir.FNMSub, ir.FMin, ir.FMax} {
		x.unsupported[op] = 1<<ir.F32 | 1<<ir.F64
	}
	if machine.Lacks == nil {
		return
	}
	ask := func(t ir.Type, ops ...ir.Op) {
		for _, op := range ops {
			if machine.Lacks(op, t) {
				x.unsupported[op] |= 1 << t
			}
		}
	}
	for _, t := range []ir.Type{ir.I32, ir.I64} {
		ask(t, ir.Popcnt, ir.Pdep, ir.Pext, ir.Bitrev)
	}
	for _, t := range []ir.Type{ir.F32, ir.F64} {
		ask(t, ir.FMA, ir.FFloor, ir.FCeil, ir.FTrunc, ir.FRound)
	}
	ask(ir.I64, ir.DivWide)
}

func (x *expander) supports(op ir.Op, operand ir.Type) bool {
	return x.unsupported[op]>>operand.Plain()&1 == 0
}

func (x *expander) needsRewrite(p *ir.Proc) bool {
	if x.testsAllFaults(p) || p.Export != nil || p.Hints.Has(ir.Replaceable) {
		return true
	}
	for i := range p.Stmts {
		s := &p.Stmts[i]
		switch s.Kind {
		case ir.StmtTry:
			return true
		case ir.StmtSetReg:
			if s.Reg().InMemory() || x.base.Profiled && s.Reg() == ir.Hp {
				return true
			}
		case ir.StmtPrim:
			if c := &p.Calls[s.Index]; !isCorePrim(c) || mixesWords(p, s, c) {
				return true
			}
		case ir.StmtCCall:
			if x.rewritesCCall(p, &p.Calls[s.Index]) {
				return true
			}
		}
	}
	for i := range p.Exprs {
		e := &p.Exprs[i]
		if x.unsupported[e.Op] != 0 && !x.supports(e.Op, p.Exprs[e.Args[0]].Type) ||
			e.Kind == ir.ExprReg && e.Reg().InMemory() {
			return true
		}
	}
	return false
}

func (x *expander) rewritesCCall(p *ir.Proc, c *ir.Call) bool {
	concernsLongjmp := x.jumps.returnsTwice(p, c) || x.jumps.savesHp(p) || x.jumps.leavesWitness(p)
	return !isCoreCCall(p, c) || blockFunction(x.m, p, c) != "" || concernsLongjmp || x.stopsProfiler(p, c) || x.savesBeforeExit(p, c)
}

func (x *expander) rewrite(old *ir.Proc) *ir.Proc {
	b := x.restart(old)
	b.isLowLevel = b.layout.Allocator != "" && old.UsesConvention()
	if old.Hints.Has(ir.Replaceable) {
		b.jumpToReplacement()
	}
	b.tries.source, b.testsAll = old, x.testsAllFaults(old)
	for i, s := range old.Stmts {
		b.standAt(&s)
		b.tries.at = i
		s.X, s.Y = b.rewriteExpr(s.X), b.rewriteExpr(s.Y)
		if s.OpensScope() {
			b.tries.depth++
		}
		switch {
		case s.Kind == ir.StmtTry:
			b.openTry(&s)
		case s.Kind == ir.StmtEnd:
			b.closeScope(s)
		case b.inTry() && s.IsTransfer() && !s.HasCall():
			b.branchInTry(s)
		case s.Kind == ir.StmtSetReg && s.Reg().InMemory():
			b.setReg(s.Reg(), s.X)
		case s.Kind == ir.StmtSetReg && s.Reg() == ir.Hp:
			b.setHp(s.X)
		case s.Kind == ir.StmtAssign && x.base.Profiled:
			b.noteStepFromHp(s.Local(), s.X)
			b.emit(s)
		case s.HasCall():
			b.rewriteCall(s, old.Calls[s.Index])
		default:
			b.emit(s)
		}
	}
	return b.p
}

func (b *builder) rewriteCall(s ir.Stmt, c ir.Call) {
	c.Target, c.Frame, c.Args = b.rewriteExpr(c.Target), b.rewriteExprs(c.Frame), b.rewriteExprs(c.Args)
	switch {
	case s.Kind == ir.StmtPrim && c.Prim.IsMacro():
		b.macro(c.Prim, c.Args)
	case s.Kind == ir.StmtPrim && mixesWords(b.p, &s, &c):
		b.primAtOwnWidth(s, c)
	case s.Kind == ir.StmtPrim:
		b.expandPrim(s, c)
	case s.Kind == ir.StmtCCall && b.stopsProfiler(b.p, &c):
		b.callWithoutProfiler(c)
	case s.Kind == ir.StmtCCall:
		b.nonlocalCall(c)
	default:
		b.emitCall(s, c)
	}
}

func (b *builder) rewriteExprs(ids []value) []value {
	rewritten := slices.Clone(ids)
	for i, id := range ids {
		rewritten[i] = b.rewriteExpr(id)
	}
	return rewritten
}

// rewriteExpr returns id itself if the core has all of it. It may emit statements that the result
// depends on.
func (b *builder) rewriteExpr(id value) value {
	if id == 0 {
		return 0
	}
	e := b.p.Exprs[id]
	if e.Kind == ir.ExprReg && e.Reg().InMemory() {
		return b.load(e.Type, b.registerSlot(e.Reg()))
	}
	if e.Kind == ir.ExprOp && e.Op == ir.F2I && b.roundsByHand(e.Args[0]) {
		inner := b.p.Exprs[e.Args[0]]
		return b.convert(ir.F2I, e.Type, b.round(inner.Op, b.hold(b.rewriteExpr(inner.Args[0])), anyZero))
	}
	if e.Kind == ir.ExprOp && !e.Type.IsVector() && !b.supports(e.Op, b.typeOf(e.Args[0])) {
		return b.emulate(e.Op, b.rewriteExprs(e.Operands()))
	}
	return b.p.MapOperands(id, b.rewriteExpr)
}

// global returns the symbol that has the given name in every file.
func (x *expander) global(name string, pos ir.Pos) ir.SymbolID {
	if x.globals == nil {
		x.globals, x.inLibrary = map[string]ir.SymbolID{}, map[string]ir.SymbolID{}
		for id, s := range x.m.Symbols {
			if !s.Static && s.Name != "" {
				x.globals[s.Name] = ir.SymbolID(id)
			}
		}
	}
	if x.globals[name] == 0 {
		x.globals[name] = x.m.AddSymbol(ir.Symbol{Name: name, Pos: pos})
	}
	return x.globals[name]
}

// addProc gives p a static symbol, and adds it to the module.
func (x *expander) addProc(name string, p *ir.Proc) {
	p.Symbol = x.m.AddSymbol(ir.Symbol{Name: name, Kind: ir.ProcSymbol, Static: true, Index: int32(len(x.m.Procs)), Pos: p.Pos})
	x.m.Procs = append(x.m.Procs, p)
}

// addData adds a block with one static label, followed by item.
func (x *expander) addData(name string, section ir.Section, align uint64, item ir.Item) ir.SymbolID {
	id := x.m.AddSymbol(ir.Symbol{Name: name, Kind: ir.DataSymbol, Static: true, Index: int32(len(x.m.Data))})
	x.m.Data = append(x.m.Data, &ir.Data{Section: section, Items: []ir.Item{
		{Kind: ir.ItemAlign, Value: align}, {Kind: ir.ItemLabel, Symbol: id}, item,
	}})
	return id
}
