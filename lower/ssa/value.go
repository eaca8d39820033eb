// Package ssa is the form in which procedures are optimised: values with one definition each, in
// the blocks of a control-flow graph.
//
// Integers live in whole registers. A value of type I32 is the result of a 32-bit operation, which
// reads the low halves of its operands, whatever their types, and clears the upper half of its
// result. So truncation is free, zero extension is an And, and there are no 8- or 16-bit values.
// Likewise a float operation reads its operands at its own width.
//
// A GCPtr comes only from ToPtr or a Phi, and goes only to ToWord, a Phi or a call that keeps it.
//
// All arithmetic is on words. Since the collector changes pointers at a safepoint, neither cast may move
// across one, or be merged with a cast on its other side; nothing else has to know about the collector.
package ssa

import "github.com/cmmc/cmmc/internal/ir"

// ID indexes [Func.Values]. Zero means none.
type ID int32

// These extend the operations of package ir. Of those, Lobits and Zx do not occur; Sx extends the
// low From bits; a condition compares at type From, which is at least 32 bits wide; a conversion
// reads type From, and its integer side is at least 32 bits wide; Popcnt, Clz, Ctz, Pdep and Pext
// work at their Type; and Select tests all 64 bits of its condition.
//
// The predicates in this file test for ranges of these, so a new one goes among those of its kind.
const (
	// Constants stand in no block, and equal ones have one ID.
	Const       = ir.NumOps + iota // Aux, of type I64, F32 or F64
	Symbol                         // the address of Symbol, plus Aux
	VectorConst                    // Func.Vectors[Aux]

	Copy   // Args[0]; passes make these, and remove them before selection
	ToPtr  // the word Args[0], from now on a root
	ToWord // the present address in the pointer Args[0]
	Result // what comes through the abi.Port Aux from Args[0], an Entry or a call, which it follows among its fellows
	Lanes  // an ir.LaneCall: see vector.go
	// LabelNumber is the index in Proc.Addressed of the label at the address Args[0]: see LowerDispatch.
	LabelNumber

	// Memory is at Args[0]+Aux for a Load and Args[1]+Aux for a Store, unless Base is set: then it is
	// at Base+Aux, and there is no address operand. From is the type in memory. Aux fits 32 bits.
	Load         // a narrow integer is zero-extended
	TableAddress // of Func.Tables[Aux], which never changes
	BaseAddress  // Base+Aux, as Base stands at this point; for a reserve, the optimiser keeps Aux at its start
	PollDue      // whether the runtime wants a poll taken; only ever the Control of its own block
	Store        // of Args[0]
	SetBase      // Base = Args[0]
	AdjustSp     // Sp += Aux

	// These write Args[2] words from the address Args[0] up, on a target that has an instruction for it.
	FillWords // with Args[1]
	CopyWords // from the address Args[1], which does not overlap

	// These access only those lanes of Aux bytes at Args[0] that the mask Args[1] has, on a target that can. From is the lane.
	MaskedLoad  // the other lanes are 0
	MaskedStore // of Args[2]

	// Atomics take the address, then values. From is the width and Aux a ir.Ordering. Results are
	// zero-extended.
	AtomicLoad
	AtomicStore
	Xchg
	CmpXchg
	FetchAdd
	FetchAnd
	FetchOr
	FetchXor
	Fence
	Prefetch   // of Args[0], with locality Aux
	Features   // as ir.PrimFeatures
	Keep       // no code; the word Args[0] stays in a register or a slot until here, for a collector to see
	SavingPoll // stops the thread, and changes no value: see package preempt

	Entry // the first value of the entry block
	Trap  // ends an Exit block; Aux is a ir.Trap

	// The rest keep their operands in a list: see Func.Args.
	Phi // one operand for each predecessor, in order

	// These are described by Func.Calls[Aux].
	Call      // a safepoint; the first operand is the target, here and in the next and Jump
	CCall     //
	Syscall   //
	Jump      // ends an Exit block, as do the next two
	Return    //
	ReturnToC //

	NumOps
)

// Base is an address that needs no allocated register.
type Base uint8

