package loader

// How many registers Go passes arguments and results in.
const (
	goIntRegisters   = 9
	goFloatRegisters = 15
)
