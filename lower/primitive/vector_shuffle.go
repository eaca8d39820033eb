package primitive

import (
	"cmp"
	"slices"
	"sync"

	"github.com/cmmc/cmmc/internal/ir"
)

// Whatever only moves lanes by a constant pattern comes down to a list that says which byte of the operands
// each byte of the result is. That list is found by running the operation on operands whose bytes count from 0.

// numbered is operand i of those.
func numbered(i, bytes int) ir.VectorBits {
	return ir.VectorFrom(ir.I8, func(k int) uint64 { return uint64(i*bytes + k) })
}

func (l *legaliser) permute(b *partBuilder, c ir.LaneCall, args []vector) vector {
	var probes []ir.VectorBits
	var sources []value
	for i, arg := range args {
		if c.Op.Operands()[i] == 'k' {
			pattern, _ := l.bitsOf(arg)
			probes = append(probes, pattern)
		} else {
			probes, sources = append(probes, numbered(i, c.Bytes)), append(sources, arg.parts...)
		}
	}
	from := c.Eval(probes...)
	return l.eachPart(c.Result(), func(part int) value {
		return l.rearrange(b, sources, func(i int) int { return int(from.Get(ir.I8, part*b.Bytes+i)) })
	})
}

// A move is an operation of two operands that a machine may have, and the bytes of its result.
type move struct {
	ir.LaneCall
	from ir.VectorBits
}

var moves = sync.OnceValue(func() (list []move) {
	for _, bytes := range [...]int{ir.BlockSize, ir.MaxVectorSize} {
		add := func(op ir.LaneOp, lane ir.Type, first, end int) {
			for n := first; n < end && op.Takes(lane); n++ {
				c := ir.LaneCall{Op: op, Lane: lane, Bytes: bytes, N: n}
				list = append(list, move{c, c.Eval(numbered(0, bytes), numbered(1, bytes))})
			}
		}
		add(ir.LaneSlide, ir.I8, 1, bytes)
		for _, lane := range [...]ir.Type{ir.I8, ir.I16, ir.I32, ir.I64} {
			add(ir.LaneSpread, lane, 0, bytes/lane.Size())
			add(ir.LaneZip, lane, 0, 2)
			add(ir.LanePick, lane, 0, 4)
			add(ir.LaneReverse, lane, 0, 1)
			add(ir.LaneNarrow, lane, 0, 1)
			add(ir.LaneUpper, lane, 0, 1)
		}
	}
	return list
})

// A pattern says, for each byte of a part, which byte of one source it is.
type pattern []int

// elsewhere is a byte that comes from another source.
const elsewhere = -1

// rearrange makes one part. Its byte i is number from(i) among those of the sources.
func (l *legaliser) rearrange(b *partBuilder, sources []value, from func(i int) int) value {
	var used []value
	patterns := map[value]pattern{}
	for i := range b.Bytes {
		x := sources[from(i)/b.Bytes]
		if patterns[x] == nil {
			used, patterns[x] = append(used, x), slices.Repeat(pattern{elsewhere}, b.Bytes)
		}
		patterns[x][i] = from(i) % b.Bytes
	}
	isAlone := len(used) == 1
	if isAlone && patterns[used[0]].isIdentity() {
		return used[0]
	}
	if len(used) <= 2 {
		x, y := used[0], used[len(used)-1]
		if found := cmp.Or(oneMove(b, [2]value{x, y}, patterns), oneMove(b, [2]value{y, x}, patterns)); found != 0 {
			return found
		}
	}
	result := patterns[used[0]].place(b, used[0], isAlone)
	for _, x := range used[1:] {
		result = b.Op(ir.LaneOr, ir.I8, result, patterns[x].place(b, x, false))
	}
	return result
}

