package primitive

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
)

// A passing says how a struct travels: as its pieces, or if it has none as the address of a copy.
type passing struct {
	size   int
	pieces []abi.Piece
	place  ir.Place
}

func (p passing) byAddress() bool { return p.pieces == nil }

func (p passing) types() []ir.Type {
	types := make([]ir.Type, len(p.pieces))
	for i, piece := range p.pieces {
		types[i] = piece.Type
	}
	return types
}

// A classifier turns the values of one C call into scalars, in turn and with the result first.
type classifier struct {
	c    *abi.CConvention
	args ir.Assigner
}

func newClassifier(c *abi.CConvention) *classifier { return &classifier{c: c, args: c.Args.Assign()} }

func (c *classifier) scalar(t ir.Type) ir.Place {
	if c.args.Next(t).OnStack {
		return ir.OnStack
	}
	return ir.InOrder
}

func (c *classifier) split(s *ir.CStruct) passing {
	size, _ := s.Extent()
	return passing{size: size, pieces: c.c.Split(s)}
}

func (c *classifier) result(s *ir.CStruct) passing {
	p := c.split(s)
	switch {
	case !p.byAddress():
	case c.c.ResultAddress == abi.NoReg:
		p.place = c.scalar(ir.I64)
	default:
		p.place = ir.ResultAddress
	}
	return p
}

func (c *classifier) argument(s *ir.CStruct) passing {
	p := c.split(s)
	if p.byAddress() && c.c.PassesAddress {
		p.place = c.scalar(ir.I64)
		return p
	}
	before, fits := c.args, !p.byAddress()
	for _, piece := range p.pieces {
		if c.scalar(piece.Type) == ir.OnStack {
			fits = false
		}
	}
	if fits {
		return p
	}
	// A struct never lies partly in registers.
	if c.c.BackFills {
		c.args = before
	}
	return passing{size: p.size, pieces: abi.Pieces(p.size, ir.I64), place: ir.OnStack}
}

func (b *builder) loadPieces(address value, p passing) []value {
	values := make([]value, len(p.pieces))
	for i, piece := range p.pieces {
		if at := b.offset(address, piece.Offset); piece.Type.IsFloat() {
			values[i] = b.load(piece.Type, at)
		} else {
			values[i] = b.loadBytes(at, piece.Size)
		}
	}
	return values
}

func (b *builder) storePieces(address value, p passing, values []value) {
	for i, piece := range p.pieces {
		if at := b.offset(address, piece.Offset); piece.Size == piece.Type.Size() {
			b.store(at, values[i])
		} else {
			b.storeBytes(at, piece.Size, values[i])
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
