package opt

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

// laneCoder translates the body of a loop into steps on lanes. A lane holds the low bits of a value:
// as many as its users need, or all of a value that is known to fit.
//
// Until assignRegisters has run, each step names its result by a number of its own.
type laneCoder struct {
	*vectoriser
	has     func(ssa.VectorOp, cmm.Type) bool
	loop    ssa.VectorLoop
	width   int
	failed  bool
	scalars []ssa.ID
	spread  []spreadValue
	needs   []int   // by place in the code: how many low bits
	names   []uint8 // by place in the code
	next    uint8
}

type spreadValue struct {
	id   ssa.ID
	name uint8
}

var laneOps = [cmm.NumOps]ssa.VectorOp{
	cmm.Add: ssa.VectorAdd, cmm.Sub: ssa.VectorSub, cmm.Mul: ssa.VectorMul,
	cmm.And: ssa.VectorAnd, cmm.Or: ssa.VectorOr, cmm.Xor: ssa.VectorXor,
	cmm.Shl: ssa.VectorShl, cmm.ShrL: ssa.VectorShrL, cmm.ShrA: ssa.VectorShrA,
	cmm.FAdd: ssa.VectorAdd, cmm.FSub: ssa.VectorSub, cmm.FMul: ssa.VectorMul,
	cmm.FQuot: ssa.VectorDivide, cmm.FSqrt: ssa.VectorSqrt,
}

// try reports whether the loop can run in lanes of a type.
func (c *laneCoder) try(z *vectoriser, has func(ssa.VectorOp, cmm.Type) bool, lane cmm.Type, sumBits int) bool {
	c.vectoriser, c.has, c.width, c.failed, c.next = z, has, lane.Bits(), false, 1
	c.loop = ssa.VectorLoop{Lane: lane, Sizes: c.loop.Sizes[:0], Setup: c.loop.Setup[:0], Body: c.loop.Body[:0], Repeats: 1}
	c.scalars, c.spread = c.scalars[:0], c.spread[:0]
	c.needs, c.names = grow.Cleared(c.needs, len(z.code)), grow.Cleared(c.names, len(z.code))
	for _, a := range z.arrays {
		if !slices.Contains(c.loop.Sizes, a.size) {
			c.loop.Sizes = append(c.loop.Sizes, a.size)
		}
	}
	for i, id := range slices.Backward(z.code) {
		switch v := &z.f.Values[id]; {
		case z.termAdded(id) != 0:
			c.failed = c.failed || c.needs[i] > 0 || sumBits > v.Type.Bits()
			c.need(z.termAdded(id), sumBits)
		case v.Op == ssa.Store:
			c.need(v.Args[0], v.From.Bits())
		case c.needs[i] > 0 && v.Op != ssa.Load:
			c.needOperands(v, c.needs[i])
		}
	}
	if z.sum != 0 {
		c.loop.Sum = c.setUp(ssa.VectorStep{Op: ssa.VectorConst})
	}
	for i := 0; i < len(z.code) && !c.failed; i++ {
		switch v := z.f.Values[z.code[i]]; {
		case z.termAdded(z.code[i]) != 0:
			term := c.name(z.termAdded(z.code[i]))
			c.loop.Body = append(c.loop.Body, ssa.VectorStep{Op: ssa.VectorAdd, Dst: c.loop.Sum, A: c.loop.Sum, B: term})
		case v.Op == ssa.Store || c.needs[i] > 0:
			c.names[i] = c.translate(&v, c.needs[i])
		}
	}
	return !c.failed && c.assignRegisters()
}

func (c *laneCoder) need(id ssa.ID, bits int) {
	if !c.l.varies(c.f, id) {
		return
	}
	if at := slices.Index(c.code, id); at >= 0 && bits <= c.width {
		c.needs[at] = max(c.needs[at], bits)
	} else {
		c.failed = true
	}
}

func (c *laneCoder) needOperands(v *ssa.Value, bits int) {
	if lane := c.loop.Lane; lane.IsFloat() && v.Type != lane || !lane.IsFloat() && v.Type.IsFloat() || bits > v.Type.Bits() {
		c.failed = true
		return
	}
	n, isConst := c.f.ConstBits(v.Args[1])
	switch a := v.Args[0]; {
	case v.Op == cmm.Select:
		if test := &c.f.Values[a]; isComparison(test.Op) {
			c.needOperands(test, 1)
		} else {
			c.failed = true
		}
		c.need(v.Args[1], bits)
		c.need(v.Args[2], bits)
	case isComparison(v.Op):
		c.failed = c.failed || c.width > v.From.Bits()
		c.need(a, c.width)
		c.need(v.Args[1], c.width)
	case v.Op == cmm.Sx:
		c.need(a, min(bits, v.From.Bits()))
	case v.Op == cmm.Shl || v.Op == cmm.ShrL || v.Op == cmm.ShrA:
		c.failed = c.failed || !isConst || n == 0 || n >= uint64(c.width) || c.width > v.Type.Bits()
		if c.failed {
			return
		}
		if v.Op != cmm.Shl {
			if bits += int(n); bits > c.width {
				bits, c.failed = c.width, !c.fits(a, v.Type, v.Op == cmm.ShrA)
			}
		}
		c.need(a, bits)
	case laneOps[v.Op] != 0 || v.Op == cmm.Neg || v.Op == cmm.Com:
		c.need(a, bits)
		c.need(v.Args[1], bits)
	default:
		c.failed = true
	}
}