// oneMove builds the cheapest move that gives the patterns of two operands, unless look-ups do better.
func oneMove(b *partBuilder, operands [2]value, patterns map[value]pattern) value {
	const emulated = 6 // about what an operation costs that must be built
	var best *move
	bestCost := emulated + 1
	if b.Has(ir.LaneLookup, ir.I8, b.Bytes) {
		bestCost = len(patterns) * b.Bytes / ir.WordSize
	}
	for i := range moves() {
		m := &moves()[i]
		if m.Bytes != b.Bytes {
			continue
		}
		cost := b.LaneCost(m.Op, m.Lane, m.Bytes)
		if m.Op == ir.LaneSlide {
			cost = b.LaneCost(ir.LaneSlideBlocks, m.Lane, m.Bytes) + b.LaneCost(ir.LaneMiddle, m.Lane, m.Bytes)
		} else if cost == 0 && m.Op == ir.LaneUpper {
			cost = emulated
		}
		matches := 0 < cost && (cost < bestCost || cost == bestCost && best == nil)
		for k := 0; matches && k < b.Bytes; k++ {
			from := int(m.from.Get(ir.I8, k))
			matches = patterns[operands[from/b.Bytes]][k] == from%b.Bytes
		}
		if matches {
			best, bestCost = m, cost
		}
	}
	switch {
	case best == nil:
		return 0
	case best.Op == ir.LaneSpread || best.Op == ir.LaneReverse:
		return b.Numbered(best.Op, best.Lane, best.N, operands[0])
	}
	return b.Numbered(best.Op, best.Lane, best.N, operands[:]...)
}

func (p pattern) all(holds func(i, from int) bool) bool {
	for i, from := range p {
		if from != elsewhere && !holds(i, from) {
			return false
		}
	}
	return true
}

func (p pattern) isIdentity() bool { return p.all(func(i, from int) bool { return from == i }) }

func isInBlock(i, from int) bool { return from/ir.BlockSize == i/ir.BlockSize }

// place brings the bytes of a source to their places. Unless it is alone, the other bytes become zeros.
func (p pattern) place(b *partBuilder, x value, isAlone bool) value {
	const quad = 4
	order := 0
	for i, from := range p {
		order |= max(from, 0) % ir.BlockSize / quad << (i % ir.BlockSize / quad * 2)
	}
	movesQuads := p.all(func(i, from int) bool { return from%quad == i%quad && p[i-i%quad] == from-i%quad })
	isOrder := movesQuads && p.all(func(i, from int) bool {
		return isInBlock(i, from) && from%ir.BlockSize/quad == order>>(i%ir.BlockSize/quad*2)&3
	})
	looksUp := b.Has(ir.LaneLookup, ir.I8, b.Bytes)
	switch {
	case p.isIdentity():
	case isOrder && (isAlone || !looksUp) && b.Has(ir.LaneOrder, ir.I32, b.Bytes):
		x = b.Numbered(ir.LaneOrder, ir.I32, order, x)
	case p.all(isInBlock):
		return p.lookUp(b, x, true)
	case movesQuads:
		x = b.Op(ir.LanePermute, ir.I32, x, b.Constant(b.Bytes, ir.VectorFrom(ir.I32, func(i int) uint64 { return uint64(max(p[quad*i], 0) / quad) })))
	default:
		exchanged := b.Numbered(ir.LaneSlide, ir.I8, ir.BlockSize, x, x)
		return b.Op(ir.LaneOr, ir.I8, p.lookUp(b, x, true), p.lookUp(b, exchanged, false))
	}
	if isAlone {
		return x
	}
	return b.Op(ir.LaneAnd, ir.I8, x, p.constant(b, 0, func(int, int) (uint64, bool) { return 0xff, true }))
}

// lookUp places the bytes that stay in their block, or else those that do not.
func (p pattern) lookUp(b *partBuilder, x value, stay bool) value {
	const zero = 0x80
	indexes := p.constant(b, zero, func(i, from int) (uint64, bool) { return uint64(from % ir.BlockSize), isInBlock(i, from) == stay })
	return b.Op(ir.LaneLookup, ir.I8, x, indexes)
}

// constant has what a function gives for the bytes of the source, and another number for the rest.
func (p pattern) constant(b *partBuilder, otherwise uint64, at func(i, from int) (uint64, bool)) value {
	var bits ir.VectorBits
	for i, from := range p {
		k, ok := at(i, from)
		if from == elsewhere || !ok {
			k = otherwise
		}
		bits.Set(ir.I8, i, k)
	}
	return b.Constant(b.Bytes, bits)
}
