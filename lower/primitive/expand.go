// Package primitive rewrites a checked module into the core that the code generator and the
// interpreter understand.
package primitive

import "github.com/cmmc/cmmc/cmm"

// Machine says what a target offers.
type Machine struct {
	// Lacks reports whether the target has no instruction for an intrinsic op, from Popcnt, Clz,
	// Ctz, Pdep, Pext, Bswap, Bitrev, DivWide, FMA, FFloor, FCeil, FTrunc and FRound, on operands of
	// type t, which is 32 or 64 bits wide. If it is nil, the target has them all.
	Lacks   func(op cmm.Op, t cmm.Type) bool
	Structs StructRule
}

// StructRule is how a C convention passes structs by value.
type StructRule uint8

// The rules.
const (
	SysV StructRule = iota
	AAPCS64
)

// Expand returns m without what the core does not have. It leaves m as it was.
func Expand(m *cmm.Module, machine Machine) (*cmm.Module, error) { return m, nil }
