package portable

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// lowerer fills the function of one procedure. Block n has the label n.
type lowerer struct {
	*Proc
	builder
	unit *unit

	isNeeded    []bool            // by value
	resident    map[abi.Port]bool // see staysInMachine
	saved       map[ssa.ID][]ssa.ID
	usesBaseReg bool
	frames      frames

	vars, incoming []*Var // by value; the predecessors of a phi assign the second
	machine        *Expr
	sp, baseReg    *Var // sp is as SSA sees it
	r1             *Var // of a step
	start          Label
	stmt           int32
}

func (u *unit) define(p *Proc) {
	l := &lowerer{
		Proc: p, unit: u, builder: builder{out: p.out, labels: Label(len(p.Blocks))},
		vars: make([]*Var, len(p.Values)), incoming: make([]*Var, len(p.Values)),
		resident: map[abi.Port]bool{abi.HpPort: p.staysInMachine(ir.Hp), abi.SpLimPort: p.staysInMachine(ir.SpLim)},
	}
	l.findNeeded()
	l.findSaved()
	l.layOutFrames()
	l.standAt(ssa.NoStmt)
	l.prologue()
	for _, id := range l.Order {
		l.block(id)
	}
	l.dispatch()
}

func (l *lowerer) source() *ir.Proc { return l.Func.Proc }

func (l *lowerer) standAt(stmt int32) {
	if stmt != l.stmt || l.file == "" {
		at := l.Module.Sources.Position(posOf(l.source(), stmt))
		l.stmt, l.file, l.line = stmt, at.File, at.Line
	}
}

func (l *lowerer) refuse(what string) {
	l.unit.errors.Errorf(posOf(l.source(), l.stmt), "output as C or LLVM IR does not support %s", what)
}

func (l *lowerer) prologue() {
	fn := l.builder.out
	l.baseReg, l.start = l.newVar(ir.I64), l.newLabel()
	switch l.style {
	case simpleEntry:
		spare := int64(0)
		if l.Globals.Named.Has(ir.MachSp) {
			spare = abi.ReservedCStack
		}
		l.machine, l.sp = l.newMachine(spare), l.newVar(ir.I64)
	case direct:
		l.machine, l.sp = read(fn.Params[0]), l.newVar(ir.I64)
	default:
		l.machine, l.sp, l.r1 = read(fn.Params[0]), fn.Params[2], fn.Params[3]
	}

	if l.style == standard && l.frames.returnPoints > 0 {
		l.frames.dispatch = l.newLabel()
		number := load(ir.I64, plus(read(fn.Params[1]), pointNumberAt))
		l.emit(Stmt{Kind: If, Args: []*Expr{number}, Labels: []Label{l.frames.dispatch, l.start}})
	}
	l.place(l.start)
	l.loadBaseReg()
	switch {
	case l.style == standard:
		l.enterFrame()
	case l.style != simpleEntry && l.Frame.Low < 0:
		fn.AreaSize = int64(-l.Frame.Low)
		l.assign(l.sp, plus(&Expr{Op: Area, Type: ir.I64}, fn.AreaSize))
		l.probe(fn.AreaSize)
	}
}

func (l *lowerer) register(offset int64) *Expr { return plus(l.machine, offset) }

func (l *lowerer) loadBaseReg() {
	if l.usesBaseReg {
		l.assign(l.baseReg, load(ir.I64, l.register(baseRegAt)))
	}
}

func (l *lowerer) block(id ssa.BlockID) {
	b := &l.Blocks[id]
	l.place(Label(id))
	closesCycle := func(pred ssa.BlockID) bool { return l.Blocks[pred].Index >= b.Index }
	if slices.ContainsFunc(b.Preds, closesCycle) && !l.NeverWaits[id] {
		l.emit(Stmt{Kind: Fence, Order: ir.Relaxed})
	}
	for _, phi := range b.Phis {
		if l.isNeeded[phi] {
			l.set(phi, read(l.incomingOf(phi)))
		}
	}
	for at, value := range b.Code {
		if v := &l.Values[value]; l.isNeeded[value] && v.Op != ssa.Result {
			l.standAt(v.Stmt)
			l.value(value, l.ResultsAfter(id, at))
		}
	}
	if b.Kind != ssa.Exit {
		l.standAt(b.Stmt)
		l.feedPhis(id)
		l.branch(b)
	}
}

// feedPhis serves all successors at once: each copies its operands before it does anything else.
func (l *lowerer) feedPhis(id ssa.BlockID) {
	for _, succ := range l.Blocks[id].Succs {
		to := &l.Blocks[succ]
		if len(to.Phis) == 0 {
			continue
		}
		edge := slices.Index(to.Preds, id)
		for _, phi := range to.Phis {
			if l.isNeeded[phi] {
				l.assign(l.incomingOf(phi), l.get(l.Args(&l.Values[phi])[edge]))
			}
		}
	}
}

func (l *lowerer) branch(b *ssa.Block) {
	switch b.Kind {
	case ssa.Goto:
		l.goTo(Label(b.Succs[0]))
	case ssa.If:
		likely := ir.NoGuess
		switch yes, no := l.Blocks[b.Succs[0]].Cold, l.Blocks[b.Succs[1]].Cold; {
		case yes && !no:
			likely = ir.Unlikely
		case no && !yes:
			likely = ir.Likely
		}
		l.emit(Stmt{Kind: If, Likely: likely, Args: []*Expr{l.getAs(ir.I64, b.Control)}, Labels: []Label{Label(b.Succs[0]), Label(b.Succs[1])}})
	default:
		s := Stmt{Kind: Switch, Args: []*Expr{l.getAs(ir.I64, b.Control)}}
		for _, c := range b.Table.Cases {
			s.Cases, s.Labels = append(s.Cases, c.Value), append(s.Labels, Label(b.Succs[c.Succ]))
		}
		if b.Table.Default >= 0 {
			s.Labels = append(s.Labels, Label(b.Succs[b.Table.Default]))
		} else {
			s.Cases = s.Cases[:len(s.Cases)-1]
		}
		l.emit(s)
	}
}

func (l *lowerer) varOf(id ssa.ID) *Var {
	if l.vars[id] == nil {
		l.vars[id] = l.newVar(l.Values[id].Type.Plain())
	}
	return l.vars[id]
}

func (l *lowerer) incomingOf(phi ssa.ID) *Var {
	if l.incoming[phi] == nil {
		l.incoming[phi] = l.newVar(l.Values[phi].Type.Plain())
	}
	return l.incoming[phi]
}

func (l *lowerer) set(id ssa.ID, x *Expr) { l.assign(l.varOf(id), x) }

func (l *lowerer) get(id ssa.ID) *Expr {
	switch v := &l.Values[id]; v.Op {
	case ssa.Const:
		return constant(v.Type.Plain(), uint64(v.Aux))
	case ssa.Symbol:
		return plus(addressOf(l.unit.symbols[v.Symbol()]), v.Aux)
	}
	return read(l.varOf(id))
}

func (l *lowerer) getAs(t ir.Type, id ssa.ID) *Expr { return as(t, l.get(id)) }

func (l *lowerer) trap(reason ir.Trap) {
	text, length := l.unit.message(l.source(), l.stmt, reason)
	l.call(ir.Void, Callee{}, function(l.unit.trap), text, length)
	l.emit(Stmt{Kind: Unreachable})
}
