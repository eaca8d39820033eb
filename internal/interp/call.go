package interp

import (
	"fmt"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
)

// This file makes calls, jumps and returns, by [ir.CmmPlacement].

// slot is the address of a word counted from Sp.
func (m *machine) slot(word int) uint64 { return m.regs[ir.Sp] + uint64(word*ir.WordSize) }

func (m *machine) storeFrame(words []uint64, address uint64) {
	for i, word := range words {
		m.store(ir.I64, address+uint64(i*ir.WordSize), word)
	}
}

func (m *machine) call(c *ir.Call, s *site) {
	target, args := m.eval(c.Target), m.evalAll(c.Args, nil)
	frame := m.slot(s.returnSlot())
	m.store(ir.I64, frame, m.code+s.returnPoint)
	address := frame
	for _, id := range s.saved {
		address += ir.WordSize
		m.store(ir.I64, address, m.locals[id].bits)
	}
	for _, id := range s.doubtful {
		address += ir.WordSize
		*pointer[bool](address) = m.locals[id].unassigned
	}
	m.transfer(target, m.pass(c.Args, args, frame))
}

// resume takes over when control comes to a call's return point.
func (m *machine) resume(c *ir.Call, s *site) {
	m.receive(c.Results)
	address := m.regs[ir.Sp]
	m.regs[ir.Sp] = m.slot(-s.returnSlot())
	for _, id := range s.saved {
		address += ir.WordSize
		m.locals[id] = variable{bits: m.load(ir.I64, address)}
	}
	for _, id := range s.doubtful {
		address += ir.WordSize
		m.locals[id].unassigned = *pointer[bool](address)
	}
}

func (m *machine) jump(c *ir.Call, top int) {
	target, values := m.eval(c.Target), m.evalAll(c.Args, c.Frame)
	top -= len(c.Frame)
	m.storeFrame(values[len(c.Args):], m.slot(top))
	m.transfer(target, m.pass(c.Args, values, m.slot(top)))
}

// rawJump leaves Sp as it stands, except that within a push it points at the pushed frame.
func (m *machine) rawJump(c *ir.Call, top int) {
	if top == m.routine.incoming {
		top = 0
	}
	m.transfer(m.eval(c.Target), m.slot(top))
}

func (m *machine) leave(results []ir.ExprID, frame uint64) {
	target := m.load(ir.I64, frame)
	m.transfer(target, m.pass(results, m.evalAll(results, nil), frame))
}

// pass puts the values of args in registers and below the given frame, and returns the new Sp.
func (m *machine) pass(args []ir.ExprID, values []uint64, frame uint64) (sp uint64) {
	return m.passAs(len(args), func(i int) ir.Type { return m.routine.Exprs[args[i]].Type }, values, frame)
}

func (m *machine) passAs(count int, typeOf func(int) ir.Type, values []uint64, frame uint64) (sp uint64) {
	list := ir.CmmPlacement.Assign()
	stacked := values[:0]
	for i := range count {
		if at := list.Next(typeOf(i)); !at.OnStack {
			m.regs[at.Reg()] = values[i]
		} else {
			stacked = append(stacked, values[i])
		}
	}
	sp = frame - uint64(len(stacked)*ir.WordSize)
	m.storeFrame(stacked, sp)
	return sp
}

// receive is the reverse of pass, and leaves Sp at the frame.
func (m *machine) receive(locals []ir.LocalID) {
	list := ir.CmmPlacement.Assign()
	for _, id := range locals {
		m.assign(id, m.receiveNext(&list, m.routine.Locals[id].Type))
	}
}

func (m *machine) receiveNext(list *ir.Assigner, t ir.Type) uint64 {
	if at := list.Next(t); !at.OnStack {
		return m.regs[at.Reg()]
	}
	m.regs[ir.Sp] += ir.WordSize
	return m.load(ir.I64, m.slot(-1))
}

// transfer goes to a code address: the entry of a procedure, or a return point.
func (m *machine) transfer(address, sp uint64) {
	m.poll()
	to := m.placeAt(address)
	m.regs[ir.Sp] = sp
	if to.goFunction != nil {
		m.callGo(to.goFunction)
		return
	}
	if to.routine == nil || to.call == entryPoint && to.routine.Style == ir.CEntry {
		panic(badJump(address))
	}
	if to.call == entryPoint {
		m.enter(to.routine)
		if m.stack.overflowsAt(sp, m.slot(to.routine.lowest)) {
			panic(stackOverflow)
		}
		if to.routine.checkHandler != 0 && m.failsCheck(address) {
			m.transfer(m.address(to.routine.checkHandler), sp)
			return
		}
		for _, root := range to.routine.jumpRoots {
			m.store(ir.I64, m.slot(root.word), 0)
		}
		m.receive(to.routine.Params)
		for i, id := range to.routine.Fields {
			m.assign(id, m.load(ir.I64, m.slot(i)))
		}
		m.regs[ir.Sp] = sp
	} else {
		r := to.routine
		m.goTo(r, to.call)
		m.resume(&r.Calls[r.Stmts[to.call].Index], &r.sites[to.call])
		m.at++
	}
}

// failsCheck makes the check with which a procedure starts, as ir.Layout describes it.
func (m *machine) failsCheck(entry uint64) bool {
	r, table := m.routine, m.regs[ir.BaseReg]
	lowest := m.slot(r.lowest)
	if r.FixedFrame {
		lowest -= ir.FixedFrameRoom
	}
	if r.lowest == 0 && !r.FixedFrame && r.Checks&ir.Preemption == 0 || lowest >= m.load(ir.I64, table+uint64(r.Layout.CheckLimit)) {
		return false
	}
	request := table + uint64(r.Layout.CheckRequest)
	m.store(ir.I64, request+frame.RequestLowestAt, lowest)
	m.store(ir.I64, request+frame.RequestProcedureAt, entry)
	m.store(ir.I64, request+frame.RequestArgumentsAt, frame.DescribeArguments(r.Proc))
	return true
}

func badJump(address uint64) fault {
	return fault{loader.BadAddress, fmt.Sprintf("jump to bad address %#x", address)}
}

// goTo moves to a statement, which may be in another loaded module.
func (m *machine) goTo(r *routine, at int) {
	m.routine, m.at = r, at
	if r.owner != m.program {
		m.program, m.locals = r.owner, grow.Padded(m.locals, r.owner.maxLocals)
	}
}

func (m *machine) enter(r *routine) {
	m.goTo(r, 0)
	for _, id := range r.doubtful {
		m.locals[id] = variable{unassigned: true}
	}
}
