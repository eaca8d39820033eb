package syntax

import (
	"strconv"
	"sync"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// typeNames has Void for those that are not supported.
var typeNames = []struct {
	text string
	typ  ir.Type
}{
	{"bits8", ir.I8}, {"bits16", ir.I16}, {"bits32", ir.I32}, {"bits64", ir.I64},
	{"b8", ir.I8}, {"b16", ir.I16}, {"b32", ir.I32}, {"b64", ir.I64}, {"gcptr", ir.GCPtr},
	{"float32", ir.F32}, {"float64", ir.F64}, {"f32", ir.F32}, {"f64", ir.F64},
	{"bits128", ir.V128}, {"bits256", ir.V256}, {"bits512", ir.Void},
	{"b128", ir.V128}, {"b256", ir.V256}, {"b512", ir.Void},
	{"vec128", ir.V128}, {"vec256", ir.V256}, {"vec512", ir.Void},
}

// name is a distinct piece of text in a file, with all that it currently stands for, so that one
// hash look-up in the lexer serves the preprocessor and the parser.
type name struct {
	text    string
	macro   *macro
	hash    uint64
	keyword tokenKind // tokName if it is none
	typ     ir.Type   // of a tokType or tokRegister
	reg     ir.Reg
	local   int32 // one more than its LocalID in the current procedure, or 0
	label   int32 // likewise
	symbol  ir.SymbolID

	signature ir.SignatureID // of a tokType that was declared
}

// nameTable interns text by open addressing.
type nameTable struct {
	names []name // names[0] is unused
	slots []uint32

	numbers []string // these stand for nothing else, so they need no entry
}

// spareTables holds tables for reuse, since making one takes longer than parsing a small file.
var spareTables = sync.Pool{New: func() any { return &nameTable{names: make([]name, 0, 384)} }}

func newNameTable() *nameTable {
	t, reserved := spareTables.Get().(*nameTable), reservedNames()
	t.names, t.slots = append(t.names, reserved.names...), append(t.slots, reserved.slots...)
	return t
}

func (t *nameTable) recycle() {
	clear(t.names)
	*t = nameTable{names: t.names[:0], slots: t.slots[:0]}
	spareTables.Put(t)
}

var reservedNames = sync.OnceValue(func() *nameTable {
	t := &nameTable{names: make([]name, 1, 96), slots: make([]uint32, 1024)}
	for kind := tokSection; kind < numTokenKinds; kind++ {
		t.lookup(spellings[kind]).keyword = kind
	}
	for _, typeName := range typeNames {
		n := t.lookup(typeName.text)
		n.keyword, n.typ = tokType, typeName.typ
	}
	for _, typ := range ir.VectorTypes() {
		n := t.lookup(typ.String())
		n.keyword, n.typ = tokType, typ
	}
	for reg := range ir.NumRegs {
		for _, typ := range [...]ir.Type{ir.GCPtr, reg.Type()} {
			n := t.lookup(reg.Name(typ))
			n.keyword, n.typ, n.reg = tokRegister, typ, reg
		}
	}
	return t
})

// No two texts of up to longestExactHash bytes have the same hash.
const hashSeed, longestExactHash = 1, 7

func hashByte(hash uint64, c byte) uint64 { return hash*257 + uint64(c) }

func firstSlot(hash uint64) uint32 { return uint32(hash * 0x9e3779b97f4a7c15 >> 32) }

func (t *nameTable) intern(text string) uint64 {
	hash := uint64(hashSeed)
	for i := range len(text) {
		hash = hashByte(hash, text[i])
	}
	return t.internHashed(text, hash)
}

// lookup returns the entry for text, which is valid until the next one is added.
func (t *nameTable) lookup(text string) *name {
	id := t.intern(text)
	return &t.names[id]
}

func (t *nameTable) internHashed(text string, hash uint64) uint64 {
	mask := uint32(len(t.slots) - 1)
	slot := firstSlot(hash) & mask
	for ; t.slots[slot] != 0; slot = (slot + 1) & mask {
		id := t.slots[slot]
		if n := &t.names[id]; n.hash == hash && len(n.text) == len(text) && (len(text) <= longestExactHash || n.text == text) {
			return uint64(id)
		}
	}
	t.slots[slot] = uint32(len(t.names))
	t.names = grow.Append(t.names, name{text: text, hash: hash, keyword: tokName})
	if 2*len(t.names) > len(t.slots) {
		t.grow()
	}
	return uint64(len(t.names) - 1)
}

func (t *nameTable) grow() {
	t.slots = make([]uint32, 4*len(t.slots))
	mask := uint32(len(t.slots) - 1)
	for id := 1; id < len(t.names); id++ {
		slot := firstSlot(t.names[id].hash) & mask
		for t.slots[slot] != 0 {
			slot = (slot + 1) & mask
		}
		t.slots[slot] = uint32(id)
	}
}

// text is how tok is written.
func (t *nameTable) text(tok token) string {
	switch {
	case tok.kind == tokDecimal:
		return strconv.FormatUint(tok.val, 10)
	case tok.kind == tokNumber:
		return t.numbers[tok.val]
	case tok.kind == tokEOF || spellings[tok.kind] != "":
		return spellings[tok.kind]
	}
	return t.names[tok.val].text
}

// isWord reports whether tok is the given name, which is no keyword.
func (t *nameTable) isWord(tok token, word string) bool {
	return tok.kind == tokName && t.names[tok.val].text == word
}
