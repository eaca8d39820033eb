package ir

// The meaning of an operation on vectors is a scalar expression for each lane of its result. [LaneCall.Define]
// builds that through an interface, so the one description serves whoever computes a constant, makes scalar code
// for a machine that lacks the operation, or prints it in another language.

// Term is a scalar. Its ID means what the [Scalars] that made it likes.
type Term struct {
	Type Type
	ID   uint64
}

// Scalars makes the terms of a meaning.
type Scalars interface {
	// Lane reads an operand as lanes of type t. A scalar is lane 0.
	Lane(operand int, t Type, index int) Term
	// LaneAt is Lane for an index that is an I64, and within the operand.
	LaneAt(operand int, t Type, index Term) Term
	Const(t Type, bits uint64) Term
	// Apply is as [Op.Eval].
	Apply(op Op, result Type, operands ...Term) Term
	// LookUp takes an I8.
	LookUp(table *Table, index Term) Term
}

// Table is a constant array with an entry for each byte.
type Table struct {
	Name  string
	Type  Type
	Entry func(index uint8) uint64
}

// Define gives lane i of the result, or for 0 a result that is a scalar. The term is as wide as that lane, but
// may be an integer for the bits of a float. The operations that load, LaneMake and LaneList have no such meaning.
func (c LaneCall) Define(s Scalars, i int) Term {
	if c.IsByBlocks() {
		each := BlockSize / c.Result().Lane().Size()
		c.Bytes, c.N = BlockSize, c.N-ByBlocks
		s, i = oneBlock{s, i / each}, i%each
	}
	return laneOps[c.Op].meaning(meaning{s, c, i})
}

// oneBlock reads the lanes of one block of each operand.
type oneBlock struct {
	Scalars
	block int
}

func (b oneBlock) Lane(operand int, t Type, index int) Term {
	return b.Scalars.Lane(operand, t, b.block*BlockSize/t.Size()+index)
}

// OnLane is the meaning of an operation on scalars when a program applies it to vectors: lane i of the result,
// from lane i of each operand. A condition gives a mask.
func (op Op) OnLane(s Scalars, lane, result Type, i int) Term {
	m := meaning{s, LaneCall{Lane: lane}, i}
	if op.IsConversion() {
		return s.Apply(op, result, m.a())
	}
	x := each(op, op)(m)
	if op.IsCondition() {
		return m.mask(x)
	}
	return m.resize(Zx, result, x)
}

// Eval computes c. A scalar is the first word of its VectorBits.
func (c LaneCall) Eval(operands ...VectorBits) (result VectorBits) {
	t, s := c.Result(), Scalars(evaluator(operands))
	for i := range t.Lanes() {
		result.Set(t.Lane(), i, c.Define(s, i).ID)
	}
	return result
}

// evaluator has the bits of a term as its ID.
type evaluator []VectorBits

func (e evaluator) Lane(operand int, t Type, index int) Term {
	return Term{t, e[operand].Get(t, index)}
}

func (e evaluator) LaneAt(operand int, t Type, index Term) Term {
	return e.Lane(operand, t, int(index.ID))
}

func (evaluator) Const(t Type, bits uint64) Term { return Term{t, bits & t.Mask()} }

func (evaluator) Apply(op Op, result Type, operands ...Term) Term {
	var x [3]Term
	copy(x[:], operands)
	bits, _ := op.Eval(result, x[0].Type, x[0].ID, x[1].ID, x[2].ID)
	return Term{result, bits}
}

func (evaluator) LookUp(table *Table, index Term) Term {
	return Term{table.Type, table.Entry(uint8(index.ID))}
}

// meaning is what a row of the table works with, to define lane i.
type meaning struct {
	s Scalars
	LaneCall
	i int
}

func (m meaning) at(operand, index int) Term { return m.s.Lane(operand, m.Lane, index) }

func (m meaning) a() Term { return m.at(0, m.i) }
func (m meaning) b() Term { return m.at(1, m.i) }

// integer is the type of the bits of a lane.
func (m meaning) integer() Type { return IntegerOfSize(m.Lane.Size()) }

func (m meaning) bitsAt(operand, index int) Term { return m.s.Lane(operand, m.integer(), index) }

func (m meaning) bits(operand int) Term { return m.bitsAt(operand, m.i) }

// joined counts lanes through the operands, as if they were one list.
func (m meaning) joined(index int) Term { return m.at(index/m.Count(), index%m.Count()) }

// inHalf is lane i of half n.
func (m meaning) inHalf() Term { return m.at(0, m.N*m.Count()/2+m.i) }

// blockStart is the first lane of the block that has lane i.
func (m meaning) blockStart() int { return m.i - m.i%(BlockSize/m.Lane.Size()) }

func (m meaning) word(k int) Term { return m.s.Const(I64, uint64(k)) }

func (m meaning) op(op Op, operands ...Term) Term {
	result := operands[0].Type
	if op.IsCondition() || op.CountsOrPacksBits() {
		result = I64
	} else if op == Select {
		result = operands[1].Type
	}
	return m.s.Apply(op, result, operands...)
}

func (m meaning) opConst(op Op, x Term, k uint64) Term { return m.op(op, x, m.s.Const(x.Type, k)) }

// resize cuts an integer to type t, or extends it by Zx or Sx.
func (m meaning) resize(extend Op, t Type, x Term) Term {
	switch {
	case t == x.Type:
		return x
	case t.NarrowerThan(x.Type):
		return m.s.Apply(Lobits, t, x)
	}
	return m.s.Apply(extend, t, x)
}

func (m meaning) mask(holds Term) Term { return m.resize(Zx, m.integer(), m.op(Neg, holds)) }

func (m meaning) orZero(holds, x Term) Term { return m.op(Select, holds, x, m.s.Const(x.Type, 0)) }

// either is the first operation on integers, and the second on floats.
func (m meaning) either(integer, float Op) Op {
	if m.Lane.IsFloat() {
		return float
	}
	return integer
}

// prefer is x if it stands in the given order to y, and otherwise y.
func (m meaning) prefer(order Op, x, y Term) Term { return m.op(Select, m.op(order, x, y), x, y) }

// clamp cuts a signed x to type t, after bringing it between two bounds.
func (m meaning) clamp(t Type, x Term, least, greatest uint64) Term {
	x = m.prefer(Gt, x, m.s.Const(x.Type, least))
	return m.resize(Sx, t, m.prefer(Lt, x, m.s.Const(x.Type, greatest)))
}

func (m meaning) saturate(t Type, x Term) Term { return m.clamp(t, x, ^(t.Mask() >> 1), t.Mask()>>1) }

// fold combines each lane of the lower half with that of the upper half, until one is left.
func (m meaning) fold(combine func(x, y Term) Term) Term {
	var every func(start, step int) Term
	every = func(start, step int) Term {
		if step == m.Count() {
			return m.at(0, start)
		}
		return combine(every(start, 2*step), every(start+step, 2*step))
	}
	return every(0, 1)
}

// total combines so many terms by an operation.
func (m meaning) total(op Op, count int, term func(index int) Term) Term {
	sum := term(0)
	for index := 1; index < count; index++ {
		sum = m.op(op, sum, term(index))
	}
	return sum
}