// fits reports whether a value, read at type t, is the signed or unsigned extension of a lane.
func (c *laneCoder) fits(id ssa.ID, t cmm.Type, signed bool) bool {
	known := c.signedBounds(id, t, 8)
	if signed || t == c.loop.Lane {
		return known.fits(c.loop.Lane)
	}
	return known.low >= 0 && uint64(known.high) <= c.loop.Lane.Mask()
}

// signedBounds are those of a value read as a signed number of type t.
func (c *laneCoder) signedBounds(id ssa.ID, t cmm.Type, depth int) bounds {
	v := &c.f.Values[id]
	operand := func(i int) bounds { return c.signedBounds(v.Args[i], t, depth-1) }
	if depth == 0 || v.Op >= cmm.NumOps || v.Type < t || !c.l.varies(c.f, id) {
		return evidentBounds(c.f, id, 0, 1).signExtended(t)
	}
	var known bounds
	switch v.Op {
	case cmm.Add:
		known = operand(0).plus(operand(1), 0)
	case cmm.Sub:
		known = operand(0).plus(operand(1).complement(), 1)
	case cmm.Neg:
		known = exactly(0).plus(operand(0).complement(), 1)
	case cmm.Mul:
		known = operand(0).times(operand(1))
	case cmm.Shl, cmm.ShrL, cmm.ShrA:
		if known = anything; v.Type == t {
			known = shiftBounds(v.Op, t, operand(0), operand(1))
		}
	case cmm.Select:
		known = operand(1).union(operand(2))
	default:
		known = evidentBounds(c.f, id, 0, 0)
	}
	return known.signExtended(t)
}

func (c *laneCoder) fresh() uint8 {
	if c.next == math.MaxUint8 {
		c.failed = true
		return 0
	}
	c.next++
	return c.next - 1
}

func (c *laneCoder) setUp(step ssa.VectorStep) uint8 {
	step.Dst = c.fresh()
	c.loop.Setup = append(c.loop.Setup, step)
	return step.Dst
}

func (c *laneCoder) add(step ssa.VectorStep) uint8 {
	if step.Op != ssa.VectorStore {
		step.Dst = c.fresh()
	}
	c.failed = c.failed || step.Op < ssa.VectorConst && !c.has(step.Op, c.loop.Lane)
	c.loop.Body = append(c.loop.Body, step)
	return step.Dst
}

func (c *laneCoder) binary(op ssa.VectorOp, a, b uint8) uint8 {
	return c.add(ssa.VectorStep{Op: op, A: a, B: b})
}

func (c *laneCoder) shift(op ssa.VectorOp, a uint8, n int64) uint8 {
	return c.add(ssa.VectorStep{Op: op, A: a, Aux: n})
}

func (c *laneCoder) constant(k uint64) uint8 { return c.name(c.f.Int(k)) }

func (c *laneCoder) name(id ssa.ID) uint8 {
	if at := slices.Index(c.code, id); at >= 0 {
		return c.names[at]
	}
	if at := slices.IndexFunc(c.spread, func(s spreadValue) bool { return s.id == id }); at >= 0 {
		return c.spread[at].name
	}
	k, isConst := c.f.ConstBits(id)
	step := ssa.VectorStep{Op: ssa.VectorConst, Aux: int64(k & c.loop.Lane.Mask())}
	if !isConst {
		step = ssa.VectorStep{Op: ssa.VectorSpread, Operand: uint8(len(c.loop.Sizes) + len(c.arrays) + len(c.scalars))}
		c.scalars = append(c.scalars, id)
	}
	c.spread = append(c.spread, spreadValue{id, c.setUp(step)})
	return c.spread[len(c.spread)-1].name
}

func (c *laneCoder) translate(v *ssa.Value, bits int) uint8 {
	a, b := v.Args[0], v.Args[1]
	switch v.Op {
	case ssa.Load:
		return c.add(c.access(ssa.VectorLoad, v, 0))
	case ssa.Store:
		return c.add(c.access(ssa.VectorStore, v, c.name(a)))
	case cmm.Neg:
		return c.binary(ssa.VectorSub, c.constant(0), c.name(a))
	case cmm.Com:
		return c.binary(ssa.VectorXor, c.name(a), c.constant(math.MaxUint64))
	case cmm.FSqrt:
		return c.binary(ssa.VectorSqrt, c.name(a), 0)
	case cmm.Shl, cmm.ShrL, cmm.ShrA:
		return c.shift(laneOps[v.Op], c.name(a), c.f.Values[b].Aux)
	case cmm.Sx:
		if excess := int64(c.width - v.From.Bits()); bits > v.From.Bits() {
			return c.shift(ssa.VectorShrA, c.shift(ssa.VectorShl, c.name(a), excess), excess)
		}
		return c.name(a)
	case cmm.Select:
		return c.choose(c.f.Values[a], b, v.Args[2])
	}
	if !isComparison(v.Op) {
		return c.binary(laneOps[v.Op], c.name(a), c.name(b))
	}
	mask, negated := c.compare(*v)
	if negated {
		return c.binary(ssa.VectorAdd, mask, c.constant(1))
	}
	return c.binary(ssa.VectorAnd, mask, c.constant(1))
}

