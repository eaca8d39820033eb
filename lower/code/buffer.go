// Package code collects the machine code of a procedure, and lays out its branches.
//
// A target appends instructions to [Buffer.Bytes]. Anything that depends on where a label lands is
// a [Ref], which takes no bytes until [Buffer.Finish] has settled its size.
package code

import (
	"encoding/binary"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
)

// Label is a place in the code of one procedure.
type Label int32

// RefKind is the form of a [Ref]. Targets number theirs from FirstTargetRef.
type RefKind uint8

const (
	refAlign      RefKind = iota // Label is the alignment, and Arg the most bytes to spend
	refTableEntry                // Arg is the label of the table

	// RefRel32 is the last four bytes of an instruction: the distance from their end to the label.
	RefRel32
	FirstTargetRef
)

// Ref is code that mentions a label.
type Ref struct {
	Kind  RefKind
	Label Label
	Arg   uint32 // the target's own, such as a condition and a register
}

// Resolver is a target's knowledge of its refs. A distance runs from the ref's start to its label.
type Resolver interface {
	// RefSize gives the least size at which r spans the distance.
	RefSize(r Ref, distance int) int
	// AppendRef encodes r in exactly size bytes, a value that RefSize has given for it.
	AppendRef(dst []byte, r Ref, size, distance int) []byte
	// AppendPadding adds size bytes that do nothing when run.
	AppendPadding(dst []byte, size int) []byte
}

// Origin says what the instructions being added stand for.
type Origin struct {
	Stmt  int32 // as ssa.Value.Stmt
	Frame int32 // as object.Row.Frame
	Trap  ir.Trap
	// Step is only for a debugger. It counts the instructions and the moves before these, from 1.
	Step   int32
	CStack object.CStack
}

// spot is a place in the code: after so many bytes and so many refs.
type spot struct{ bytes, refs int32 }

type placedRef struct {
	Ref
	at   int32 // in Bytes
	size int32
}

type mark struct {
	Origin
	spot
	harmless int32 // as Buffer.Harmless, at the spot
}

type reloc struct {
	object.Reloc
	refs int32
}

// constant is an entry of the pool, of 16 bytes or 32.
type constant struct {
	words ir.VectorBits
	size  int
}

type poolEntry struct {
	constant
	label Label
}

// Buffer is the code of one procedure. Its storage is reused for the next.
type Buffer struct {
	Bytes []byte
	// Harmless counts the bytes of instructions that can neither fault nor branch. A target adds those
	// of which it is sure.
	Harmless int32

	// Recording is set when a listing is wanted. Each instruction must then be given to Record too.
	Recording bool
	// Indirect marks the symbols whose address must come from the global offset table.
	Indirect []bool

	origin Origin
	labels []spot
	refs   []placedRef
	marks  []mark
	relocs []reloc
	items  []Item
	pool   []poolEntry
	pooled map[constant]Label
	later  []deferred
	grown  []int32 // the total size of the refs before each
	align  int
	loops  []int // the refs of BeginLoop
	fence  int   // the length of Bytes at the latest label or ref
}

type deferred struct {
	origin Origin
	emit   func()
}

// Reset empties b for another procedure.
func (b *Buffer) Reset() {
	b.align, b.fence, b.Harmless = 1, 0, 0
	b.Bytes, b.labels, b.refs, b.marks = b.Bytes[:0], b.labels[:0], b.refs[:0], b.marks[:0]
	b.relocs, b.items, b.pool, b.later = b.relocs[:0], b.items[:0], b.pool[:0], b.later[:0]
	b.loops = b.loops[:0]
	clear(b.pooled)
}

func (b *Buffer) here() spot { return spot{int32(len(b.Bytes)), int32(len(b.refs))} }

// NewLabel returns a label that is not yet bound. Labels count from 0.
func (b *Buffer) NewLabel() Label {
	b.labels = append(b.labels, spot{bytes: -1})
	return Label(len(b.labels) - 1)
}

// Bind places l at the end of the code.
func (b *Buffer) Bind(l Label) {
	b.labels[l], b.fence = b.here(), len(b.Bytes)
	if b.Recording {
		b.record(Item{Kind: ItemLabel, Ref: Ref{Label: l}})
	}
}

