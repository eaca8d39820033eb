package vector

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This file takes records of two, three or four elements apart into a vector for each field, and puts them together.

// loadField loads whole records, and drops the rest of each.
func (c *laneTranslator) loadField(x *access, part int) ssa.ID {
	if x.fields() == 3 {
		return c.loadThird(x, part)
	}
	pieces, piece, skip := c.piecesWith(x)
	lane, known := integerLike(x.From), ranges.Anything.ZeroExtended(piece)
	switch {
	case lane == ir.I32 && skip > 0:
		return c.lanes(ir.LaneUpper, piece, 0, c.pairOfParts(pieces, piece, part))
	case 4*lane.Size() <= piece.Size() && x.Step <= ir.WordSize && !x.From.IsFloat() && c.LaneCost(ir.LaneNarrow, ir.I16, c.bytes) > 1:
		return c.extendedField(x, lane, ir.LaneWidenU, part) // which masks once, and not at each narrowing
	case skip > 0:
		shifted := func(part int) ssa.ID { return c.unary(ir.LaneShrL, piece, pieces(part), skip) }
		return c.resized(shifted, piece, lane, part, 0, ranges.AtMost(piece.Mask()>>skip))
	}
	return c.resized(pieces, piece, lane, part, 0, known)
}

// extendedField is a field of a record of at most a word, in lanes of any type.
func (c *laneTranslator) extendedField(x *access, lane ir.Type, widen ir.LaneOp, part int) ssa.ID {
	known := ranges.Anything.ZeroExtended(x.From)
	if widen == ir.LaneWiden {
		known = ranges.Anything.SignExtended(x.From)
	}
	fields := func(part int) ssa.ID { return c.fieldInRecord(x, widen, part) }
	return c.resized(fields, ir.IntegerOfSize(int(x.Step)), lane, part, widen, known)
}

// fieldInRecord is a field in lanes as wide as its record.
func (c *laneTranslator) fieldInRecord(x *access, widen ir.LaneOp, part int) ssa.ID {
	pieces, piece, skip := c.piecesWith(x)
	field, above := pieces(part), piece.Bits()-skip-x.From.Bits()
	if widen == ir.LaneWiden {
		if above > 0 {
			field = c.unary(ir.LaneShl, piece, field, above)
		}
		return c.unary(ir.LaneShrA, piece, field, above+skip)
	}
	if skip > 0 {
		field = c.unary(ir.LaneShrL, piece, field, skip)
	}
	if above > 0 {
		field = c.built.With(ir.LaneAnd, piece, field, x.From.Mask())
	}
	return field
}

// piecesWith gives each record, or the word of it that has a field, as a lane. The field lies above so many bits.
func (c *laneTranslator) piecesWith(x *access) (pieces source, piece ir.Type, skip int) {
	start, size := c.recordOf(x), int(x.Step)
	pieces = func(part int) ssa.ID { return c.loadAt(x, start+int64(part*c.bytes), c.count*int(x.Step)) }
	at := int(x.Aux - start)
	for word := at / ir.WordSize; size > ir.WordSize; word, size = word/2, size/2 {
		pieces = c.everyOtherWord(pieces, word%2)
	}
	return pieces, ir.IntegerOfSize(size), at % ir.WordSize * 8
}

func (c *laneTranslator) everyOtherWord(words source, first int) source {
	return func(part int) ssa.ID {
		picked := c.pick(words(2*part), first, words(2*part+1), first)
		if c.bytes == ir.BlockSize {
			return picked
		}
		c.cost++
		return c.permuted(picked, crossed)
	}
}

// pick has in each block word i of x, and then word j of y.
func (c *laneTranslator) pick(x ssa.ID, i int, y ssa.ID, j int) ssa.ID {
	return c.lanes(ir.LanePick, ir.I64, i|j<<1, [3]ssa.ID{x, y})
}

// storeRecords stores all the fields of each record, in the place of the last store.
func (c *laneTranslator) storeRecords(x *access) {
	fields := slices.DeleteFunc(slices.Clone(c.accesses), func(y access) bool {
		return y.Op != ssa.Store || y.Address() != x.Address() || max(y.Aux-x.Aux, x.Aux-y.Aux) >= x.Step
	})
	if fields[len(fields)-1].ID != x.ID {
		return
	}
	slices.SortStableFunc(fields, func(y, z access) int { return cmp.Compare(y.Aux, z.Aux) })
	start, values := fields[0].Aux, make([]source, len(fields))
	for i, y := range fields {
		if len(fields) != x.fields() || y.From != x.From || y.guard != 0 || y.Aux != start+int64(i*x.From.Size()) {
			c.failFor("it stores only a part of each record, or fields of different types")
			return
		}
		values[i] = c.source(y.Args[0], x.From)
	}
	if len(fields) == 3 {
		c.storeThirds(x, start, values)
		return
	}
	bytes := c.count * int(x.Step)
	records := make([]ssa.ID, max(1, bytes/c.bytes))
	for part := range records {
		records[part] = c.zipped(values, x.From, part)
	}
	for part, value := range records {
		c.storeAt(x, start+int64(part*c.bytes), bytes, value)
	}
}

