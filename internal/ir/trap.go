package ir

// Trap is a reason for which generated code stops.
type Trap uint8

// The traps.
const (
	NoTrap Trap = iota
	TrapDivideByZero
	TrapUnreachable // control passed a call that never returns, or fell off a procedure
	TrapNoCase
	TrapBadRegisters // CHECK_SENSIBLE_REGS failed
	TrapAssertion
	TrapLongjmp // setjmp returned again to a thread that its runtime has moved
	TrapIndex
	NumTraps
)

var trapMessages = [...]string{
	NoTrap:           "no trap",
	TrapDivideByZero: "division by zero",
	TrapUnreachable:  "reached code that should be unreachable",
	TrapNoCase:       "no case of the switch matches",
	TrapBadRegisters: "Sp or Hp is outside its bounds",
	TrapAssertion:    "assertion failed",
	TrapLongjmp:      "longjmp came from a safe call, another chunk of stack or another OS thread than setjmp",
	TrapIndex:        "index out of range",
}

// String says what went wrong, as the user is told.
func (t Trap) String() string {
	if int(t) >= len(trapMessages) {
		return "unknown trap"
	}
	return trapMessages[t]
}
