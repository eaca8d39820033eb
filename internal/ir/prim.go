package ir

import "strings"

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
	PrimTouch              // (value): the objects that it is computed from live until here
	PrimSyscall            // (number, up to six words) the kernel's result
	PrimTrap               // (kind): a constant Trap; does not return
	PrimReturnToC          // (word) returns from the innermost CEntry, whichever procedure runs
	PrimFeatures           // () a word that describes the processor, as its target likes; lowering alone makes it
	firstExpandedPrim      // lowering rewrites those from here on as other statements
)

// The intrinsics, which compute at the width of their Stmt.Type. See prim_table.go for their types.
const (
	PrimFetchSub Prim = firstExpandedPrim + iota
	PrimFetchNand
	PrimPrefetch0
	PrimPrefetch1
	PrimPrefetch2
	PrimPrefetch3
	PrimMemcpy
	PrimMemmove
	PrimMemset
	PrimMemcmp
	PrimStoreMasked // (address, mask, vector)
	PrimStoreFirst  // (address, count, vector)

	PrimPopcnt
	PrimClz
	PrimCtz
	PrimPdep
	PrimPext
	PrimBswap
	PrimBitrev
	PrimRotL
	PrimRotR
	PrimSelect
	PrimFSelect
	PrimSqrt
	PrimFAbs
	PrimFMA
	PrimFloor
	PrimCeil
	PrimTrunc
	PrimRound
	PrimFloatToBits
	PrimBitsToFloat

	PrimMul2      // (a, b) overflowed, high, low: signed
	PrimMulU2     // (a, b) high, low
	PrimQuotRem   // (a, b) quotient, remainder: signed
	PrimQuotRemU  // (a, b) quotient, remainder
	PrimQuotRemU2 // (high, low, divisor) quotient, remainder
	PrimAdd2      // (a, b) high, low
	PrimAddC      // (a, b) sum, carry
	PrimSubC      // (a, b) difference, borrow
	PrimAdc       // (a, b, carry) sum, carry
	PrimSbb       // (a, b, borrow) difference, borrow
	PrimAddO      // (a, b) sum, overflowed: signed, as are the next two
	PrimSubO
	PrimMulO
	PrimMulOU // (a, b) product, overflowed: unsigned

	// These call the C library's function of the same name.
	PrimPow
	PrimSin
	PrimCos
	PrimTan
	PrimSinh
	PrimCosh
	PrimTanh
	PrimAsin
	PrimAcos
	PrimAtan
	PrimAsinh
	PrimAcosh
	PrimAtanh
	PrimLog
	PrimLog1p
	PrimExp
	PrimExpM1

	PrimPushCostCentre // (name) outer
	PrimPopCostCentre  // (outer)

	// The built-in statement macros, which are written NAME(arguments).
	PrimLoadThreadState
	PrimSaveThreadState
	PrimOpenNursery
	PrimCloseNursery
	PrimCheckSensibleRegs
	PrimSaveRegs
	PrimRestoreRegs
	PrimSaveIntegerRegs
	PrimRestoreIntegerRegs
	PrimPushArgRegs // (mask): a bit for each of AllArgRegs, in order
	PrimPopArgRegs  // (mask)
	PrimHeapCheck
	PrimAllocate // a heap check whose room only the same procedure finds by way of Hp
	PrimStackCheck
	PrimStackCheckN
	PrimStackCheckNode
	PrimPushUpdateFrame
	PrimPushBlackholedUpdateFrame
	PrimSetHeader
	PrimBlackhole
	PrimCheckNew // (info, bytes): the checker compares them, and it does nothing

	// These macros serve GHC's profiled builds, and do nothing.
	PrimCCSAlloc
	PrimEnterCCSThunk
	PrimLDVEnter
	PrimLDVRecordCreate
	PrimTickAllocPrim
	PrimTickAllocPAP
	PrimTickAllocUpdatableThunk

	NumPrims
)

// IsExpanded reports whether lowering rewrites p as other statements.
func (p Prim) IsExpanded() bool { return p >= firstExpandedPrim }

// IsAtomic reports whether p is one of the core's atomic accesses, whose first argument is an address.
func (p Prim) IsAtomic() bool { return PrimAtomicLoad <= p && p <= PrimFetchXor }

// StoresLanes reports whether p stores some lanes of a vector.
func (p Prim) StoresLanes() bool { return p == PrimStoreMasked || p == PrimStoreFirst }

// CallsCollector reports whether p is a check of the heap or the stack, which calls the collector if it fails.
func (p Prim) CallsCollector() bool {
	return p == PrimHeapCheck || p == PrimStackCheck || p == PrimStackCheckN
}

// ChecksHeap reports whether p advances Hp, and may collect.
func (p Prim) ChecksHeap() bool { return p == PrimHeapCheck || p == PrimAllocate }

// SetsSp reports whether p is a macro that assigns Sp.
func (p Prim) SetsSp() bool {
	return p == PrimLoadThreadState || p == PrimPushArgRegs || p == PrimPopArgRegs
}

// MixesWords reports whether a word may stand for a narrower operand or result of p, and a local of p's width for a
// result that is a word. GHC's programs pass words to these primitives at every width.
func (p Prim) MixesWords() bool {
	return p.IsAtomic() || p == PrimFetchSub || p == PrimFetchNand || p == PrimPopcnt || p == PrimPdep || p == PrimPext || p == PrimBswap
}

// IsMacro reports whether p is written NAME(arguments), without `prim %`.
func (p Prim) IsMacro() bool { return p >= PrimLoadThreadState }

// CFunction is the name of the C library's function on doubles that p stands for, or "".
func (p Prim) CFunction() string {
	if p < PrimPow || p > PrimExpM1 {
		return ""
	}
	return strings.ToLower(prims[p].name)
}

// NeverReturns reports whether control stops at p.
func (p Prim) NeverReturns() bool { return p == PrimTrap || p == PrimReturnToC }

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
