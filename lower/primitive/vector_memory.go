package primitive

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/round"
)

// The operations on some lanes of memory become plain loads and stores, which the optimiser understands.
// They touch no byte of any other lane.

func (l *legaliser) gather(start value, indexes vector) vector {
	s, lane := l.newScalars([]vector{indexes}), indexes.t.Lane()
	return s.collect(indexes.t, func(i int) ir.Term {
		index := l.resize(ir.Sx, ir.I64, value(s.Lane(0, lane, i).ID))
		return s.term(l.load(lane, l.entry(start, index, lane.Size())))
	})
}

// forChosen runs the statements of `all` if a mask or a count chooses every lane of a vector, and otherwise those
// of `some`, which passes its own for each lane to `when`.
func (l *legaliser) forChosen(t ir.Type, choice vector, all func(), some func(when func(i int, body func()))) {
	count := uint64(t.Lanes())
	word := choice.parts[0]
	isAll := l.opConst(ir.GeU, word, count)
	if choice.t.IsVector() {
		word = l.apply(ir.LaneCall{Op: ir.LaneSigns, Lane: choice.t.Lane(), Bytes: t.Size()}, choice).parts[0]
		isAll = l.opConst(ir.Eq, word, 1<<count-1)
	}
	whole, apart, done := l.newLabel(), l.newLabel(), l.newLabel()
	l.branch(isAll, ir.NoGuess, whole, apart)
	l.place(whole)
	all()
	l.goTo(done)
	l.place(apart)
	some(func(i int, body func()) {
		chosen, next := l.newLabel(), l.newLabel()
		if choice.t.IsVector() {
			l.branch(l.opConst(ir.And, word, 1<<i), ir.NoGuess, chosen, next)
		} else {
			l.branch(l.opConst(ir.GtU, word, uint64(i)), ir.NoGuess, chosen, next)
		}
		l.place(chosen)
		body()
		l.place(next)
	})
	l.place(done)
}

func (l *legaliser) loadSome(address value, choice, otherwise vector) vector {
	t, lane := otherwise.t, otherwise.t.MaskType().Lane()
	var locals []ir.LocalID
	result := l.eachPart(t, func(i int) value {
		locals = append(locals, l.newLocal(l.partType(t)))
		return l.local(locals[i])
	})
	l.forChosen(t, choice, func() { l.deliver(locals, l.loadVector(t, address).parts...) }, func(when func(int, func())) {
		s := l.newScalars([]vector{otherwise})
		l.deliver(locals, s.collect(t.MaskType(), func(i int) ir.Term {
			own := l.newLocal(lane)
			l.assign(own, value(s.Lane(0, lane, i).ID))
			when(i, func() { l.assign(own, l.load(lane, l.offset(address, i*lane.Size()))) })
			return s.term(l.local(own))
		}).parts...)
	})
	return result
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
	l.forChosen(v.t, choice, func() { l.storeVector(address, v) }, func(when func(int, func())) {
		s, lane := l.newScalars([]vector{v}), v.t.MaskType().Lane()
		for i := range v.t.Lanes() {
			x := value(s.Lane(0, lane, i).ID)
			when(i, func() { l.store(l.offset(address, i*lane.Size()), x) })
		}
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
