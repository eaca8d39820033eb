package ir

// Fault is a mistake that a threaded program may ask to get as an exception. Threads.h has the same numbers.
type Fault uint8

// The faults.
const (
	FaultDivision Fault = iota
	FaultNullAccess
	FaultStackOverflow
	FaultHeapLimit
	FaultCoroutine
	NumFaults
)

// NullPageSize bounds the addresses of a FaultNullAccess.
const NullPageSize = 4096