// zipped is a part of the list that has a lane of each of two or four fields in turn.
func (c *laneTranslator) zipped(fields []source, lane ir.Type, part int) ssa.ID {
	if len(fields) == 2 {
		return c.lanes(ir.LaneZip, lane, part%2, [3]ssa.ID{fields[0](part / 2), fields[1](part / 2)})
	}
	even, odd := c.zipped([]source{fields[0], fields[2]}, lane, part/2), c.zipped([]source{fields[1], fields[3]}, lane, part/2)
	return c.lanes(ir.LaneZip, lane, part%2, [3]ssa.ID{even, odd})
}

// Three blocks in memory hold as many records of three as a block has lanes. That number is no multiple of three, so
// the elements of one field all have different places within their blocks:
//
//	x0 y0 z0 x1 | y1 z1 x2 y2 | z2 x3 y3 z3      blended: x0 x3 x2 x1      shuffled: x0 x1 x2 x3
//
// The second block of a wide vector deals with the next three blocks in memory.

const thirdsSize = 3 * ir.BlockSize

func (c *laneTranslator) loadThird(x *access, part int) ssa.ID {
	start, size := c.recordOf(x), x.From.Size()
	field, each := int(x.Aux-start)/size, ir.BlockSize/size
	block := func(k int) ssa.ID {
		offset := start + int64(3*part*c.bytes+k*ir.BlockSize)
		low := c.loadAt(x, offset, ir.BlockSize)
		if min(c.count*size, c.bytes) == ir.BlockSize {
			return low
		}
		return c.binary(ir.LaneJoin, ir.I8, low, c.loadAt(x, offset+thirdsSize, ir.BlockSize))
	}
	if each == 2 {
		return c.pick(block(field/2), field%2, block((field+3)/2), (field+3)%2)
	}
	blended := block(0)
	for k := 1; k < 3; k++ {
		blended = c.blendThird(size, k, field, block(k), blended)
	}
	return c.shuffled(blended, integerLike(x.From), func(record int) int { return (3*record + field) % each })
}

func (c *laneTranslator) storeThirds(x *access, start int64, fields []source) {
	size := x.From.Size()
	var blocks []ssa.ID
	for part := range c.parts(x.From) {
		for k := range 3 {
			blocks = append(blocks, c.wovenBlock(fields, x.From, part, k))
		}
	}
	for three := range slices.Chunk(blocks, 3) {
		for half := range min(c.count*size, c.bytes) / ir.BlockSize {
			for _, block := range three {
				if half == 1 {
					block = c.unary(ir.LaneHalf, ir.I8, block, 1)
				}
				c.storeAt(x, start, ir.BlockSize, block)
				start += ir.BlockSize
			}
		}
	}
}

// wovenBlock is block k of the three that hold a part of each field.
func (c *laneTranslator) wovenBlock(fields []source, lane ir.Type, part, k int) (block ssa.ID) {
	each := ir.BlockSize / lane.Size()
	if each == 2 {
		return c.pick(fields[2*k%3](part), 2*k/3, fields[(2*k+1)%3](part), (2*k+1)/3)
	}
	for field, value := range fields {
		records := make([]int, each)
		for record := range records {
			records[(3*record+field)%each] = record
		}
		placed := c.shuffled(value(part), integerLike(lane), func(i int) int { return records[i] })
		if field > 0 {
			placed = c.blendThird(lane.Size(), k, field, placed, block)
		}
		block = placed
	}
	return block
}

// blendThird takes from yes the places that a field has in block k.
func (c *laneTranslator) blendThird(size, k, field int, yes, no ssa.ID) ssa.ID {
	mask := ir.VectorFrom(ir.I8, func(i int) uint64 {
		if (k*ir.BlockSize+i%ir.BlockSize)/size%3 == field {
			return ir.I8.Mask()
		}
		return 0
	})
	return c.built.Blend(ir.I8, c.Constant(c.bytes, mask), yes, no)
}

// shuffled makes lane i of each block that which a function names. Two shuffles in a row become one.
func (c *laneTranslator) shuffled(x ssa.ID, lane ir.Type, from func(i int) int) ssa.ID {
	size := lane.Size()
	x, before := c.unshuffled(x)
	byteAt := func(i int) int { return before(from(i%ir.BlockSize/size)*size + i%size) }
	quads, movesQuads, movesNothing := 0, true, true
	for i := range ir.BlockSize {
		quads |= byteAt(i) / 4 << (i / 4 * 2)
		movesQuads, movesNothing = movesQuads && byteAt(i) == byteAt(i&^3)&^3+i%4, movesNothing && byteAt(i) == i
	}
	switch {
	case movesNothing:
		return x
	case movesQuads && c.has(ir.LaneOrder, ir.I32):
		return c.unary(ir.LaneOrder, ir.I32, x, quads)
	}
	return c.binary(ir.LaneLookup, ir.I8, x, c.Constant(c.bytes, ir.VectorFrom(ir.I8, func(i int) uint64 { return uint64(byteAt(i)) })))
}

// unshuffled undoes shuffled. It gives the place that each byte of a block came from.
func (c *laneTranslator) unshuffled(id ssa.ID) (ssa.ID, func(i int) int) {
	v := c.f.Values[id]
	switch indexes, isConst := c.f.VectorBits(v.Args[1]); {
	case v.IsLanes(ir.LaneOrder):
		_, quads := v.LaneOp()
		return v.Args[0], func(i int) int { return int(quads)>>(i/4*2)&3*4 + i%4 }
	case v.IsLanes(ir.LaneLookup) && isConst:
		return v.Args[0], func(i int) int { return int(indexes.Get(ir.I8, i)) }
	}
	return id, func(i int) int { return i }
}
