package interp

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/cmm"
)

// machine is one call from C into the program. All that outlives a Cmm call is on the Sp stack, so
// one array of locals serves every procedure in turn.
type machine struct {
	c cFrame // the C call in progress; first, so that its address is the machine's
	*program
	regs   [cmm.NumRegs]uint64 // Fn is kept in Dn
	locals []variable

	routine *routine
	at      int // the statement that is running

	touched uint64   // the last address
	values  []uint64 // operands that have been evaluated and not yet put in place
	scratch []byte   // stands for the C stack
	caller  *cFrame  // the call that made this machine, and takes its results

	jumpPoints  map[jumpKey]*jumpPoint
	jumpBuffers map[uint64]*jumpPoint // by the word that setjmp leaves in a buffer
}

type variable struct {
	bits       uint64
	unassigned bool
}

// run executes statements until one returns to C.
func (m *machine) run() {
	for {
		r := m.routine
		s := &r.Stmts[m.at]
		switch s.Kind {
		case cmm.StmtAssign:
			m.locals[s.Local()] = variable{bits: m.eval(s.X)}
		case cmm.StmtSetReg:
			m.regs[machineRegister(s.Reg())] = m.eval(s.X)
		case cmm.StmtStore:
			m.store(s.Type, m.accessed(s.X, s.Type), m.eval(s.Y))
		case cmm.StmtGoto:
			m.branch(s.Label())
		case cmm.StmtIf:
			if m.eval(s.X) != 0 {
				m.branch(s.Label())
			} else {
				m.branch(s.Else)
			}
		case cmm.StmtSwitch:
			m.branch(m.selectCase(s))
		case cmm.StmtCall:
			m.call(&r.Calls[s.Index], &r.sites[m.at])
			continue
		case cmm.StmtJump:
			m.jump(&r.Calls[s.Index], r.sites[m.at].top)
			continue
		case cmm.StmtRawJump:
			m.rawJump(&r.Calls[s.Index], r.sites[m.at].top)
			continue
		case cmm.StmtReturn:
			if r.Style == cmm.CEntry {
				m.returnToC(r.Calls[s.Index].Args)
				return
			}
			m.leave(r.Calls[s.Index].Args, m.slot(r.sites[m.at].top))
			continue
		case cmm.StmtCCall:
			m.callC(&r.Calls[s.Index])
		case cmm.StmtPrim:
			call := &r.Calls[s.Index]
			if call.Prim == cmm.PrimReturnToC {
				m.returnToC(call.Args)
				return
			}
			m.primitive(call, s.Type)
		case cmm.StmtPush:
			m.storeFrame(m.evalAll(r.Calls[s.Index].Frame, nil), m.slot(r.sites[m.at].top))
		case cmm.StmtReserve:
			m.locals[s.Local()] = variable{bits: m.slot(r.sites[m.at].floor)}
		}
		m.at++
	}
}

func machineRegister(r cmm.Reg) cmm.Reg {
	if cmm.F1 <= r && r < cmm.D1 {
		return r - cmm.F1 + cmm.D1
	}
	return r
}

func (m *machine) eval(id cmm.ExprID) uint64 {
	e := &m.routine.Exprs[id]
	switch e.Kind {
	case cmm.ExprConst:
		return e.Bits()
	case cmm.ExprLocal:
		v := m.locals[e.Local()]
		if v.unassigned {
			panic(fault("read of the unassigned local '" + m.routine.Locals[e.Local()].Name + "'"))
		}
		return v.bits
	case cmm.ExprOp:
		return m.apply(e)
	case cmm.ExprLoad:
		return m.load(e.Type, m.accessed(e.Args[0], e.Type))
	case cmm.ExprSymbol:
		return m.routine.addresses[e.Symbol()]
	case cmm.ExprReg:
		if e.Reg() != cmm.MachSp {
			return m.regs[machineRegister(e.Reg())] & e.Type.Mask()
		}
	case cmm.ExprFrameLow:
		return m.slot(m.routine.lowest)
	}
	return m.cStack()
}

func (m *machine) apply(e *cmm.Expr) uint64 {
	a, b, c := m.eval(e.Args[0]), uint64(0), uint64(0)
	if e.Args[1] != 0 {
		b = m.eval(e.Args[1])
		if e.Args[2] != 0 {
			c = m.eval(e.Args[2])
		}
	}
	operand := m.routine.Exprs[e.Args[0]].Type
	if e.Op == cmm.Select {
		operand = e.Type
	}
	value, ok := e.Op.Eval(e.Type, operand, a, b, c)
	if !ok {
		panic(fault(cmm.TrapDivideByZero.String()))
	}
	return value
}

// evalAll evaluates two lists, and its result lasts until it is next called.
func (m *machine) evalAll(first, second []cmm.ExprID) []uint64 {
	values := m.values[:0]
	for _, id := range first {
		values = append(values, m.eval(id))
	}
	for _, id := range second {
		values = append(values, m.eval(id))
	}
	if cap(values) > cap(m.values) {
		m.values = values
	}
	return values
}

// assign cuts bits to the width of the local.
func (m *machine) assign(id cmm.LocalID, bits uint64) {
	m.locals[id] = variable{bits: bits & m.routine.Locals[id].Type.Mask()}
}

func (m *machine) branch(label cmm.LabelID) {
	m.poll()
	m.at = m.routine.labels[label]
}

func (m *machine) selectCase(s *cmm.Stmt) cmm.LabelID {
	cases, table, value := m.routine.switches[s.Index], &m.routine.Switches[s.Index], m.eval(s.X)
	if table.HasRange && (value < table.Low || value > table.High) {
		panic(fault("the value of the switch is outside its range"))
	}
	i, found := slices.BinarySearchFunc(cases, value, func(c cmm.Case, value uint64) int {
		return cmp.Compare(c.Value, value)
	})
	if found {
		return cases[i].Label
	}
	label := table.Default
	if label == cmm.NoLabel {
		panic(fault(cmm.TrapNoCase.String()))
	}
	return label
}
