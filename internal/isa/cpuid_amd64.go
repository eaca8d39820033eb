package isa

// hasLZCNT asks the processor, since x/sys/cpu does not.
func hasLZCNT() bool
