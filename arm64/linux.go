package arm64

import (
	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

var linux = object.OS{
	Macros: []string{"__linux__", "linux_HOST_OS"},
	Triple: "aarch64-linux-gnu", Interpreter: "/lib/ld-linux-aarch64.so.1", PageSize: 64 << 10,
	DynamicStart: snippet((*backend).dynamicStart),
	StaticStart:  snippet((*backend).staticStart),
	CPUCheck: object.CPUCheck{
		Bits:     map[isa.Features]int{isa.AES: 3, isa.CLMUL: 4, isa.CRC32: 7, isa.LSE: 8}, // of AT_HWCAP
		Check:    snippet((*backend).checkCPU),
		Prologue: snippet((*backend).askForFeatures),
		Start:    snippet((*backend).checkedStart),
	},
}

// The system calls that start-up code makes.
const (
	sysWrite     = 64
	sysExitGroup = 94
	sysMprotect  = 226
)

const atHWCAP = 16 // the tag of the processor's features in the auxiliary vector

func (b *backend) setSmall(dst abi.Reg, k int64) { b.put(inst{op: movz, size: 8, d: dst, imm: k}) }

func (b *backend) systemCall(number int64) {
	b.setSmall(x8, number)
	b.Syscall()
}

func (b *backend) dynamicStart() {
	const entry, libcStartMain = 1, 2
	b.setSmall(frame, 0)
	b.setSmall(link, 0)
	b.Move(x5, x0)             // the dynamic linker's finaliser
	b.Load(x1, mach.At(sp, 0)) // argc
	b.addConstant(x2, sp, 8)   // argv
	b.Move(x6, sp)             // the end of the stack
	b.symbolAddress(x0, entry, 0)
	b.setSmall(x3, 0)
	b.setSmall(x4, 0)
	b.Call(toSymbol(libcStartMain))
	b.Trap()
}

func (b *backend) staticStart() {
	const entry, planSymbol = 1, 2
	const plan, base, offset, end, rela, place, address abi.Reg = 9, 10, 11, 12, 13, 14, 15
	const relaAddend, relaSize = 16, 24 // of Elf64_Rela
	b.symbolAddress(plan, planSymbol, 0)
	b.Load(base, mach.At(plan, object.PlanSelf))
	b.Load(offset, mach.At(plan, object.PlanRelocations))
	b.put(inst{op: sub, size: 8, d: base, n: plan, m: base})
	b.Load(end, mach.At(plan, object.PlanRelocationsEnd))

	next, relocated := b.buf.NewLabel(), b.buf.NewLabel()
	b.buf.Bind(next)
	b.put(inst{op: cmp, size: 8, n: offset, m: end})
	b.branchIf(equal, relocated)
	b.put(inst{op: add, size: 8, d: rela, n: base, m: offset})
	b.Load(place, mach.At(rela, 0))
	b.Load(address, mach.At(rela, relaAddend))
	b.put(inst{op: add, size: 8, d: address, n: address, m: base})
	b.Store(mach.Address{Base: base, Index: place, Scale: 1}, address)
	b.addConstant(offset, offset, relaSize)
	b.Goto(next)

	const readOnly = 1
	b.buf.Bind(relocated)
	b.Load(x0, mach.At(plan, object.PlanProtected))
	b.Load(x1, mach.At(plan, object.PlanProtectedSize))
	b.put(inst{op: add, size: 8, d: x0, n: x0, m: base})
	b.setSmall(x2, readOnly)
	b.systemCall(sysMprotect)

	b.Load(x0, mach.At(sp, 0)) // argc
	b.addConstant(x1, sp, 8)   // argv
	b.Call(toSymbol(entry))
	b.systemCall(sysExitGroup)
}

// checkedStart finds AT_HWCAP in the auxiliary vector, which follows the arguments and the environment.
func (b *backend) checkedStart() {
	const check, start = 1, 2
	const finaliser, at, word abi.Reg = 19, x1, x2
	b.Move(finaliser, x0)
	b.Load(at, mach.At(sp, 0))
	b.put(inst{op: addExt, size: 8, d: at, n: sp, m: at, mod: unsignedExtension + 3, imm: 3})
	b.addConstant(at, at, 16) // argc, and the end of argv

	variable, tag := b.buf.NewLabel(), b.buf.NewLabel()
	b.buf.Bind(variable)
	b.put(inst{op: ldr.in(postIndexMode), size: 8, d: word, n: at, imm: 8})
	b.branchIfZero(notEqual, 8, word, variable)
	b.buf.Bind(tag)
	b.put(inst{op: ldpAfter, size: 8, d: word, a: x0, n: at, imm: 16})
	b.put(inst{op: cmpImm, size: 8, n: word, imm: atHWCAP})
	b.branchIf(notEqual, tag)

	b.Call(toSymbol(check))
	b.Move(x0, finaliser)
	b.Jump(toSymbol(start))
}

func (b *backend) askForFeatures() {
	const getauxval = 1
	b.pushFrameRecord()
	b.setSmall(x0, atHWCAP)
	b.Call(toSymbol(getauxval))
	b.popFrameRecord()
}

// checkCPU takes the features in x0.
func (b *backend) checkCPU() {
	const missing, mask, entry, length abi.Reg = 9, 10, x1, x2
	table, report, written := b.buf.NewLabel(), b.buf.NewLabel(), b.buf.NewLabel()
	b.put(inst{op: mvn, size: 8, d: missing, m: x0})
	b.LabelAddress(entry, table)
	b.Load(mask, mach.At(entry, 0))
	b.put(inst{op: tst, size: 8, n: missing, m: mask})
	b.branchIf(notEqual, report)
	b.Return()

	const standardError = 2
	b.buf.Bind(report)
	b.put(inst{op: ldpAfter, size: 8, d: mask, a: length, n: entry, imm: 16})
	b.put(inst{op: tst, size: 8, n: missing, m: mask})
	b.branchIf(equal, written)
	b.setSmall(x0, standardError)
	b.systemCall(sysWrite)
	b.buf.Bind(written)
	b.put(inst{op: add, size: 8, d: entry, n: entry, m: length})
	b.Load(mask, mach.At(entry, 0))
	b.branchIfZero(notEqual, 8, mask, report)
	b.setSmall(x0, 1)
	b.systemCall(sysExitGroup)
	b.buf.Bind(table)
}
