package amd64

import (
	"fmt"

	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

// TargetInGo is Target for functions of Go assembly. Those may change every register but the frame pointer.
func TargetInGo(allowed isa.Features) *mach.Target {
	t := describe(allowed)
	r := &t.Registers
	r.Sp, r.BaseReg, r.Passed = rsp, r14, 0
	r.Allocatable = r.Allocatable&^r14.Set() | r13.Set()
	r.Cmm = abi.InRegisters([]abi.Reg{rsi, rdi, r8, r9, rbx, r10, r12, r13}, abi.Span(xmm0, xmm0+7).List())
	t.Go = &mach.GoSyntax{AppendItem: appendGoItem, StackPointer: "SP", CallsWithoutFrame: true}
	return t
}

func (b *backend) LoadField(dst abi.Reg, from mach.GoField) {
	m, size := zeroExtension(mach.Size(from.Type))
	if classOf(dst) == abi.Float {
		m = fmov
	}
	b.buf.AddText(fmt.Sprintf("%v %s+%d(FP), %s", instructions[m].as.at(size), from.Name, from.Offset, goRegister(dst, size)))
}

func (b *backend) StoreField(to mach.GoField, src abi.Reg) {
	size := mach.Size(to.Type)
	b.buf.AddText(fmt.Sprintf("%v %s, %s+%d(FP)", instructions[transport[classOf(src)]].as.at(size), goRegister(src, size), to.Name, to.Offset))
}

// LoadGoroutine leaves it to Go's assembler to find the thread's storage on each system.
func (b *backend) LoadGoroutine() { b.buf.AddText("MOVQ (TLS), R14") }

func (b *backend) BranchOnSign(word mach.Address, when bool, to code.Label) {
	b.op2(cmp, 8, b.at(word), b.imm(0))
	c := less
	if !when {
		c = c.negated()
	}
	b.branchIf(c, to)
}

func (b *backend) BranchIfOdd(r abi.Reg, to code.Label) {
	b.op2(test, 1, r, b.imm(1))
	b.branchIf(notEqual, to)
}

func (b *backend) LoadSaveArea() { b.buf.AddText("LEAQ " + mach.GoSaveArea + ", R14") }

func (b *backend) LockSaveArea(busy code.Label) {
	b.op0(lock)
	b.buf.AddText("BTSL $0, " + mach.GoSaveArea)
	b.branchIf(below, busy)
}

func (b *backend) UnlockSaveArea() { b.op2(mov, 4, b.at(mach.At(r14, 0)), b.imm(0)) }
