package abi

import "github.com/cmmc/cmmc/internal/ir"

// Convention says how a list of arguments or results travels: by which rule, and in which registers.
type Convention struct {
	ir.Placement
	Regs [NumClasses][]Reg
}

// InRegisters is the convention that fills the given registers in order, and then the stack.
func InRegisters(ints, floats []Reg) Convention {
	c := Convention{Regs: [NumClasses][]Reg{Int: ints, Float: floats}}
	for class, regs := range c.Regs {
		c.Registers[class] = len(regs)
	}
	return c
}

// CmmConvention is [ir.CmmPlacement] with the machine registers for R1 to R6 and D1 to D6.
func CmmConvention(ints, floats [ir.ArgRegs]Reg) Convention {
	return Convention{Placement: ir.CmmPlacement, Regs: [NumClasses][]Reg{Int: ints[:], Float: floats[:]}}
}

// CConvention is how C functions are called on a platform.
type CConvention struct {
	Args, Results Convention
	Preserved     RegSet // what a function keeps, MachSp aside
	FloatCount    Reg    // where a variadic callee expects the number of float arguments, or NoReg

	// Split gives the pieces in which registers carry a struct, as an argument or as a result. It gives
	// none for a struct that must travel in memory.
	Split func(*ir.CStruct) []Piece
	// ResultAddress takes the address of a result in memory. If it is NoReg, that is the first argument.
	ResultAddress Reg
	// PassesAddress is set if an argument in memory is the address of a copy. If not, the copy itself
	// takes words of the stack.
	PassesAddress bool
	// BackFills is set if the registers that were too few for a struct are left to later arguments.
	BackFills bool
}

// Piece is a run of a struct's bytes that travels as one scalar.
type Piece struct {
	Offset, Size int
	Type         ir.Type
}

// Pieces splits size bytes into pieces of one type. The last may be short.
func Pieces(size int, t ir.Type) (pieces []Piece) {
	for at := 0; at < size; at += t.Size() {
		pieces = append(pieces, Piece{Offset: at, Size: min(size-at, t.Size()), Type: t})
	}
	return pieces
}

// Fields lists every scalar in s. Those of a union overlap. A bit-field counts as its first byte, since
// it never reaches into the next word.
func Fields(s *ir.CStruct) []Piece { return appendFields(nil, s, 0) }

func appendFields(fields []Piece, s *ir.CStruct, start int) []Piece {
	s.LayOut(func(m ir.CMember, offset int) {
		size, _ := m.Extent()
		for i := range max(m.Count, 1) {
			switch at := start + offset + i*size; {
			case m.Struct != nil:
				fields = appendFields(fields, m.Struct, at)
			case m.Bits != 0:
				fields = append(fields, Piece{Offset: at, Size: 1, Type: ir.I8})
			default:
				fields = append(fields, Piece{Offset: at, Size: size, Type: m.Type})
			}
		}
	})
	return fields
}
