package cmm

var trapMessages = [...]string{
	NoTrap:           "no trap",
	TrapDivideByZero: "division by zero",
	TrapUnreachable:  "reached code that should be unreachable",
	TrapNoCase:       "no case of the switch matches",
	TrapBadRegisters: "Sp or Hp is outside its bounds",
	TrapAssertion:    "assertion failed",
}

// String says what went wrong, as the user is told.
func (t Trap) String() string {
	if int(t) >= len(trapMessages) {
		return "unknown trap"
	}
	return trapMessages[t]
}
