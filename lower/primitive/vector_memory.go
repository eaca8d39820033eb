package primitive

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/round"
	"github.com/cmmc/cmmc/lower/lanes"
)

// The operations on some lanes of memory become plain loads and stores, which the optimiser understands.
// They write no other lane, and read one only where that cannot fault.

func (l *legaliser) gather(start value, indexes vector) vector {
	s, lane := l.newScalars([]vector{indexes}), indexes.t.Lane()
	return s.collect(indexes.t, func(i int) ir.Term {
		index := l.resize(ir.Sx, ir.I64, value(s.Lane(0, lane, i).ID))
		return s.term(l.load(lane, l.entry(start, index, lane.Size())))
	})
}

// forChosen runs the statements of `all` if a mask or a count chooses every lane of a vector. Otherwise it runs
// those of `some`, which is given a word: the signs of the mask, or the bytes of so many lanes.
func (l *legaliser) forChosen(t ir.Type, choice vector, all func(), some func(word value)) {
	count := uint64(t.Lanes())
	var word, isAll value
	if choice.t.IsVector() {
		word = l.apply(ir.LaneCall{Op: ir.LaneSigns, Lane: choice.t.Lane(), Bytes: t.Size()}, choice).parts[0]
		isAll = l.opConst(ir.Eq, word, 1<<count-1)
	} else {
		word, isAll = l.opConst(ir.Mul, choice.parts[0], uint64(t.Lane().Size())), l.opConst(ir.GeU, choice.parts[0], count)
	}
	whole, apart, done := l.newLabel(), l.newLabel(), l.newLabel()
	l.branch(isAll, ir.NoGuess, whole, apart)
	l.place(whole)
	all()
	l.goTo(done)
	l.place(apart)
	some(l.hold(word))
	l.place(done)
}

// onlyIf runs the statements that body emits if a condition holds.
func (l *legaliser) onlyIf(condition value, body func()) {
	then, done := l.newLabel(), l.newLabel()
	l.branch(condition, ir.NoGuess, then, done)
	l.place(then)
	body()
	l.place(done)
}

// loadOr reads from an address only if a condition holds.
func (l *legaliser) loadOr(condition, address, otherwise value) value {
	t := l.typeOf(otherwise)
	own := l.newLocal(t)
	l.assign(own, otherwise)
	l.onlyIf(condition, func() { l.assign(own, l.load(t, address)) })
	return l.local(own)
}

// eachOddPiece visits the pieces that so many bytes may have after their last whole word, with the condition
// that they have it, and its offset.
func (l *legaliser) eachOddPiece(bytes value, lane ir.Type, visit func(t ir.Type, condition, offset value)) {
	for size := ir.WordSize / 2; size >= lane.Size(); size /= 2 {
		visit(ir.IntegerOfSize(size), l.opConst(ir.And, bytes, uint64(size)), l.hold(l.opConst(ir.And, bytes, uint64(-2*size))))
	}
}

func (l *legaliser) loadSome(address value, choice, otherwise vector) vector {
	t, lane := otherwise.t, otherwise.t.MaskType().Lane()
	var locals []ir.LocalID
	result := l.eachPart(t, func(i int) value {
		locals = append(locals, l.newLocal(l.partType(t)))
		return l.local(locals[i])
	})
	l.forChosen(t, choice, func() { l.deliver(locals, l.loadVector(t, address).parts...) }, func(word value) {
		if !choice.t.IsVector() {
			l.deliver(locals, l.loadBytes(address, word, otherwise).parts...)
			return
		}
		done := l.newLabel()
		if l.hasUnit() {
			l.onlyIf(l.isInChosenPage(address, t, word), func() {
				c := ir.LaneCall{Op: ir.LaneGreater, Lane: lane, Bytes: t.Size()}
				mask := l.apply(c, l.constantVector(t, ir.VectorBits{}), choice)
				c.Op = ir.LaneBlend
				l.deliver(locals, l.apply(c, mask, l.loadVector(t, address), otherwise).parts...)
				l.goTo(done)
			})
		}
		s := l.newScalars([]vector{otherwise})
		l.deliver(locals, s.collect(t.MaskType(), func(i int) ir.Term {
			return s.term(l.loadOr(l.opConst(ir.And, word, 1<<i), l.offset(address, i*lane.Size()), value(s.Lane(0, lane, i).ID)))
		}).parts...)
		l.place(done)
	})
	return result
}

// isInChosenPage holds if a vector lies within one page, and has a lane that is chosen. All of it can then be read.
func (l *legaliser) isInChosenPage(address value, t ir.Type, signs value) value {
	fits := l.opConst(ir.LeU, l.opConst(ir.And, address, lanes.PageSize-1), uint64(lanes.PageSize-t.Size()))
	return l.op(ir.And, fits, l.opConst(ir.Ne, signs, 0))
}

// loadBytes reads fewer than a vector has.
func (l *legaliser) loadBytes(address, bytes value, otherwise vector) vector {
	t, last := otherwise.t, l.word(0)
	l.eachOddPiece(bytes, t.Lane(), func(piece ir.Type, condition, offset value) {
		x := l.resize(ir.Zx, ir.I64, l.loadOr(condition, l.op(ir.Add, address, offset), l.constant(piece, 0)))
		last = l.hold(l.op(ir.Or, last, l.op(ir.Shl, x, l.opConst(ir.Shl, offset, 3))))
	})
	var words []value
	for at := 0; at < t.Size()-ir.WordSize; at += ir.WordSize {
		words = append(words, l.loadOr(l.opConst(ir.GeU, bytes, uint64(at+ir.WordSize)), l.offset(address, at), last))
	}
	c := ir.LaneCall{Op: ir.LaneGreater, Lane: ir.I8, Bytes: t.Size()}
	isRead := l.apply(c, l.fromLanes(t, l.single(l.resize(ir.Zx, ir.I8, bytes)).parts), l.constantVector(t, numbered(0, t.Size())))
	c.Op = ir.LaneBlend
	return l.apply(c, isRead, l.fromLanes(t, append(words, last)), otherwise)
}

