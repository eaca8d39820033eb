package arm64

import (
	"fmt"

	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

// Go keeps these for itself, besides the platform's, the frame pointer and the link register.
const (
	goAssemblerTemp abi.Reg = 27
	goroutine       abi.Reg = 28
)

// TargetInGo is Target for functions of Go assembly.
func TargetInGo(allowed isa.Features) *mach.Target {
	t := describe(allowed)
	r := &t.Registers
	r.Allocatable = r.Allocatable&^abi.SetOf(goAssemblerTemp, goroutine, link) | r.Sp.Set()
	r.Sp, r.Passed = sp, 0
	r.Cmm = abi.InRegisters(abi.Span(x0, x8).List(), abi.Span(v0, v0+7).List())
	t.Go = &mach.GoSyntax{AppendItem: appendGoItem, StackPointer: "RSP"}
	return t
}

func (b *backend) LoadField(dst abi.Reg, from mach.GoField) {
	load := inst{op: loadOf[classOf(dst)], size: mach.Size(from.Type)}
	b.buf.AddText(fmt.Sprintf("%s %s+%d(FP), %s", load.goName(), from.Name, from.Offset, goRegister(dst)))
}

func (b *backend) StoreField(to mach.GoField, src abi.Reg) {
	store := inst{op: storeOf[classOf(src)], size: mach.Size(to.Type)}
	b.buf.AddText(fmt.Sprintf("%s %s, %s+%d(FP)", store.goName(), goRegister(src), to.Name, to.Offset))
}

func (b *backend) LoadGoroutine() { b.Move(registers.BaseReg, goroutine) }

func (b *backend) BranchOnSign(word mach.Address, when bool, to code.Label) {
	const signBit = 1<<31 | 31<<19
	test := ifBitOpcode | signBit | uint32(valueTemp)
	if when {
		test |= unlessZero
	}
	b.Load(valueTemp, word)
	b.buf.Ref(code.Ref{Kind: refIfBit, Label: to, Arg: test})
}

func (b *backend) BranchIfOdd(r abi.Reg, to code.Label) {
	b.buf.Ref(code.Ref{Kind: refIfBit, Label: to, Arg: ifBitOpcode | unlessZero | uint32(r)})
}

func (b *backend) LoadSaveArea() { b.loadSaveArea(registers.BaseReg) }

func (b *backend) loadSaveArea(dst abi.Reg) {
	b.buf.AddText("MOVD $" + mach.GoSaveArea + ", " + goRegister(dst))
}

func (b *backend) LockSaveArea(busy code.Label) {
	b.loadSaveArea(addressTemp)
	b.put(inst{op: ldaxr, size: 8, d: valueTemp, n: addressTemp})
	b.branchIfZero(notEqual, 8, valueTemp, busy)
	b.put(inst{op: stxr, size: 8, d: goroutine, n: addressTemp, m: valueTemp})
	b.branchIfZero(notEqual, 4, valueTemp, busy)
}

func (b *backend) UnlockSaveArea() { b.put(inst{op: stlr, size: 8, d: zr, n: registers.BaseReg}) }