// The bases. Only the first three can be set.
const (
	NoBase       Base = iota
	BaseSp            // Sp as the program sees it, wherever calls have left the register
	BaseRegTable      // BaseReg
	BaseMachSp
	BaseCallArea // the return address of a call with stack arguments or results, which lie below it
	BaseCArgs    // the first stack argument of a C call
	BaseCParams  // the first stack parameter of a CEntry
	BaseCScratch
	BaseFrameLow
	BaseLocals // the copies of locals that a debugger reads
)

// Value is an operation and its result.
type Value struct {
	Op    ir.Op
	Type  ir.Type // of the result: Void, I32, I64, GCPtr, F32, F64, V128 or V256
	From  ir.Type
	Base  Base
	Block BlockID
	Stmt  int32 // indexes Proc.Stmts, for the source line; NoStmt means the procedure's heading
	Args  [3]ID // zero past the last
	Aux   int64
}

// NoStmt is the Stmt of code that belongs to no statement.
const NoStmt = -1

// IsConstant reports whether v is a Const, a Symbol or a VectorConst.
func (v *Value) IsConstant() bool { return Const <= v.Op && v.Op <= VectorConst }

// HasCallSite reports whether v is a call or an exit, which Func.Calls[v.Aux] describes.
func (v *Value) HasCallSite() bool { return v.Op >= Call }

// HasList reports whether v keeps its operands in a list: see [Func.Args].
func (v *Value) HasList() bool { return v.Op >= Phi }

// IsAtomic reports whether v is an atomic access of the address Args[0].
func (v *Value) IsAtomic() bool { return AtomicLoad <= v.Op && v.Op <= FetchXor }

// IsMasked reports whether v is a MaskedLoad or a MaskedStore.
func (v *Value) IsMasked() bool { return v.Op == MaskedLoad || v.Op == MaskedStore }

// IsExit reports whether op ends an Exit block.
func IsExit(op ir.Op) bool { return op == Trap || op == Jump || op == Return || op == ReturnToC }

// Symbol is the symbol of a Symbol value.
func (v *Value) Symbol() ir.SymbolID { return ir.SymbolID(v.Args[2]) }

// Address is the address operand of a Load or a Store, or 0 if it has a Base.
func (v *Value) Address() ID {
	if v.Op == Store {
		return v.Args[1]
	}
	return v.Args[0]
}

// IsNeighbour reports whether two accesses lie so close that a pass may join them, and so let a fault
// of one stop both.
func (v *Value) IsNeighbour(other *Value) bool {
	const reach = 64
	return v.Address() == other.Address() && v.Base == other.Base && max(v.Aux-other.Aux, other.Aux-v.Aux) < reach
}

// HasEffect reports whether v changes memory, a base or control, and so must stay where it is.
func (v *Value) HasEffect() bool { return v.Op >= Store && v.Op != Phi }

// MayTrap reports whether v is a division whose divisor could be 0. It runs even if it is unused.
func (f *Func) MayTrap(v *Value) bool {
	if !v.Op.IsDivision() {
		return false
	}
	divisor := v.Args[1]
	if v.Op == ir.DivWide {
		divisor = v.Args[2]
	}
	bits, ok := f.ConstBits(divisor)
	return !ok || bits&v.Type.Mask() == 0
}

// Args returns the operands of v, which the caller may change in place. The slice is good until
// the next value is added.
func (f *Func) Args(v *Value) []ID {
	switch {
	case v.HasList():
		return f.lists[v.Args[0]:][:v.Args[1]]
	case v.Args[0] == 0:
		return nil
	case v.Args[1] == 0:
		return v.Args[:1]
	case v.Args[2] == 0:
		return v.Args[:2]
	}
	return v.Args[:]
}

// NewList gives v, a Phi or a call, a list of n operands, all zero, and returns it.
func (f *Func) NewList(v *Value, n int) []ID {
	start := len(f.lists)
	f.lists = append(f.lists, make([]ID, n)...)
	v.Args = [3]ID{ID(start), ID(n)}
	return f.lists[start:]
}

// AppendArg adds an operand to the list of a Phi or a call.
func (f *Func) AppendArg(v *Value, arg ID) {
	if start, end := int(v.Args[0]), int(v.Args[0]+v.Args[1]); end != len(f.lists) {
		v.Args[0] = ID(len(f.lists))
		f.lists = append(f.lists, f.lists[start:end]...)
	}
	f.lists = append(f.lists, arg)
	v.Args[1]++
}
