package amd64

import "github.com/cmmc/cmmc/lower/abi"

// The registers, by their numbers in an encoding.
const (
	rax abi.Reg = iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
	r8
	r9
	r10
	r11
	r12
	r13
	r14
	r15

	xmm0 abi.Reg = 32
)

func classOf(r abi.Reg) abi.Class {
	if r >= xmm0 {
		return abi.Float
	}
	return abi.Int
}

// registerNames is indexed by the logarithm of the size.
var registerNames = [4][16]string{
	{"al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", "r8b", "r9b", "r10b", "r11b", "r12b", "r13b", "r14b", "r15b"},
	{"ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "r8w", "r9w", "r10w", "r11w", "r12w", "r13w", "r14w", "r15w"},
	{"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "r8d", "r9d", "r10d", "r11d", "r12d", "r13d", "r14d", "r15d"},
	{"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"},
}

func allNames() (names [abi.NumRegs]string) {
	copy(names[:], registerNames[3][:])
	copy(names[xmm0:], []string{
		"xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
		"xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
	})
	return names
}

var registers = abi.Registers{
	Names:       allNames(),
	Classes:     [...]abi.RegSet{abi.Int: abi.Span(rax, r15), abi.Float: abi.Span(xmm0, xmm0+15)},
	Allocatable: (abi.Span(rax, r15) | abi.Span(xmm0, xmm0+15)) &^ abi.SetOf(rsp, rbp, r13),

	Sp: rbp, SpLim: r15, Hp: r12, BaseReg: r13, MachSp: rsp,
	Cmm:     abi.CmmConvention([...]abi.Reg{rbx, r14, rsi, rdi, r8, r9}, [6]abi.Reg(abi.Span(xmm0+1, xmm0+6).List())),
	Sealed:  abi.InRegisters([]abi.Reg{rbx, r14, rsi, rdi, r8, r9, rdx, rcx, r10}, abi.Span(xmm0+1, xmm0+14).List()),
	Passed:  abi.PassedByDefault,
	Scratch: r11,

	C:    systemV,
	Link: abi.NoReg,

	SyscallArgs:     abi.InRegisters([]abi.Reg{rax, rdi, rsi, rdx, r10, r8, r9}, nil),
	SyscallResults:  abi.InRegisters([]abi.Reg{rax}, nil),
	SyscallClobbers: abi.SetOf(rax, rcx, r11),
}
