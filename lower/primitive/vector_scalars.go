package primitive

import (
	"encoding/binary"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// This file takes vectors apart into scalars, and puts them together.

// block is a vector's first or second 16 bytes, on a machine that has vectors.
func (l *legaliser) block(v vector, i int) value {
	if l.partSize(v.t) == ir.BlockSize {
		return v.parts[i]
	}
	return l.on(v.t).Numbered(ir.LaneHalf, ir.I8, i, v.parts[0])
}

func (l *legaliser) fromBlocks(t ir.Type, blocks ...value) vector {
	if l.partSize(t) > ir.BlockSize {
		return vector{t, []value{l.on(t).Op(ir.LaneJoin, ir.I8, blocks...)}}
	}
	return vector{t, blocks}
}

// extract reads one lane of a vector, which may be of any type.
func (l *legaliser) extract(v vector, lane ir.Type, index int) value {
	at := index * lane.Size()
	if bits, ok := l.bitsOf(v); ok {
		return l.constant(lane, bits.Get(lane, index))
	}
	if !l.hasUnit() {
		return l.inWord(v.parts[at/ir.WordSize], lane, at)
	}
	b, x := l.on(ir.V128), l.block(v, at/ir.BlockSize)
	if at%ir.BlockSize != 0 {
		x = b.Numbered(ir.LaneDown, ir.I8, at%ir.BlockSize, x)
	}
	return b.Op(ir.LaneFirst, lane, x)
}

// inWord is the lane that a word has at an offset in its vector.
func (l *legaliser) inWord(word value, lane ir.Type, at int) value {
	if at%ir.WordSize != 0 {
		word = l.opConst(ir.ShrL, word, uint64(at%ir.WordSize*8))
	}
	word = l.resize(ir.Zx, ir.IntegerOfSize(lane.Size()), word)
	if lane.IsFloat() {
		return l.convert(ir.Bitcast, lane, word)
	}
	return word
}

// fromLanes repeats some scalars of one width to fill a vector.
func (l *legaliser) fromLanes(t ir.Type, scalars []value) vector {
	lane := l.typeOf(scalars[0]).Plain()
	at := func(i int) value { return scalars[i%len(scalars)] }
	if !slices.ContainsFunc(scalars, func(x value) bool { return l.p.Exprs[x].Kind != ir.ExprConst }) {
		return l.constantVector(t, ir.VectorFrom(lane, func(i int) uint64 { return l.p.Exprs[at(i)].Bits() }))
	}
	word := func(i int) value {
		var sum value
		for k := range ir.WordSize / lane.Size() {
			x := at(i*ir.WordSize/lane.Size() + k)
			if lane.IsFloat() {
				x = l.convert(ir.Bitcast, ir.IntegerOfSize(lane.Size()), x)
			}
			x = l.resize(ir.Zx, ir.I64, x)
			if k > 0 {
				x = l.op(ir.Or, sum, l.opConst(ir.Shl, x, uint64(k*lane.Bits())))
			}
			sum = x
		}
		return l.single(sum).parts[0]
	}
	if !l.hasUnit() {
		return l.eachPart(t, word)
	}
	if len(scalars) == 1 {
		splat := ir.LaneSplat
		if lane.IsFloat() {
			splat = ir.LaneSpread
		}
		x := l.on(t).Op(splat, lane, scalars[0])
		return l.eachPart(t, func(int) value { return x })
	}
	b := l.on(ir.V128)
	half := func(i int) value {
		switch lane {
		case ir.F64:
			return at(i)
		case ir.F32:
			return b.Op(ir.LaneZip, lane, at(2*i), at(2*i+1))
		}
		return b.Op(ir.LaneFromWord, ir.I64, word(i))
	}
	var blocks []value
	for i := range t.Size() / ir.BlockSize {
		blocks = append(blocks, b.Op(ir.LaneZip, ir.F64, half(2*i), half(2*i+1)))
	}
	return l.fromBlocks(t, blocks...)
}

// byMeaning computes an operation lane by lane.
func (l *legaliser) byMeaning(c ir.LaneCall, args []vector) vector {
	s := l.newScalars(args)
	return s.collect(c.Result(), func(i int) ir.Term { return c.Define(s, i) })
}

// scalars makes the terms of a meaning as statements. The ID of a term is a value.
type scalars struct {
	l     *legaliser
	args  []vector
	words [][]value // of each of those, once it is read
}

func (l *legaliser) newScalars(args []vector) *scalars {
	return &scalars{l, args, make([][]value, len(args))}
}

func (s *scalars) collect(t ir.Type, lane func(i int) ir.Term) vector {
	all := make([]value, t.Lanes())
	for i := range all {
		all[i] = value(lane(i).ID)
	}
	if !t.IsVector() {
		return vector{t, all}
	}
	return s.l.fromLanes(t, all)
}

func (s *scalars) term(x value) ir.Term {
	held := s.l.single(x)
	return ir.Term{Type: held.t, ID: uint64(held.parts[0])}
}

func (s *scalars) wordsOf(operand int) []value {
	v := s.args[operand]
	for i := len(s.words[operand]); i < v.t.Size()/ir.WordSize; i++ {
		s.words[operand] = append(s.words[operand], s.l.extract(v, ir.I64, i))
	}
	return s.words[operand]
}

// Lane is as [ir.Scalars] says, as are the methods that follow. A scalar operand is in every lane.
func (s *scalars) Lane(operand int, t ir.Type, index int) ir.Term {
	v, at := s.args[operand], index*t.Size()
	switch {
	case !v.t.IsVector():
		return ir.Term{Type: v.t, ID: uint64(v.parts[0])}
	case t.IsFloat():
		return s.term(s.l.extract(v, t, index))
	}
	return s.term(s.l.inWord(s.wordsOf(operand)[at/ir.WordSize], t, at))
}

func (s *scalars) LaneAt(operand int, t ir.Type, index ir.Term) ir.Term {
	l := s.l
	if known, ok := l.known(value(index.ID)); ok {
		return s.Lane(operand, t, int(known))
	}
	bit, words := l.hold(l.opConst(ir.Mul, value(index.ID), uint64(t.Bits()))), s.wordsOf(operand)
	word := words[0]
	for i := 1; i < len(words); i++ {
		word = l.op(ir.Select, l.opConst(ir.GeU, bit, uint64(64*i)), words[i], word)
	}
	return s.term(l.inWord(l.op(ir.ShrL, word, bit), t, 0))
}

func (s *scalars) Const(t ir.Type, bits uint64) ir.Term { return s.term(s.l.constant(t, bits)) }

func (s *scalars) Apply(op ir.Op, result ir.Type, operands ...ir.Term) ir.Term {
	l, args := s.l, make([]value, len(operands))
	for i, operand := range operands {
		args[i] = value(operand.ID)
	}
	if op.IsConversion() {
		return s.term(l.convert(op, result, args[0]))
	}
	return s.term(l.op(op, args...))
}

func (s *scalars) LookUp(table *ir.Table, index ir.Term) ir.Term {
	l, size := s.l, table.Type.Size()
	start := l.table(table.Name, func() (bytes []byte) {
		for i := range 256 {
			bytes = binary.LittleEndian.AppendUint64(bytes, table.Entry(uint8(i)))[:len(bytes)+size]
		}
		return bytes
	})
	return s.term(l.load(table.Type, l.entry(start, l.resize(ir.Zx, ir.I64, value(index.ID)), size)))
}

// table is the address of constant bytes, which the module has once for each name.
func (l *legaliser) table(name string, contents func() []byte) value {
	if l.tables[name] == 0 {
		l.tables[name] = l.addData("cmmc."+name, ir.ROData, ir.MaxVectorSize, ir.Item{Kind: ir.ItemBytes, Bytes: string(contents())})
	}
	return l.symbol(l.tables[name])
}

// entry is the address of an element of an array.
func (l *legaliser) entry(start, index value, size int) value {
	return l.op(ir.Add, start, l.opConst(ir.Mul, index, uint64(size)))
}
