package code

import (
	"strconv"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
)

// Instruction is one machine instruction as data: its mnemonic and operands, in a type of the target's
// own. The bytes and the listing are both made from it.
type Instruction interface {
	// AppendGNU writes the instruction for the GNU assembler.
	AppendGNU(text []byte, names Names) []byte
}

// Names spells the labels and symbols that instructions mention.
type Names interface {
	AppendLabel(text []byte, l Label) []byte
	AppendSymbol(text []byte, symbol ir.SymbolID, offset int64) []byte
}

// Item is a piece of a procedure's code, as a [Buffer] records it for a printer.
type Item struct {
	Kind   ItemKind
	Stmt   int32 // as Origin.Stmt
	At     int32 // where an instruction starts in Buffer.Bytes
	CStack object.CStack

	Instruction Instruction
	Ref         Ref // for a label, an alignment or a table entry too
	Size        int // of a ref
	Symbol      ir.SymbolID
	Value       uint64
}

// ItemKind says what an [Item] is, and so which of its fields count.
type ItemKind uint8

// The kinds of item.
const (
	ItemInstruction ItemKind = iota
	ItemLabel                // binds Ref.Label
	ItemRef                  // the target's instructions for Ref
	ItemAlign                // pads to a multiple of Value, with at most Ref.Arg bytes
	ItemTableEntry           // 32 bits: the distance from the label Ref.Arg to Ref.Label
	ItemWord                 // Value
	ItemDistance             // a word whose low half is the distance from itself to Symbol plus Value

	itemUnsettled // the ref with the index Value, which may change until the buffer is finished
)

func (b *Buffer) record(item Item) {
	item.Stmt, item.CStack, item.At = b.origin.Stmt, b.origin.CStack, int32(len(b.Bytes))
	b.items = append(b.items, item)
}

// Record keeps the instruction whose bytes are being added. It costs an allocation, so call it only if
// b.Recording is set.
func (b *Buffer) Record(in Instruction) { b.record(Item{Instruction: in}) }

// Text is a line that only an assembler can encode.
type Text string

// AppendGNU writes t as it is.
func (t Text) AppendGNU(text []byte, _ Names) []byte { return append(text, t...) }

// AddText records a line that has no bytes, so the code is good only for printing.
func (b *Buffer) AddText(line string) {
	b.Record(Text(line))
	b.fence = len(b.Bytes)
}

// Rerecord replaces the instruction that `back` others follow in straight code.
func (b *Buffer) Rerecord(back int, in Instruction) { b.items[len(b.items)-1-back].Instruction = in }

// Items returns all that a finished buffer has recorded, in order.
func (b *Buffer) Items() []Item {
	for i := range b.items {
		item := &b.items[i]
		if item.Kind != itemUnsettled {
			continue
		}
		r := &b.refs[item.Value]
		item.Kind, item.Ref, item.Size = ItemRef, r.Ref, int(r.size)
		switch r.Kind {
		case refAlign:
			item.Kind, item.Value = ItemAlign, uint64(r.Label)
		case refTableEntry:
			item.Kind = ItemTableEntry
		}
	}
	return b.items
}

// AppendNumber writes an immediate for a listing: in decimal if it is small, else in hexadecimal.
func AppendNumber(text []byte, k int64) []byte {
	if -1<<24 < k && k < 1<<24 {
		return strconv.AppendInt(text, k, 10)
	}
	if k < 0 && k == int64(int32(k)) {
		text, k = append(text, '-'), -k
	}
	return strconv.AppendUint(append(text, "0x"...), uint64(k), 16)
}
