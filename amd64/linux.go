package amd64

import (
	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

var linux = object.OS{
	Macros: []string{"__linux__", "linux_HOST_OS"},
	Triple: "x86_64-linux-gnu", Interpreter: "/lib64/ld-linux-x86-64.so.2", PageSize: 4 << 10,
	Revised:      revised,
	DynamicStart: snippet((*backend).dynamicStart),
	StaticStart:  snippet((*backend).staticStart),
	CPUCheck: object.CPUCheck{
		Bits:     featureBits,
		Check:    snippet((*backend).checkCPU),
		Prologue: snippet(func(*backend) {}), // the check is a C function as it is
		Start:    snippet((*backend).checkedStart),
	},
}

var revised = []object.Revision{
	{Version: "GLIBC_2.3", Names: "realpath"},
	{Version: "GLIBC_2.3.2", Names: `pthread_cond_init pthread_cond_destroy pthread_cond_signal pthread_cond_broadcast
		pthread_cond_wait pthread_cond_timedwait`},
	{Version: "GLIBC_2.3.3", Names: "nftw nftw64 timer_create timer_delete timer_gettime timer_settime timer_getoverrun"},
	{Version: "GLIBC_2.3.4", Names: `regexec sched_getaffinity sched_setaffinity pthread_getaffinity_np pthread_setaffinity_np
		pthread_attr_getaffinity_np pthread_attr_setaffinity_np`},
	{Version: "GLIBC_2.14", Names: "memcpy"},
	{Version: "GLIBC_2.15", Names: "posix_spawn posix_spawnp"},
}

// The system calls that start-up code makes.
const (
	sysWrite     = 1
	sysMprotect  = 10
	sysExitGroup = 231
)

func (b *backend) systemCall(number int64) {
	b.op2(mov, 4, rax, b.imm(number))
	b.Syscall()
}

func (b *backend) dynamicStart() {
	const entry, libcStartMain = 1, 2
	b.op2(xor, 4, rbp, rbp)
	b.Move(r9, rdx)    // the dynamic linker's finaliser
	b.op1(pop, 8, rsi) // argc
	b.Move(rdx, rsp)   // argv
	b.op2(and, 8, rsp, b.imm(-16))
	b.op1(push, 8, rax)
	b.op1(push, 8, rsp) // the end of the stack
	b.op2(xor, 4, r8, r8)
	b.op2(xor, 4, rcx, rcx)
	b.op2(lea, 8, rdi, b.at(atSymbol(entry)))
	b.Call(toSymbol(libcStartMain))
	b.op0(hlt)
}

func (b *backend) staticStart() {
	const entry, planSymbol = 1, 2
	const plan, base, rela = rbx, rax, rsi
	const relaAddend, relaSize = 16, 24 // of Elf64_Rela
	b.op2(lea, 8, plan, b.at(atSymbol(planSymbol)))
	b.Move(base, plan)
	b.op2(sub, 8, base, b.at(mach.At(plan, object.PlanSelf)))
	b.Load(rela, mach.At(plan, object.PlanRelocations))

	next, relocated := b.buf.NewLabel(), b.buf.NewLabel()
	b.buf.Bind(next)
	b.op2(cmp, 8, rela, b.at(mach.At(plan, object.PlanRelocationsEnd)))
	b.branchIf(equal, relocated)
	b.Load(rdx, mach.Address{Base: base, Index: rela, Scale: 1, Disp: relaAddend})
	b.op2(add, 8, rdx, base)
	b.Load(rdi, mach.Address{Base: base, Index: rela, Scale: 1})
	b.Store(mach.Address{Base: base, Index: rdi, Scale: 1}, rdx)
	b.op2(add, 8, rela, b.imm(relaSize))
	b.Goto(next)

	const readOnly = 1
	b.buf.Bind(relocated)
	b.Load(rdi, mach.At(plan, object.PlanProtected))
	b.op2(add, 8, rdi, base)
	b.Load(rsi, mach.At(plan, object.PlanProtectedSize))
	b.op2(mov, 4, rdx, b.imm(readOnly))
	b.systemCall(sysMprotect)

	b.op2(mov, 4, rdi, b.at(mach.At(rsp, 0))) // argc
	b.op2(lea, 8, rsi, b.at(mach.At(rsp, 8))) // argv
	b.Call(toSymbol(entry))
	b.op2(mov, 4, rdi, rax)
	b.systemCall(sysExitGroup)
}

func (b *backend) checkedStart() {
	const check, start = 1, 2
	b.Call(toSymbol(check))
	b.Jump(toSymbol(start))
}

// featureBits describes ECX of CPUID's leaf 1, with LZCNT in its top bit, below EBX of leaf 7.
var featureBits = map[isa.Features]int{
	isa.FMA: 12, isa.SSE41: 19, isa.POPCNT: 23, isa.AVX: 28, isa.LZCNT: 31, isa.BMI1: 32 + 3, isa.BMI2: 32 + 8,
	isa.CLMUL: 1, isa.SSE42: 20, isa.AES: 25, isa.AVX2: 32 + 5,
}

func (b *backend) checkCPU() {
	const missing, entry, length = r8, rsi, rdx
	table, report, written := b.buf.NewLabel(), b.buf.NewLabel(), b.buf.NewLabel()
	b.op1(push, 8, rbx)
	b.op1(push, 8, rdx)
	b.gatherFeatures(missing)
	b.op1(not, 8, missing)
	b.LabelAddress(entry, table)
	b.op2(test, 8, b.at(mach.At(entry, 0)), missing)
	b.branchIf(notEqual, report)
	b.op1(pop, 8, rdx)
	b.op1(pop, 8, rbx)
	b.Return()

	const standardError = 2
	b.buf.Bind(report)
	b.Load(rax, mach.At(entry, 0))
	b.Load(length, mach.At(entry, 8))
	b.op2(add, 8, entry, b.imm(16))
	b.op2(test, 8, missing, rax)
	b.branchIf(equal, written)
	b.op2(mov, 4, rdi, b.imm(standardError))
	b.systemCall(sysWrite)
	b.buf.Bind(written)
	b.op2(add, 8, entry, length)
	b.op2(cmp, 8, b.at(mach.At(entry, 0)), b.imm(0))
	b.branchIf(notEqual, report)
	b.op2(mov, 4, rdi, b.imm(1))
	b.systemCall(sysExitGroup)
	b.buf.Bind(table)
}

// gatherFeatures sets dst as featureBits says. It changes rax, rbx, rcx, rdx, rsi and rdi.
func (b *backend) gatherFeatures(dst abi.Reg) {
	const lastLeaf, leaf1 = rdi, rsi
	b.op2(xor, 4, rax, rax)
	b.op0(cpuid)
	b.op2(mov, 4, lastLeaf, rax)
	b.op2(mov, 4, rax, b.imm(1))
	b.op0(cpuid)
	b.op2(mov, 4, leaf1, rcx)

	// AVX and FMA count only if the operating system saves their registers.
	const osxsaveBit, sseAndAVXState = 27, 6
	unsaved, saved := b.buf.NewLabel(), b.buf.NewLabel()
	b.op2(bt, 4, leaf1, b.imm(osxsaveBit))
	b.branchIf(aboveOrEqual, unsaved)
	b.op2(xor, 4, rcx, rcx)
	b.op0(xgetbv)
	b.op1(not, 4, rax)
	b.op2(test, 1, rax, b.imm(sseAndAVXState))
	b.branchIf(equal, saved)
	b.buf.Bind(unsaved)
	b.op2(and, 4, leaf1, b.imm(^(1<<featureBits[isa.AVX] | 1<<featureBits[isa.FMA])))
	b.buf.Bind(saved)

	noLeaf7 := b.buf.NewLabel()
	b.op2(xor, 4, rbx, rbx)
	b.op2(cmp, 4, lastLeaf, b.imm(7))
	b.branchIf(below, noLeaf7)
	b.op2(mov, 4, rax, b.imm(7))
	b.op2(xor, 4, rcx, rcx)
	b.op0(cpuid)
	b.buf.Bind(noLeaf7)
	b.op2(shl, 8, rbx, b.imm(32))
	b.op2(lea, 8, dst, b.at(mach.Address{Base: rbx, Index: leaf1, Scale: 1}))

	const extendedLeaf, lzcntBit = 0x80000001, 5
	place := int64(featureBits[isa.LZCNT])
	b.op2(mov, 4, rax, b.imm(signed(extendedLeaf, 4)))
	b.op0(cpuid)
	b.op2(btr, 8, dst, b.imm(place))
	b.op2(and, 4, rcx, b.imm(1<<lzcntBit))
	b.op2(shl, 4, rcx, b.imm(place-lzcntBit))
	b.op2(or, 8, dst, rcx)
}
