package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
)

// Func is one procedure. Its storage is reused for the next.
type Func struct {
	Module      *ir.Module
	Proc        *ir.Proc
	Registers   *abi.Registers
	Allocatable abi.RegSet // those of Registers, less any that keep their global register throughout
	Frame       Frame
	Globals     Globals
	PollHandler ir.SymbolID // what its polls call, or 0 if its loops get none
	Remarks     *Remarks    // or nil; Reset keeps them
	Program

	Values  []Value // Values[0] is unused
	Blocks  []Block // Blocks[0] is the entry, and has no predecessor
	Calls   []CallSite
	Vectors []ir.VectorBits
	Tables  [][]byte
	Namings []Naming // only for a debugger

	// Analyze fills these.
	Order []BlockID // the reachable blocks, each after its dominator, with every loop contiguous
	Loops []Loop    // Loops[0] is the whole procedure; a loop comes after the one around it

	lists     []ID
	constants []ID // an open-addressing table
	interned  int
	vectorIDs map[vectorKey]ID
	analysis  analysis

	namedConstants []Value // of a saved procedure; a Naming counts them from -1 down

	valueNames, blockNames []string // only if f was parsed
}

// Frame is what the source says about a procedure's stacks. Offsets are in bytes from Sp. Until
// conventions are lowered, Sp lies above the parameters on the stack, unless the frame is Explicit.
type Frame struct {
	// Explicit is set if the procedure names Sp. Then only a call may put anything below Sp.
	Explicit      bool
	MovesSp       bool // the procedure assigns Sp
	ReturnAddress int32
	Low           int32 // scopes and the stack words of exits reach down to here; at most 0
	LocalWords    int32 // at BaseLocals
	CArgWords     int32 // the most that a C call passes on the stack; lowering fills it
	Reserves      []Area

	// SavingPolls is set if each cycle that has no poll is to get a SavingPoll. The rest are set only then.
	SavingPolls    bool
	NamesHp        bool
	HoldsRoom      bool // a plain word that is made from Hp may live across a poll of either kind
	UnplannedPolls bool // a SavingPoll may come between a heap check and the use of its room
}

// Globals says which global registers the source names, in the procedure or in what is inlined into it.
type Globals struct{ Named, Assigned ir.RegSet }

// Area is the bytes from Low up to High.
type Area struct{ Low, High int32 }

// IsEmpty reports whether a has no byte.
func (a Area) IsEmpty() bool { return a.Low == a.High }

// Overlaps reports whether two areas have a byte in common.
func (a Area) Overlaps(b Area) bool { return a.Low < b.High && b.Low < a.High }

// BlockID indexes [Func.Blocks].
type BlockID int32

// NoBlock is the block of a constant, and the dominator of the entry.
const NoBlock BlockID = -1

// BlockKind says how a block ends.
type BlockKind uint8

// The ends of a block.
const (
	Goto   BlockKind = iota // to Succs[0]
	If                      // to Succs[0] if any of the 64 bits of Control is set, else to Succs[1]
	Switch                  // on Control, by Table
	Exit                    // the last value of Code leaves the procedure
)

// Block is straight-line code. No block has the same successor twice.
type Block struct {
	Kind BlockKind
	Bias
	Control      ID
	Stmt         int32 // of the branch
	Phis, Code   []ID
	Preds, Succs []BlockID
	Table        *Table
	Brief        bool // it heads a loop that ends soon, and needs no poll
	Remainder    bool // it heads a loop to which a faster one in front leaves few iterations

	// Analyze fills the rest.
	Index     int32 // in Func.Order, or -1 if the block is unreachable
	Idom      BlockID
	Loop      LoopID  // the innermost
	Frequency float32 // estimated runs for each entry to the procedure
	Cold      bool    // reached only against the program's guess, or on the way to a trap

	leadsToTrap         bool
	shunned             bool  // it is a case that a profile never saw taken
	treeFirst, treeLast int32 // the span of its subtree in a preorder of the dominator tree
}

// Table maps the values of a Switch to indices into its block's Succs.
type Table struct {
	Cases     []Case // by increasing value
	Default   int32  // -1 if every value has a case
	Low, High uint64 // the value is known to lie within these
	ByAddress bool   // Control is not the value, but the address of its successor: see LowerDispatch

	Shares []float32 // by successor: how often a profile says that it is taken; or nil
}

// Case sends one value to a successor.
type Case struct {
	Value uint64
	Succ  int32
}

// Reset empties f for another procedure.
func (f *Func) Reset(m *ir.Module, p *ir.Proc, registers *abi.Registers) {
	f.Module, f.Proc, f.Registers, f.Frame = m, p, registers, Frame{}
	f.Allocatable, f.Globals, f.PollHandler = registers.Allocatable, Globals{}, 0
	// Appending would copy a huge procedure many times, so slices start at about their final size.
	f.Values = append(grow.Emptied(f.Values, len(p.Exprs)), Value{Block: NoBlock})
	f.Blocks, f.Calls, f.lists = grow.Emptied(f.Blocks, len(p.Labels)*3/2), f.Calls[:0], f.lists[:0]
	f.Vectors, f.Tables = f.Vectors[:0], f.Tables[:0]
	f.Namings = f.Namings[:0]
	clear(f.vectorIDs)
	f.valueNames, f.blockNames = nil, nil
	f.constants, f.interned = grow.Cleared(f.constants, 128), 0
}

// NewBlock adds an empty Goto block. Pointers to other blocks go stale.
func (f *Func) NewBlock() BlockID {
	id := len(f.Blocks)
	f.Blocks = slices.Grow(f.Blocks, 1)[:id+1]
	b := &f.Blocks[id]
	phis, code, preds, succs := b.Phis[:0], b.Code[:0], b.Preds[:0], b.Succs[:0]
	*b = Block{}
	b.Stmt, b.Phis, b.Code, b.Preds, b.Succs = NoStmt, phis, code, preds, succs
	return BlockID(id)
}

// NewValue adds v without listing it in a block. Pointers to other values go stale.
func (f *Func) NewValue(v Value) ID {
	*grow.Extend(&f.Values) = v
	return ID(len(f.Values) - 1)
}

// Append adds v at the end of block b.
func (f *Func) Append(b BlockID, v Value) ID {
	v.Block = b
	id := f.NewValue(v)
	f.Blocks[b].Code = append(f.Blocks[b].Code, id)
	return id
}

// AppendOp is Append for the commonest values. It fills the value in place, as [grow.Extend] explains.
func (f *Func) AppendOp(b BlockID, op ir.Op, t ir.Type, stmt int32, x, y, z ID) (ID, *Value) {
	id, v := ID(len(f.Values)), grow.Extend(&f.Values)
	v.Op, v.Type, v.Block, v.Stmt = op, t, b, stmt
	v.Args[0], v.Args[1], v.Args[2] = x, y, z
	f.Blocks[b].Code = append(f.Blocks[b].Code, id)
	return id, v
}

// NewPhi adds a Phi to block b, with a zero operand for each predecessor.
func (f *Func) NewPhi(b BlockID, t ir.Type) ID {
	block := &f.Blocks[b]
	id, v := ID(len(f.Values)), grow.Extend(&f.Values)
	v.Op, v.Type, v.Block, v.Stmt = Phi, t, b, NoStmt
	f.NewList(v, len(block.Preds))
	block.Phis = append(block.Phis, id)
	return id
}
