package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// longjmp cannot undo what a runtime has done at a safepoint since the setjmp. Usually that is nothing
// which matters: the thread is on the same chunk of stack, register table and OS thread. Only the running
// program can tell. So while it is in an unsafe C call, a thread leaves a witness of its chunk and its C
// stack in the register table, and a setjmp traps unless it returns to find its own.

// A witness is SpLim without its low bits, under the low bits of MachSp in units of 64 KiB.
const (
	witnessChunkBits = 45
	witnessStackUnit = 16
)

// witnessSlot is the word of Sp, which lives in a machine register.
func (b *builder) witnessSlot() value { return b.registerSlot(ir.Sp) }

func (b *builder) witness() value {
	cStack := b.opConst(ir.Shl, b.opConst(ir.ShrL, b.reg(ir.MachSp), witnessStackUnit), witnessChunkBits)
	return b.op(ir.Xor, cStack, b.opConst(ir.ShrL, b.reg(ir.SpLim), 3))
}

// checkWitness lets the C stacks differ by a unit, since MachSp is not quite the same in all procedures.
func (b *builder) checkWitness() {
	difference := b.op(ir.Sub, b.load(ir.I64, b.witnessSlot()), b.witness())
	units := b.opConst(ir.RotR, b.offset(difference, 1<<witnessChunkBits), witnessChunkBits)
	b.rarely(b.opConst(ir.GtU, units, 2), func() { b.trap(ir.TrapLongjmp) })
}

// suspends reports whether a C call lets the runtime run other threads.
func suspends(p *ir.Proc, c *ir.Call) bool {
	return c.Safety != ir.Unsafe && p.Layout != nil && p.Layout.Suspend != ""
}

func (j *nonlocalJumps) findGuarded(m *ir.Module) {
	j.guarded = map[ir.SymbolID]bool{}
	for _, p := range m.Procs {
		if p.Style == ir.CEntry || !isScheduled(p) {
			continue
		}
		if setjmps := j.setjmpsOf(p); len(setjmps) > 0 && j.hasSafepoint(p, reachable(p, setjmps, nil)) {
			j.guarded[p.Symbol] = true
		}
	}
}

// setjmpsOf lists the statements of p that may return twice.
func (j *nonlocalJumps) setjmpsOf(p *ir.Proc) (found []int) {
	for i := range p.Stmts {
		if s := &p.Stmts[i]; s.Kind == ir.StmtCCall && j.returnsTwice(p, &p.Calls[s.Index]) {
			found = append(found, i)
		}
	}
	return found
}

// hasSafepoint reports whether a runtime may get control at one of the statements that are marked.
func (j *nonlocalJumps) hasSafepoint(p *ir.Proc, marked []bool) bool {
	polls := p.HasChecks() && p.Checks&ir.Preemption != 0
	placed := p.LabelPlaces()
	for i := range p.Stmts {
		if !marked[i] {
			continue
		}
		s, found := &p.Stmts[i], false
		switch s.Kind {
		case ir.StmtCall:
			found = true
		case ir.StmtPrim:
			found = p.Calls[s.Index].Prim.IsMacro()
		case ir.StmtCCall:
			found = suspends(p, &p.Calls[s.Index]) && !j.returnsTwice(p, &p.Calls[s.Index])
		default:
			p.EachTarget(s, func(label ir.LabelID) { found = found || polls && placed[label] < i })
		}
		if found {
			return true
		}
	}
	return false
}

// reachable marks the statements that can run after one of those given, if the locals in nonzero are not 0.
func reachable(p *ir.Proc, after []int, nonzero []ir.LocalID) []bool {
	placed, reached := p.LabelPlaces(), make([]bool, len(p.Stmts)+1)
	var pending []int
	for _, i := range after {
		pending = append(pending, i+1)
	}
	for len(pending) > 0 {
		i := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if i == len(p.Stmts) || reached[i] {
			continue
		}
		reached[i] = true
		s := &p.Stmts[i]
		untaken := targetForZero(p, s, nonzero)
		p.EachTarget(s, func(label ir.LabelID) {
			if label != untaken {
				pending = append(pending, placed[label])
			}
		})
		if p.Passes(s) {
			pending = append(pending, i+1)
		}
	}
	return reached
}

