package interp

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
)

// C's setjmp would record the interpreter's registers and not the program's, so the interpreter does
// its work, and that of longjmp. The program's buffer holds only the key of a jumpPoint.

// jumpPoint is the state of a procedure at its latest setjmp with one statement and one frame.
type jumpPoint struct {
	jumpKey
	baseReg, spLim uint64
	locals         []variable
}

type jumpKey struct {
	place
	sp uint64
}

// findJumpFunctions notes the addresses of the C functions that a module sets and jumps with.
func (p *program) findJumpFunctions(m *module) {
	for id, s := range m.Symbols {
		switch function := libc.Lookup(s.Name); {
		case s.Kind != ir.External || !m.used[id]:
		case function.Is(libc.CopiesProcess):
			p.contextSwitches = append(p.contextSwitches, m.addresses[id])
		case !function.Is(libc.ReturnsTwice | libc.JumpsBack):
		case !function.Is(libc.UsesJumpBuffer):
			p.contextSwitches = append(p.contextSwitches, m.addresses[id])
		case function.Is(libc.ReturnsTwice):
			p.setjmps = append(p.setjmps, m.addresses[id])
		case function.Is(libc.JumpsBack):
			p.longjmps = append(p.longjmps, m.addresses[id])
		}
	}
}

// placeJumpRoots gives each setjmp words of the frame for its gcptrs, where a collector updates them.
// They lie below all the scopes, and every call's frame takes them in.
func (r *routine) placeJumpRoots() {
	isSetjmp := func(s ir.Stmt) bool { return s.Kind == ir.StmtCCall && r.Calls[s.Index].ReturnsTwice }
	if !slices.ContainsFunc(r.Stmts, isSetjmp) || r.Style == ir.CEntry || r.MovesSp() {
		return
	}
	floor := 0
	for i := range r.sites {
		floor = min(floor, r.sites[i].floor)
	}
	for i, s := range r.Stmts {
		for _, id := range r.sites[i].saved {
			if isSetjmp(s) && r.Locals[id].Type == ir.GCPtr {
				floor--
				r.jumpRoots = append(r.jumpRoots, jumpRoot{i, id, floor})
			}
		}
	}
	r.lowest = floor
	for i, s := range r.Stmts {
		if s.Kind == ir.StmtCall {
			r.sites[i].floor = floor
		}
	}
}

// jumpRoot is the word that keeps a gcptr local for the setjmp at a statement.
type jumpRoot struct {
	stmt  int
	local ir.LocalID
	word  int
}

func (m *machine) setjmp(c *ir.Call, buffer uint64) {
	key := jumpKey{place{routine: m.routine, call: m.at}, m.regs[ir.Sp]}
	point := m.jumpPoints[key]
	if m.jumpPoints == nil {
		m.jumpPoints, m.jumpBuffers = map[jumpKey]*jumpPoint{}, map[uint64]*jumpPoint{}
	}
	if point == nil {
		point = &jumpPoint{jumpKey: key}
		m.jumpPoints[key], m.jumpBuffers[addressOf(point)] = point, point
	}
	point.baseReg, point.spLim = m.regs[ir.BaseReg], m.regs[ir.SpLim]
	point.locals = append(point.locals[:0], m.locals[:len(m.routine.Locals)]...)
	for _, root := range m.routine.jumpRoots {
		if v := m.locals[root.local]; root.stmt == m.at && !v.unassigned {
			m.store(ir.I64, m.slot(root.word), v.bits)
		}
	}
	m.store(ir.I64, buffer, addressOf(point))
	m.assignAll(c.Results, 0)
}

func (m *machine) longjmp(buffer uint64, value uint32) {
	point := m.jumpBuffers[m.load(ir.I64, buffer)]
	if point == nil {
		panic(otherFault("the interpreter can longjmp only to a setjmp of Cmm code, with no C function in between"))
	}
	r := point.routine
	m.goTo(r, point.call)
	m.regs[ir.Sp], m.regs[ir.BaseReg], m.regs[ir.SpLim] = point.sp, point.baseReg, point.spLim
	copy(m.locals, point.locals)
	for _, root := range r.jumpRoots {
		if root.stmt == m.at {
			m.locals[root.local].bits = m.load(ir.I64, m.slot(root.word))
		}
	}
	m.assignAll(r.Calls[r.Stmts[m.at].Index].Results, uint64(max(value, 1)))
}

func (m *machine) assignAll(locals []ir.LocalID, bits uint64) {
	for _, id := range locals {
		m.assign(id, bits)
	}
}
