package arm64

import (
	"strconv"

	"github.com/cmmc/cmmc/lower/abi"
)

// The registers that have a role. An encoding takes the low five bits.
const (
	x0 abi.Reg = 0
	x1 abi.Reg = 1
	x2 abi.Reg = 2
	x3 abi.Reg = 3
	x4 abi.Reg = 4
	x5 abi.Reg = 5
	x6 abi.Reg = 6
	x8 abi.Reg = 8

	// Never allocated: the first serves addresses and constants, the second values.
	addressTemp abi.Reg = 16
	valueTemp   abi.Reg = 17

	platform abi.Reg = 18
	frame    abi.Reg = 29
	link     abi.Reg = 30
	sp       abi.Reg = 31
	v0       abi.Reg = 32
	zr               = abi.NumRegs + sp
)

func classOf(r abi.Reg) abi.Class {
	if v0 <= r && r < abi.NumRegs {
		return abi.Float
	}
	return abi.Int
}

func allNames() (names [abi.NumRegs]string) {
	for n := range v0 {
		names[n], names[v0+n] = "x"+strconv.Itoa(int(n)), "d"+strconv.Itoa(int(n))
	}
	names[sp] = "sp"
	return names
}

var registers = abi.Registers{
	Names:       allNames(),
	Classes:     [...]abi.RegSet{abi.Int: abi.Span(x0, sp), abi.Float: abi.Span(v0, v0+31)},
	Allocatable: ^abi.SetOf(addressTemp, valueTemp, platform, 19, 20, frame, sp),

	BaseReg: 19, Sp: 20, Hp: 21, SpLim: 28, MachSp: sp,
	Cmm:     abi.CmmConvention([6]abi.Reg(abi.Span(22, 27).List()), [6]abi.Reg(abi.Span(v0+8, v0+13).List())),
	Sealed:  abi.InRegisters(append(abi.Span(22, 27).List(), abi.Span(0, 8).List()...), abi.Span(v0+8, v0+27).List()),
	Passed:  abi.PassedByDefault,
	Scratch: 9,

	C:    aapcs64,
	Link: link,

	SyscallArgs:     abi.InRegisters([]abi.Reg{x8, 0, 1, 2, 3, 4, 5}, nil),
	SyscallResults:  abi.InRegisters([]abi.Reg{x0}, nil),
	SyscallClobbers: x0.Set(),
}