// targetForZero returns the label to which a branch goes only if one of those locals is 0, or NoLabel.
func targetForZero(p *ir.Proc, s *ir.Stmt, locals []ir.LocalID) ir.LabelID {
	isTested := func(id ir.ExprID) bool {
		for e := &p.Exprs[id]; e.Kind == ir.ExprOp && (e.Op == ir.Zx || e.Op == ir.Sx); e = &p.Exprs[id] {
			id = e.Args[0]
		}
		return p.Exprs[id].Kind == ir.ExprLocal && slices.Contains(locals, p.Exprs[id].Local())
	}
	isZero := func(id ir.ExprID) bool { return p.Exprs[id].Kind == ir.ExprConst && p.Exprs[id].Bits() == 0 }
	if s.Kind == ir.StmtSwitch && isTested(s.X) {
		for _, k := range p.Switches[s.Index].Cases {
			if k.Value == 0 {
				return k.Label
			}
		}
	}
	if s.Kind != ir.StmtIf {
		return ir.NoLabel
	}
	e := &p.Exprs[s.X]
	testsZero := e.Kind == ir.ExprOp && (e.Op == ir.Eq || e.Op == ir.Ne) &&
		(isTested(e.Args[0]) && isZero(e.Args[1]) || isZero(e.Args[0]) && isTested(e.Args[1]))
	switch {
	case testsZero && e.Op == ir.Eq:
		return s.Label()
	case testsZero || isTested(s.X):
		return s.Else
	}
	return ir.NoLabel
}

// checkLostLocals refuses a raw entry, or a procedure that assigns Sp, if it needs its locals when setjmp
// returns again after a Cmm call. It has no frame that lasts, and the callee may use its part of the C stack.
func (x *expander) checkLostLocals(p *ir.Proc) {
	if p.Style != ir.CEntry && !p.MovesSp() {
		return
	}
	for _, setjmp := range x.jumps.setjmpsOf(p) {
		callsCmm := false
		for i, reached := range reachable(p, []int{setjmp}, nil) {
			callsCmm = callsCmm || reached && p.Stmts[i].Kind == ir.StmtCall
		}
		if !callsCmm {
			continue
		}
		if read := firstOldLocal(p, setjmp); read != nil {
			culprit := "a raw entry, or a procedure that assigns Sp,"
			if p.LinksFrames {
				culprit = "a procedure with a reserve whose size is not constant"
			}
			x.errors.Errorf(read.Pos, "this local is lost if longjmp comes back after a Cmm call: %s has no frame that lasts; "+
				"keep the value in data, or move setjmp to an ordinary procedure", culprit)
			return
		}
	}
}

// firstOldLocal finds a read, after a second return of setjmp, of a local that no earlier statement has
// assigned since then.
func firstOldLocal(p *ir.Proc, setjmp int) *ir.Expr {
	results := p.Calls[p.Stmts[setjmp].Index].Results
	assigned := make([]bool, len(p.Locals))
	var findRead func(id ir.ExprID) *ir.Expr
	findRead = func(id ir.ExprID) *ir.Expr {
		e := &p.Exprs[id]
		if e.Kind == ir.ExprLocal && !assigned[e.Local()] && !slices.Contains(results, e.Local()) {
			return e
		}
		for _, operand := range e.Operands() {
			if read := findRead(operand); read != nil {
				return read
			}
		}
		return nil
	}
	for i, reached := range reachable(p, []int{setjmp}, results) {
		if !reached {
			continue
		}
		s := &p.Stmts[i]
		operands := []ir.ExprID{s.X, s.Y}
		var written []ir.LocalID
		if s.HasCall() {
			c := &p.Calls[s.Index]
			operands, written = slices.Concat([]ir.ExprID{c.Target}, c.Frame, c.Args), c.Results
		} else if s.Kind == ir.StmtAssign || s.Kind == ir.StmtReserve || s.Kind == ir.StmtTry {
			written = []ir.LocalID{s.Local()}
		}
		for _, id := range operands {
			if read := findRead(id); read != nil {
				return read
			}
		}
		for _, local := range written {
			assigned[local] = true
		}
	}
	return nil
}
