package interp

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/cmmc/cmmc/internal/ir"
)

// machine is one call from C into the program. All that outlives a Cmm call is on the Sp stack, so
// one array of locals serves every procedure in turn.
type machine struct {
	c cFrame // the C call in progress; first, so that its address is the machine's
	*program
	regs   [ir.NumRegs]uint64 // Fn is kept in Dn
	locals []variable

	stop *atomic.Bool
	// These are for a standalone program.
	goCall *goCall // the call from Go that it is part of, or nil
	stack  stack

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
		case ir.StmtAssign:
			m.locals[s.Local()] = variable{bits: m.eval(s.X)}
		case ir.StmtSetReg:
			m.regs[machineRegister(s.Reg())] = m.eval(s.X)
			if s.Reg() == ir.Sp && m.alone != nil && r.Style == ir.CEntry {
				m.stack = m.alone.stackAt(m.regs[ir.Sp])
			}
		case ir.StmtStore:
			m.store(s.Type, m.accessed(s.X, s.Type), m.eval(s.Y))
		case ir.StmtGoto:
			m.branch(s.Label())
		case ir.StmtIf:
			if m.eval(s.X) != 0 {
				m.branch(s.Label())
			} else {
				m.branch(s.Else)
			}
		case ir.StmtSwitch:
			m.branch(m.selectCase(s))
		case ir.StmtCall:
			m.call(&r.Calls[s.Index], &r.sites[m.at])
			continue
		case ir.StmtJump:
			m.jump(&r.Calls[s.Index], r.sites[m.at].top)
			continue
		case ir.StmtRawJump:
			m.rawJump(&r.Calls[s.Index], r.sites[m.at].top)
			continue
		case ir.StmtReturn:
			if r.Style == ir.CEntry {
				m.returnToC(&r.Calls[s.Index])
				return
			}
			m.leave(r.Calls[s.Index].Args, m.slot(r.sites[m.at].top))
			continue
		case ir.StmtCCall:
			m.callC(&r.Calls[s.Index])
		case ir.StmtPrim:
			call := &r.Calls[s.Index]
			if call.Prim == ir.PrimReturnToC {
				m.returnToC(call)
				return
			}
			m.primitive(call, s.Type)
		case ir.StmtPush:
			m.storeFrame(m.evalAll(r.Calls[s.Index].Frame, nil), m.slot(r.sites[m.at].top))
		case ir.StmtReserve:
			m.locals[s.Local()] = variable{bits: m.slot(r.sites[m.at].floor)}
		}
		m.at++
	}
}

func machineRegister(r ir.Reg) ir.Reg {
	if r.Type() == ir.F32 {
		return ir.ArgReg(ir.FloatClass, r.ArgIndex())
	}
	return r
}

func (m *machine) eval(id ir.ExprID) uint64 {
	e := &m.routine.Exprs[id]
	switch e.Kind {
	case ir.ExprConst:
		return e.Bits()
	case ir.ExprLocal:
		v := m.locals[e.Local()]
		if v.unassigned {
			panic(otherFault("read of the unassigned local '" + m.routine.Locals[e.Local()].Name + "'"))
		}
		return v.bits
	case ir.ExprOp:
		return m.apply(e)
	case ir.ExprLoad:
		return m.load(e.Type, m.accessed(e.Args[0], e.Type))
	case ir.ExprSymbol:
		return m.routine.addresses[e.Symbol()]
	case ir.ExprReg:
		if e.Reg() != ir.MachSp {
			return m.regs[machineRegister(e.Reg())] & e.Type.Mask()
		}
	case ir.ExprFrameLow:
		return m.slot(m.routine.lowest)
	}
	return m.cStack()
}

func (m *machine) apply(e *ir.Expr) uint64 {
	a, b, c := m.eval(e.Args[0]), uint64(0), uint64(0)
	if e.Args[1] != 0 {
		b = m.eval(e.Args[1])
		if e.Args[2] != 0 {
			c = m.eval(e.Args[2])
		}
	}
	operand := m.routine.Exprs[e.Args[0]].Type
	if e.Op == ir.Select {
		operand = e.Type
	}
	value, ok := e.Op.Eval(e.Type, operand, a, b, c)
	if !ok {
		panic(trapped(ir.TrapDivideByZero))
	}
	return value
}

// evalAll evaluates two lists, and its result lasts until it is next called.
func (m *machine) evalAll(first, second []ir.ExprID) []uint64 {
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
func (m *machine) assign(id ir.LocalID, bits uint64) {
	m.locals[id] = variable{bits: bits & m.routine.Locals[id].Type.Mask()}
}

func (m *machine) branch(label ir.LabelID) {
	m.poll()
	m.at = m.routine.labels[label]
}

func (m *machine) selectCase(s *ir.Stmt) ir.LabelID {
	cases, table, value := m.routine.switches[s.Index], &m.routine.Switches[s.Index], m.eval(s.X)
	if table.OnAddress {
		return m.routine.labelAt(value)
	}
	if table.HasRange && (value < table.Low || value > table.High) {
		panic(otherFault("the value of the switch is outside its range"))
	}
	i, found := slices.BinarySearchFunc(cases, value, func(c ir.Case, value uint64) int {
		return cmp.Compare(c.Value, value)
	})
	if found {
		return cases[i].Label
	}
	label := table.Default
	if label == ir.NoLabel {
		panic(trapped(ir.TrapNoCase))
	}
	return label
}