func (l *legaliser) storeSome(prim ir.Prim, args []value) {
	address := l.held(args[0]).parts[0]
	var choice vector
	if prim == ir.PrimStoreMasked {
		choice = l.vector(args[1])
	} else {
		choice = l.held(args[1])
	}
	v := l.vector(args[2])
	l.forChosen(v.t, choice, func() { l.storeVector(address, v) }, func(word value) {
		s, lane := l.newScalars([]vector{v}), v.t.MaskType().Lane()
		if !choice.t.IsVector() {
			l.storeBytes(address, word, lane, s.wordsOf(0))
			return
		}
		if l.unit.Masks && !lane.IsNarrow() && len(v.parts) == 1 {
			l.onlyIf(word, func() { l.prim(prim, address, l.asLanes(choice.parts[0], lane), v.parts[0]) })
			return
		}
		for i := range v.t.Lanes() {
			x := value(s.Lane(0, lane, i).ID)
			l.onlyIf(l.opConst(ir.And, word, 1<<i), func() { l.store(l.offset(address, i*lane.Size()), x) })
		}
	})
}

// storeBytes writes fewer than some words have.
func (l *legaliser) storeBytes(address, bytes value, lane ir.Type, words []value) {
	last := l.newLocal(ir.I64)
	l.assign(last, words[0])
	for i, next := range words[1:] {
		l.onlyIf(l.opConst(ir.GeU, bytes, uint64((i+1)*ir.WordSize)), func() {
			l.store(l.offset(address, i*ir.WordSize), words[i])
			l.assign(last, next)
		})
	}
	l.eachOddPiece(bytes, lane, func(piece ir.Type, condition, offset value) {
		x := l.op(ir.ShrL, l.local(last), l.opConst(ir.Shl, offset, 3))
		l.onlyIf(condition, func() { l.store(l.op(ir.Add, address, offset), l.resize(ir.Zx, piece, x)) })
	})
}

// mostPacked is the lanes that one entry of a table packs.
const mostPacked = 8

// compress packs a few lanes at a time by a table of patterns, or else one at a time. If that takes several steps, it
// stores each result where the lanes before it end.
func (l *legaliser) compress(b *partBuilder, v vector, word value) vector {
	t, lane := v.t, v.t.MaskType().Lane()
	bitsFrom := func(first, count int) value {
		return l.hold(l.opConst(ir.And, l.opConst(ir.ShrL, word, uint64(first)), 1<<count-1))
	}
	step, block := 1, l.on(ir.V128)
	if b.Has(ir.LaneLookup, ir.I8, ir.BlockSize) {
		step = min(mostPacked, ir.BlockSize/lane.Size())
	}
	switch {
	case step == t.Lanes():
		return vector{t, []value{b.Op(ir.LaneLookup, ir.I8, v.parts[0], l.packing(t, ir.I8, step, bitsFrom(0, step)))}}
	case t.Lanes() <= mostPacked && b.Has(ir.LanePermute, ir.I32, t.Size()):
		indexes := l.packing(t, ir.I32, t.Lanes(), bitsFrom(0, t.Lanes()))
		return vector{t, []value{b.Op(ir.LaneAndNot, ir.I32, b.Negative(ir.I32, indexes), b.Op(ir.LanePermute, ir.I32, v.parts[0], indexes))}}
	}

	offset := round.Up(l.p.CScratch, ir.BlockSize)
	l.p.CScratch = offset + 2*t.Size()
	start := l.hold(l.offset(l.expr(ir.Expr{Kind: ir.ExprCScratch, Type: ir.I64}), offset))
	end, s := start, l.newScalars([]vector{v})
	for first := 0; first < t.Lanes(); first += step {
		chosen, at := bitsFrom(first, step), first*lane.Size()
		if step == 1 {
			l.store(end, value(s.Lane(0, lane, first).ID))
		} else {
			x := l.block(v, at/ir.BlockSize)
			if at%ir.BlockSize != 0 {
				x = block.Numbered(ir.LaneDown, ir.I8, at%ir.BlockSize, x)
			}
			l.store(end, block.Op(ir.LaneLookup, ir.I8, x, l.packing(ir.VectorOfSize(lane, ir.BlockSize), ir.I8, step, chosen)))
			chosen = l.op(ir.Popcnt, chosen)
		}
		end = l.hold(l.entry(end, chosen, lane.Size()))
	}
	l.storeVector(end, l.constantVector(t, ir.VectorBits{}))
	return l.loadVector(t, start)
}

// packing loads the indexes that bring the chosen ones among the first lanes of a t to the front. The rest are all ones.
func (l *legaliser) packing(t, index ir.Type, count int, chosen value) value {
	each := t.Lane().Size() / index.Size()
	start := l.table(fmt.Sprintf("pack.%d.%d.%d", t.Size(), t.Lanes(), count), func() (bytes []byte) {
		for set := range uint(1) << count {
			for i := range t.Size() / index.Size() {
				k := ^uint64(0)
				if i > 0 && i%each == 0 {
					set &= set - 1
				}
				if set != 0 {
					k = uint64(bits.TrailingZeros(set)*each + i%each)
				}
				bytes = binary.LittleEndian.AppendUint64(bytes, k)[:len(bytes)+index.Size()]
			}
		}
		return bytes
	})
	return l.hold(l.load(t, l.entry(start, chosen, t.Size())))
}
