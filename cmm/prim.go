package cmm

// Prim is a primitive that is a statement: it has an effect, or several results.
type Prim uint8

// The primitives that reach code generation and the interpreter. An atomic one works at the width
// of its Stmt.Type, and those that change memory give the old value.
const (
	NoPrim            Prim = iota
	PrimAtomicLoad         // (address) value
	PrimAtomicStore        // (address, value)
	PrimXchg               // (address, value) old
	PrimCmpXchg            // (address, expected, new) old
	PrimFetchAdd           // (address, value) old; likewise the next three
	PrimFetchAnd           //
	PrimFetchOr            //
	PrimFetchXor           //
	PrimFence              // ()
	PrimPrefetch           // (address, locality): locality is a constant from 0 to 3
	PrimSyscall            // (number, up to six words) the kernel's result
	PrimTrap               // (kind): a constant Trap; does not return
	PrimReturnToC          // (word) returns from the innermost CEntry, whichever procedure runs
	FirstExpandedPrim      // lowering rewrites those from here on as other statements
)

// Ordering is the memory order of an atomic primitive, as C11 defines it.
type Ordering uint8

// The orderings.
const (
	SeqCst Ordering = iota
	Relaxed
	Acquire
	Release
	AcqRel
)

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
)