// Ref adds code that mentions a label.
func (b *Buffer) Ref(r Ref) {
	if b.Recording && r.Kind != RefRel32 { // which is part of a recorded instruction
		b.record(Item{Kind: itemUnsettled, Value: uint64(len(b.refs))})
	}
	b.refs = append(b.refs, placedRef{Ref: r, at: int32(len(b.Bytes))})
	b.fence = len(b.Bytes)
}

// IsStraight reports whether no label or ref falls after the start of the last `size` bytes.
func (b *Buffer) IsStraight(size int) bool { return len(b.Bytes)-size >= b.fence }

// Align pads to a multiple of a power of two, unless that takes more than limit bytes.
func (b *Buffer) Align(multiple, limit int) {
	b.align = max(b.align, multiple)
	b.Ref(Ref{Kind: refAlign, Label: Label(multiple), Arg: uint32(limit)})
}

// TableEntry adds the 32-bit distance from table to target.
func (b *Buffer) TableEntry(target, table Label) {
	b.Ref(Ref{Kind: refTableEntry, Label: target, Arg: uint32(table)})
}

// Reloc asks for a symbol's address at an offset in Bytes that lies after the last Ref.
func (b *Buffer) Reloc(offset int, kind object.RelocKind, symbol ir.SymbolID, addend int64) {
	r := object.Reloc{Offset: int64(offset), Addend: addend, Symbol: symbol, Kind: kind}
	b.relocs = append(b.relocs, reloc{r, int32(len(b.refs))})
}

// Data adds bytes that are no instructions. Their number is a multiple of 8.
func (b *Buffer) Data(data []byte) {
	b.Bytes = append(b.Bytes, data...)
	for ; b.Recording && len(data) > 0; data = data[ir.WordSize:] {
		b.record(Item{Kind: ItemWord, Value: binary.LittleEndian.Uint64(data)})
	}
}

// Distance adds a word whose low half is the distance from itself to symbol+addend.
func (b *Buffer) Distance(symbol ir.SymbolID, addend int64) {
	b.Reloc(len(b.Bytes), object.PC32, symbol, addend)
	b.Bytes = binary.LittleEndian.AppendUint64(b.Bytes, 0)
	if b.Recording {
		b.record(Item{Kind: ItemDistance, Symbol: symbol, Value: uint64(addend)})
	}
}

// Constant returns the label of aligned bytes, after the code, that hold two words or four.
func (b *Buffer) Constant(words ...uint64) Label {
	c := constant{size: len(words) * ir.WordSize}
	copy(c.words[:], words)
	label, ok := b.pooled[c]
	if !ok {
		if b.pooled == nil {
			b.pooled = map[constant]Label{}
		}
		label = b.NewLabel()
		b.pooled[c] = label
		b.pool = append(b.pool, poolEntry{c, label})
	}
	return label
}

// Origin is what the instructions being added stand for.
func (b *Buffer) Origin() Origin { return b.origin }

// SetOrigin says what the next instructions stand for.
func (b *Buffer) SetOrigin(o Origin) {
	if o == b.origin && len(b.marks) > 0 {
		return
	}
	b.origin = o
	if n := len(b.marks); n > 0 && b.marks[n-1].spot == b.here() {
		b.marks = b.marks[:n-1]
	}
	*grow.Extend(&b.marks) = mark{o, b.here(), b.Harmless}
}

// SetOriginOfLastByte is SetOrigin from the last byte on, which must not be part of a Ref.
func (b *Buffer) SetOriginOfLastByte(o Origin) {
	at := b.here()
	at.bytes--
	b.origin = o
	b.marks = append(b.marks, mark{o, at, b.Harmless})
}

// Later has emit called after the body of the procedure, with the present origin, for a slow path.
func (b *Buffer) Later(emit func()) { b.later = append(b.later, deferred{b.origin, emit}) }

// MarkTrap says that the next instruction traps for the given reason.
func (b *Buffer) MarkTrap(trap ir.Trap) {
	o := b.origin
	o.Trap = trap
	b.SetOrigin(o)
}