func (c *laneCoder) access(op ssa.VectorOp, v *ssa.Value, stored uint8) ssa.VectorStep {
	return ssa.VectorStep{Op: op, A: stored, Element: v.From, Aux: v.Aux, Operand: uint8(len(c.loop.Sizes) + c.arrayOf(v))}
}

// greaterForm writes an ordering as x > y or its negation, and says if a signed test of lanes is right.
func (c *laneCoder) greaterForm(test ssa.Value) (x, y ssa.ID, negated, signed bool) {
	op, x, y := test.Op, test.Args[0], test.Args[1]
	if negated = relations[op]&equal != 0; negated {
		op = op.Negated()
	}
	if op == cmm.Lt || op == cmm.LtU {
		x, y = y, x
	}
	signed = c.fits(x, test.From, true) && c.fits(y, test.From, true) && (op <= cmm.Ge || test.From != c.loop.Lane)
	return x, y, negated, signed && (op <= cmm.Ge || c.bothUnsigned(test))
}

func (c *laneCoder) bothUnsigned(test ssa.Value) bool {
	return c.fits(test.Args[0], test.From, false) && c.fits(test.Args[1], test.From, false)
}

// compare gives a mask that is all ones where a comparison holds or, if negated, where it does not.
func (c *laneCoder) compare(test ssa.Value) (mask uint8, negated bool) {
	x, y, negated, signed := c.greaterForm(test)
	c.failed = c.failed || !signed && !c.bothUnsigned(test)
	a, b := c.name(x), c.name(y)
	if test.Op == cmm.Eq || test.Op == cmm.Ne {
		return c.binary(ssa.VectorEqual, a, b), test.Op == cmm.Ne
	}
	if !signed {
		sign := c.constant(1 << (c.width - 1))
		a, b = c.binary(ssa.VectorXor, a, sign), c.binary(ssa.VectorXor, b, sign)
	}
	return c.binary(ssa.VectorGreater, a, b), negated
}

func (c *laneCoder) choose(test ssa.Value, yes, no ssa.ID) uint8 {
	x, y, negated, signed := c.greaterForm(test)
	if signed && test.Op > cmm.Ne && (x == yes && y == no || x == no && y == yes) {
		extreme := ssa.VectorMax
		if x == yes == negated {
			extreme = ssa.VectorMin
		}
		if c.has(extreme, c.loop.Lane) {
			return c.binary(extreme, c.name(x), c.name(y))
		}
	}
	mask, negated := c.compare(test)
	if negated {
		yes, no = no, yes
	}
	if no == c.f.Int(0) {
		return c.binary(ssa.VectorAnd, mask, c.name(yes))
	}
	difference := c.binary(ssa.VectorXor, c.name(yes), c.name(no))
	return c.binary(ssa.VectorXor, c.binary(ssa.VectorAnd, difference, mask), c.name(no))
}

// assignRegisters replaces names by registers, and reports whether there are enough of each class.
func (c *laneCoder) assignRegisters() bool {
	var lastUse [math.MaxUint8]int
	var register [math.MaxUint8]uint8
	l := &c.loop
	for i, step := range l.Body {
		lastUse[step.A], lastUse[step.B] = i, i
	}
	for i := range l.Setup {
		name := &l.Setup[i].Dst
		register[*name], lastUse[*name], *name = uint8(i), len(l.Body), uint8(i)
	}
	l.Registers = len(l.Setup)
	var free []uint8
	release := func(name uint8, at int) {
		if name != 0 && lastUse[name] == at {
			free, lastUse[name] = append(free, register[name]), -1
		}
	}
	for i, step := range l.Body {
		release(step.A, i)
		switch n := len(free) - 1; {
		case step.Dst == 0 || step.Dst == l.Sum:
		case n >= 0:
			register[step.Dst], free = free[n], free[:n]
		default:
			register[step.Dst] = uint8(l.Registers)
			l.Registers++
		}
		release(step.B, i)
		l.Body[i].Dst, l.Body[i].A, l.Body[i].B = register[step.Dst], register[step.A], register[step.B]
	}
	l.Sum = register[l.Sum]
	words, floats := 2*len(l.Sizes)+len(c.arrays)+len(c.scalars), 0
	if l.Lane.IsFloat() {
		words, floats = words-len(c.scalars), len(c.scalars)
	}
	return words <= maxVectorWords && l.Registers+floats <= maxVectorRegisters
}

// finish gives the loop storage of its own.
func (c *laneCoder) finish() *ssa.VectorLoop {
	const shortBody = 6
	l := c.loop
	if c.loop = (ssa.VectorLoop{}); len(l.Body) <= shortBody {
		l.Repeats = 2
	}
	return &l
}
