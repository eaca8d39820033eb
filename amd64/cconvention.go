package amd64

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
)

// systemV is section 3.2.3 of the System V ABI for AMD64.
var systemV = abi.CConvention{
	Args:          abi.InRegisters([]abi.Reg{rdi, rsi, rdx, rcx, r8, r9}, abi.Span(xmm0, xmm0+7).List()),
	Results:       abi.InRegisters([]abi.Reg{rax, rdx}, []abi.Reg{xmm0, xmm0 + 1}),
	Preserved:     abi.SetOf(rbx, rbp, r12, r13, r14, r15),
	FloatCount:    rax,
	Split:         splitIntoEightbytes,
	ResultAddress: abi.NoReg,
	BackFills:     true,
}

// splitIntoEightbytes gives a float register to each word that has only floats in it.
func splitIntoEightbytes(s *ir.CStruct) []abi.Piece {
	size, _ := s.Extent()
	if size > 2*ir.WordSize {
		return nil
	}
	fields, pieces := abi.Fields(s), abi.Pieces(size, ir.I64)
	for i := range pieces {
		isInteger := func(f abi.Piece) bool { return f.Offset/ir.WordSize == i && !f.Type.IsFloat() }
		switch {
		case slices.ContainsFunc(fields, isInteger):
		case pieces[i].Size == ir.F32.Size():
			pieces[i].Type = ir.F32
		default:
			pieces[i].Type = ir.F64
		}
	}
	return pieces
}
