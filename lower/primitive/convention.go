package primitive

import "github.com/cmmc/cmmc/internal/ir"

// StructRule is how a C convention passes structs by value.
type StructRule uint8

// The rules.
const (
	SysV StructRule = iota
	AAPCS64
)

const (
	maxInRegisters = 2 * ir.WordSize // the largest struct that registers carry, homogeneous ones aside
	maxHomogeneous = 4               // the most floats of one type that AAPCS64 gives a register each
	floatArgRegs   = 8
)

var intArgRegs = [...]int{SysV: 6, AAPCS64: 8}

// A piece is a run of a struct's bytes that travels as one scalar.
type piece struct {
	offset, size int
	typ          ir.Type
}

// A passing says how a struct travels: as its pieces, or if it has none as the address of a copy.
type passing struct {
	size   int
	pieces []piece
	place  ir.Place
}

func (p passing) byAddress() bool { return p.pieces == nil }

func (p passing) types() []ir.Type {
	types := make([]ir.Type, len(p.pieces))
	for i, piece := range p.pieces {
		types[i] = piece.typ
	}
	return types
}

// A convention places the values of one C call in turn, the result first.
type convention struct {
	rule         StructRule
	ints, floats int // the registers that are left
}

func newConvention(rule StructRule) *convention {
	return &convention{rule, intArgRegs[rule], floatArgRegs}
}

func (c *convention) registersFor(t ir.Type) *int {
	if t.IsFloat() {
		return &c.floats
	}
	return &c.ints
}

func (c *convention) scalar(t ir.Type) ir.Place {
	left := c.registersFor(t)
	if *left == 0 {
		return ir.OnStack
	}
	*left--
	return ir.InOrder
}

func (c *convention) result(s *ir.CStruct) passing {
	p := c.inRegisters(s)
	if p.byAddress() {
		p.place = ir.ResultAddress
		if c.rule == SysV {
			c.ints--
		}
	}
	return p
}

func (c *convention) argument(s *ir.CStruct) passing {
	p := c.inRegisters(s)
	if p.byAddress() && c.rule == AAPCS64 {
		p.place = c.scalar(ir.I64)
		return p
	}
	before, fits := *c, !p.byAddress()
	for _, piece := range p.pieces {
		fits = c.scalar(piece.typ) == ir.InOrder && fits
	}
	if fits {
		return p
	}
	// A struct is never split. SysV keeps the registers that were too few for later arguments.
	if c.rule == SysV {
		*c = before
	}
	return passing{size: p.size, pieces: words(p.size), place: ir.OnStack}
}

// inRegisters splits s for registers, or gives no pieces if it is too large for them.
func (c *convention) inRegisters(s *ir.CStruct) passing {
	size, _ := s.Extent()
	if size > maxHomogeneous*ir.WordSize {
		return passing{size: size}
	}
	fields := appendFields(nil, s, 0)
	switch {
	case c.rule == AAPCS64 && isHomogeneous(fields, size):
		return passing{size: size, pieces: elements(size, fields[0].typ)}
	case size > maxInRegisters:
		return passing{size: size}
	}
	pieces := words(size)
	for i := range pieces {
		if c.rule == SysV && onlyFloats(fields, i) {
			pieces[i].typ = ir.F64
			if pieces[i].size == ir.F32.Size() {
				pieces[i].typ = ir.F32
			}
		}
	}
	return passing{size: size, pieces: pieces}
}

func words(size int) []piece { return elements(size, ir.I64) }

// elements splits size bytes into pieces of one type. The last may be short.
func elements(size int, t ir.Type) (pieces []piece) {
	for at := 0; at < size; at += t.Size() {
		pieces = append(pieces, piece{at, min(size-at, t.Size()), t})
	}
	return pieces
}

// appendFields appends every scalar in s, which starts at the given offset. Those of a union overlap.
// A bit-field counts as its first byte, since it never reaches into the next word.
func appendFields(fields []piece, s *ir.CStruct, start int) []piece {
	s.LayOut(func(m ir.CMember, offset int) {
		size, _ := m.Extent()
		for i := range max(m.Count, 1) {
			switch at := start + offset + i*size; {
			case m.Struct != nil:
				fields = appendFields(fields, m.Struct, at)
			case m.Bits != 0:
				fields = append(fields, piece{at, 1, ir.I8})
			default:
				fields = append(fields, piece{at, size, m.Type})
			}
		}
	})
	return fields
}

// isHomogeneous is AAPCS64's test, for which members that overlap count once.
func isHomogeneous(fields []piece, size int) bool {
	for _, f := range fields {
		if !f.typ.IsFloat() || f.typ != fields[0].typ {
			return false
		}
	}
	return size <= maxHomogeneous*fields[0].size
}

func onlyFloats(fields []piece, word int) bool {
	for _, f := range fields {
		if f.offset/ir.WordSize == word && !f.typ.IsFloat() {
			return false
		}
	}
	return true
}

func (b *builder) loadPieces(address value, p passing) []value {
	values := make([]value, len(p.pieces))
	for i, piece := range p.pieces {
		if at := b.offset(address, piece.offset); piece.typ.IsFloat() {
			values[i] = b.load(piece.typ, at)
		} else {
			values[i] = b.loadBytes(at, piece.size)
		}
	}
	return values
}

func (b *builder) storePieces(address value, p passing, values []value) {
	for i, piece := range p.pieces {
		if at := b.offset(address, piece.offset); piece.size == piece.typ.Size() {
			b.store(at, values[i])
		} else {
			b.storeBytes(at, piece.size, values[i])
		}
	}
}

// promote widens a narrow integer to the 32 bits that C expects of it.
func (b *builder) promote(v value, hint ir.Hint) value {
	switch {
	case b.typeOf(v).Size() >= ir.I32.Size():
		return v
	case hint == ir.HintSigned:
		return b.convert(ir.Sx, ir.I32, v)
	}
	return b.convert(ir.Zx, ir.I32, v)
}
