package scalar

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Programs take numbers apart into bytes and put them together again: to read a format, to change their
// order, or to copy a union. These rules trace each byte of a result to its origin, and fetch them all at once:
//
//	load8 [p] << 8 | load8 [p + 1] | ...        =>      bswap (load32 [p])
//	x >> 8 & 255 | (x >> 16 & 255) << 8         =>      x >> 8 & 65535

// origin is a byte of a value, counted from its low end. The zero origin is a byte that is 0.
type origin struct {
	value ssa.ID
	byte  int8
}

// origins are those of the bytes of a word.
type origins [ir.WordSize]origin

// maxTraced is how many values one trace may visit, which is enough for eight bytes that are each shifted twice.
const maxTraced = 48

// joinBytes returns a cheaper way to combine two values that have no byte in common, or 0.
func (s *simplifier) joinBytes(t ir.Type, a, b ssa.ID) ssa.ID {
	if bytesOf(s.values[a].May)&bytesOf(s.values[b].May)&t.Mask() != 0 {
		return 0
	}
	budget := maxTraced
	all, ok := s.trace(a, &budget).joined(s.trace(b, &budget))
	if !ok {
		return 0
	}
	all = all.masked(t.Mask())
	if whole := s.loadAtOnce(&all); whole != 0 {
		return whole
	}
	return s.shiftAtOnce(&all)
}

// bytesOf has all the bits of each byte in which a mask has any.
func bytesOf(mask uint64) uint64 {
	const lowSevens = 0x7f7f7f7f7f7f7f7f
	return (mask&lowSevens + lowSevens | mask) &^ lowSevens >> 7 * 0xff
}

// trace finds the origins of the bytes of a value. At worst they are its own.
func (s *simplifier) trace(id ssa.ID, budget *int) origins {
	*budget--
	v := &s.f.Values[id]
	all, ok := s.traceOperands(v, budget)
	if ok {
		return all.masked(v.Type.Mask())
	}
	for i := range all {
		all[i] = origin{id, int8(i)}
	}
	return all.masked(s.values[id].May)
}

func (s *simplifier) traceOperands(v *ssa.Value, budget *int) (all origins, ok bool) {
	if *budget <= 0 || !v.Op.IsLanguageOp() {
		return all, false
	}
	k, isConst := s.f.ConstBits(v.Args[1])
	byBytes := isConst && k%8 == 0 && k < uint64(v.Type.Bits())
	switch x, y := v.Args[0], v.Args[1]; {
	case v.Op == ir.And && isConst && bytesOf(k) == k:
		return s.trace(x, budget).masked(k), true
	case v.Op == ir.Shl && byBytes:
		copy(all[k/8:], s.traceAt(v.Type, x, budget))
	case v.Op == ir.ShrL && byBytes:
		copy(all[:], s.traceAt(v.Type, x, budget)[k/8:])
	case v.Op == ir.RotR && byBytes:
		from := s.traceAt(v.Type, x, budget)
		copy(all[copy(all[:], from[k/8:]):], from[:k/8])
	case v.Op == ir.Bswap:
		for i, from := range s.traceAt(v.Type, x, budget) {
			all[v.Type.Size()-1-i] = from
		}
	case (v.Op == ir.Or || v.Op == ir.Xor || v.Op == ir.Add) && !isConst:
		return s.trace(x, budget).joined(s.trace(y, budget))
	default:
		return all, false
	}
	return all, true
}

// traceAt is trace for the bytes that an operation of type t reads.
func (s *simplifier) traceAt(t ir.Type, id ssa.ID, budget *int) []origin {
	all := s.trace(id, budget)
	return all[:t.Size()]
}

// masked keeps the bytes in which a mask has any bit.
func (all origins) masked(mask uint64) origins {
	for i := range all {
		if uint8(mask>>(8*i)) == 0 {
			all[i] = origin{}
		}
	}
	return all
}

// joined fails if two words have a byte in common.
func (all origins) joined(other origins) (origins, bool) {
	for i, from := range other {
		switch {
		case from.value == 0:
		case all[i].value != 0:
			return all, false
		default:
			all[i] = from
		}
	}
	return all, true
}

// extent gives the first byte that is not 0, and how many there are from it to the last.
func (all *origins) extent() (first, size int) {
	for i, from := range all {
		if from.value == 0 {
			continue
		}
		if size == 0 {
			first = i
		}
		size = i - first + 1
	}
	return first, size
}

// loadAtOnce reads a run of bytes that come from neighbouring loads, in either order, or returns 0.
func (s *simplifier) loadAtOnce(all *origins) ssa.ID {
	const fewestSwapped, fewestShared = 4, 3
	first, size := all.extent()
	load := s.f.Values[all[first].value]
	start := load.Aux + int64(all[first].byte)
	rises, falls, loads, shared := true, size >= fewestSwapped, 0, false
	for i, from := range all[first : first+size] {
		v := &s.f.Values[from.value]
		if v.Op != ssa.Load || v.Address() != load.Address() || v.Base != load.Base || s.values[from.value].state != s.memory.state ||
			s.f.Blocks[v.Block].Loop != s.f.Blocks[s.block].Loop {
			return 0
		}
		at := v.Aux + int64(from.byte) - start
		rises, falls = rises && at == int64(i), falls && at == int64(-i)
		if i == 0 || from.value != all[first+i-1].value {
			loads, shared = loads+1, shared || !s.usedOnce(from.value)
		}
	}
	if loads < 2 || shared && loads < fewestShared || !ranges.IsPowerOfTwo(uint64(size)) || !rises && !falls {
		return 0
	}
	load.Aux, load.From = start, integerOfSize(int64(size))
	load.Type = load.From.AtLeast(ir.I32)
	if rises {
		return s.moveBytes(s.build(load), 0, first, size)
	}
	load.Aux -= int64(size - 1)
	return s.moveBytes(s.op(ir.Bswap, load.Type, s.build(load), 0), 0, first, size)
}

// shiftAtOnce gives a run of bytes that all come from one value, in either order, or returns 0.
func (s *simplifier) shiftAtOnce(all *origins) ssa.ID {
	first, size := all.extent()
	source, start := all[first].value, int(all[first].byte)
	rises, falls := true, size == ir.I32.Size() || size == ir.I64.Size()
	for i, from := range all[first : first+size] {
		at := int(from.byte) - start
		rises, falls = rises && from.value == source && at == i, falls && from.value == source && at == -i
	}
	switch {
	case size == 0:
		return 0
	case rises:
		return s.moveBytes(source, start, first, size)
	case falls:
		low := s.withConst(ir.ShrL, ir.I64, source, uint64(8*(start+1-size)))
		return s.moveBytes(s.op(ir.Bswap, integerOfSize(int64(size)), low, 0), 0, first, size)
	}
	return 0
}

// moveBytes takes so many bytes of x from one place to another, and clears the rest.
func (s *simplifier) moveBytes(x ssa.ID, from, to, size int) ssa.ID {
	t := ir.I64
	if max(from, to)+size <= ir.I32.Size() {
		t = ir.I32
	}
	x = s.withConst(ir.ShrL, t, x, uint64(8*from))
	x = s.withConst(ir.And, t, x, 1<<(8*size)-1)
	return s.withConst(ir.Shl, t, x, uint64(8*to))
}
