package arm64

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
)

// aapcs64 is Arm's Procedure Call Standard.
var aapcs64 = abi.CConvention{
	Args:          abi.InRegisters(abi.Span(0, 7).List(), abi.Span(v0, v0+7).List()),
	Results:       abi.InRegisters(abi.Span(0, 1).List(), abi.Span(v0, v0+3).List()),
	Preserved:     abi.Span(19, 28) | abi.Span(v0+8, v0+15),
	FloatCount:    abi.NoReg,
	Split:         splitComposite,
	ResultAddress: x8,
	PassesAddress: true,
}

// maxHomogeneous is the most floats of one type that get a register each.
const maxHomogeneous = 4

func splitComposite(s *ir.CStruct) []abi.Piece {
	size, _ := s.Extent()
	if size > maxHomogeneous*ir.F64.Size() {
		return nil
	}
	switch fields := abi.Fields(s); {
	case isHomogeneous(fields, size):
		return abi.Pieces(size, fields[0].Type)
	case size <= 2*ir.WordSize:
		return abi.Pieces(size, ir.I64)
	}
	return nil
}

// isHomogeneous recognises a homogeneous floating-point aggregate. Members that overlap count once.
func isHomogeneous(fields []abi.Piece, size int) bool {
	t := fields[0].Type
	differs := func(f abi.Piece) bool { return f.Type != t }
	return t.IsFloat() && !slices.ContainsFunc(fields, differs) && size <= maxHomogeneous*t.Size()
}
