package cmm

import "github.com/cmmc/cmmc/internal/ir"

// Trap is a reason for which a program stops. The primitive trap takes its number.
type Trap = ir.Trap

// The reasons.
const (
	NoTrap           = ir.NoTrap
	TrapDivideByZero = ir.TrapDivideByZero
	TrapUnreachable  = ir.TrapUnreachable
	TrapNoCase       = ir.TrapNoCase
	TrapBadRegisters = ir.TrapBadRegisters
	TrapAssertion    = ir.TrapAssertion
	TrapIndex        = ir.TrapIndex
)
