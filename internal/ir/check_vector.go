package ir

import (
	"fmt"
	"slices"
	"strings"
)

// An operation on scalars applies to each lane of vectors, and a LaneOp has types of its own. Wherever one takes
// a vector, a scalar of the type of its lanes stands for that in every lane.

// isOnVectors reports whether e is typed in this file.
func (c *checker) isOnVectors(e *Expr) bool {
	exprs := c.p.Exprs
	return e.Op >= FirstLaneOp || exprs[e.Args[0]].Type.IsVector() || exprs[e.Args[1]].Type.IsVector() || exprs[e.Args[2]].Type.IsVector()
}

func (c *checker) typeVectorOp(e *Expr) Type {
	op := e.Op.LaneOp()
	switch {
	case op == LaneList:
		return I64 // its LaneMake types its scalars
	case op == LaneMake:
		c.checkMake(e)
		return e.Type
	case slices.ContainsFunc(e.Operands(), func(id ExprID) bool { return c.p.Exprs[id].Type == Void }):
		return Void
	case op == 0:
		return c.typeOnEachLane(e)
	case op == LaneCRC:
		c.expectOperand(e, 0, I32)
		c.expectInteger(e.Args[1], "what %crc32c reads")
		return I32
	}
	return c.typeLaneOp(e, op)
}

// VectorOperand is the type of the vectors on which an expression works: the first among its operands, but for
// a mask. It is Void if there is none.
func (p *Proc) VectorOperand(e *Expr) Type {
	found := Void
	for i, id := range e.Operands() {
		t := p.Exprs[id].Type
		isMask := e.Op.LaneOp() != 0 && e.Op.LaneOp().Operands()[i] == 'm'
		if t.IsVector() && !isMask {
			return t
		} else if t.IsVector() {
			found = t
		}
	}
	return found
}

// expectOperand takes a vector of the wanted type, or one of its lanes.
func (c *checker) expectOperand(e *Expr, i int, want Type) {
	if id := e.Args[i]; c.p.Exprs[id].Type != want && !c.fits(id, want.Lane()) {
		c.mismatch(id, want, "operand %d of %s", i+1, e.operator())
	}
}

func (c *checker) typeOnEachLane(e *Expr) Type {
	t, rule, first := c.p.VectorOperand(e), ops[e.Op].typing, 0
	lane, operands := t.Lane(), e.Operands()
	wantsFloats := rule == floatArith || rule == floatToWord || rule == floatToInt
	switch {
	case rule == intToInt || rule == floatToFloat || (rule == intToFloat || rule == floatToInt) && e.Type.Lane().Size() != lane.Size():
		c.errorf(e.Pos, "%s would change the size of a vector; use %%widen, %%narrow or their kin", e.operator())
		return Void
	case e.Op.IsDivision() || rule == sameBits && lane.IsNarrow():
		c.errorf(e.Pos, "%s does not take %s", e.operator(), t)
		return Void
	case rule == choice && c.p.Exprs[e.Args[0]].Type.IsVector():
		c.errorf(e.Pos, "the condition of %%select must be a scalar; choose by a mask with %%blend")
		return Void
	case rule == choice:
		c.expectInteger(e.Args[0], "a condition")
		first = 1
	case rule != sameBits && wantsFloats != lane.IsFloat():
		c.wrongClass(e, t)
		return Void
	case rule == intShift && !c.p.Exprs[e.Args[1]].Type.IsVector():
		c.expectInteger(e.Args[1], "a shift count")
		operands = operands[:1]
	}
	for i := first; i < len(operands); i++ {
		c.expectOperand(e, i, t)
	}
	switch {
	case rule == intToFloat, rule == sameBits && !lane.IsFloat():
		return t.WithLanes(floatOfSize(lane.Size()))
	case rule == floatArith, rule == choice:
		return t
	}
	return t.MaskType()
}

func (c *checker) typeLaneOp(e *Expr, op LaneOp) Type {
	t := c.p.VectorOperand(e)
	switch {
	case t == Void:
		c.errorf(e.Pos, "%s takes vectors, and is given none", e.operator())
		return Void
	case !op.Takes(t.Lane()):
		var names []string
		for _, lane := range laneOps[op].lanes {
			names = append(names, lane.String())
		}
		c.errorf(e.Pos, "%s takes lanes of %s, not %s", e.operator(), strings.Join(names, " or "), t.Lane())
		return Void
	case op == LaneHalf && t.Size() != MaxVectorSize:
		c.errorf(e.Pos, "%%half takes a vector of 256 bits, not %s", t)
		return Void
	case op == LaneJoin && (t.Size() != BlockSize || t.HasBestWidth()):
		c.errorf(e.Pos, "%%join takes vectors of 128 bits, not %s", t)
		return Void
	}
	for i, letter := range op.Operands() {
		switch letter {
		case 'v':
			c.expectOperand(e, i, t)
		case 's':
			c.expectOperand(e, i, t.Lane())
		case 'w':
			c.expectOperand(e, i, I64)
		case 'n':
			c.checkNumber(e, i, t)
		default:
			c.expectOperand(e, i, t.MaskType())
		}
	}
	if op == LaneShuffle && !c.isConstantVector(e.Args[2]) {
		c.errorf(c.p.Exprs[e.Args[2]].Pos, "the pattern of %%shuffle must be a list of constants, such as bits32x4(0, 4, 1, 5)")
	}
	return op.resultFor(t)
}

func (c *checker) checkNumber(e *Expr, i int, t Type) {
	least, most := int64(0), int64(t.Lanes()-1)
	switch e.Op.LaneOp() {
	case LaneSlide:
		least = -most
	case LaneCarrylessMul:
		most = 3
	case LaneZip, LaneHalf, LaneWiden, LaneWidenU, LaneWideFloat:
		most = 1
	}
	id := e.Args[i]
	c.expectWord(id, "this operand")
	if n, ok := c.constant(id); !ok || int64(n) < least || int64(n) > most {
		c.errorf(c.p.Exprs[id].Pos, "the last operand of %s must be a constant from %d to %d", e.operator(), least, most)
	}
}

// Listed appends the scalars of a LaneList, or else the expression itself.
func (p *Proc) Listed(list []ExprID, id ExprID) []ExprID {
	if e := &p.Exprs[id]; e.Kind == ExprOp && e.Op == LaneList.Op() {
		return p.Listed(p.Listed(list, e.Args[0]), e.Args[1])
	}
	return append(list, id)
}

// AddList joins some scalars as the operand of a LaneMake.
func (p *Proc) AddList(scalars []ExprID, pos Pos) ExprID {
	if len(scalars) == 1 {
		return scalars[0]
	}
	first, second := p.AddList(scalars[:len(scalars)/2], pos), p.AddList(scalars[len(scalars)/2:], pos)
	return p.AddExpr(Expr{Kind: ExprOp, Op: LaneList.Op(), Type: I64, Pos: pos, Args: [3]ExprID{first, second}})
}

func (c *checker) checkMake(e *Expr) {
	if c.p.Exprs[e.Args[0]].Type.IsVector() {
		return
	}
	scalars := c.p.Listed(nil, e.Args[0])
	if e.Type.Lanes()%len(scalars) != 0 {
		c.errorf(e.Pos, "%s", ListMistake(e.Type, len(scalars)))
	}
	for i, id := range scalars {
		if !c.fits(id, e.Type.Lane()) {
			c.mismatch(id, e.Type.Lane(), "lane %d of %s", i, e.Type)
		}
	}
}

// ListMistake is the message for a number of scalars that cannot be repeated to fill a vector.
func ListMistake(t Type, count int) string {
	return fmt.Sprintf("%s takes a list whose length divides %d, and is given %d", t, t.Lanes(), count)
}

func (c *checker) isConstantVector(id ExprID) bool {
	if e := &c.p.Exprs[id]; e.Kind == ExprOp && e.Op == LaneMake.Op() {
		id = e.Args[0]
	}
	return !slices.ContainsFunc(c.p.Listed(nil, id), func(lane ExprID) bool {
		_, ok := c.constant(lane)
		return !ok
	})
}

// checkVectorStore takes an address, a mask or a count, and a vector.
func (c *checker) checkVectorStore(call *Call, name string) {
	c.expectWord(call.Args[0], "an address")
	t := c.settle(call.Args[2], Void)
	which := I64
	switch {
	case t == Void:
		return
	case !t.IsVector():
		c.errorf(c.p.Exprs[call.Args[2]].Pos, "%s stores a vector, not %s", name, t)
		return
	case call.Prim == PrimStoreMasked:
		which = t.MaskType()
	}
	if !c.fits(call.Args[1], which) {
		c.mismatch(call.Args[1], which, "argument 2 of %s", name)
	}
}

// cVectorRegisters is how many floats and vectors C takes in registers, on every target.
const cVectorRegisters = 8

// checkCTypes allows a vector only where C has it in a register, whatever the CPU.
func (c *checker) checkCTypes(pos Pos, types []Type) {
	floats := 0
	for _, t := range types {
		if t.IsFloatOrVector() {
			floats++
		}
		switch {
		case !t.IsVector():
		case t.Size() != BlockSize || t.HasBestWidth():
			c.errorf(pos, "C takes and gives vectors of 128 bits, not %s; pass an address instead", t)
		case floats > cVectorRegisters:
			c.errorf(pos, "a vector for C must be among the first %d floats and vectors", cVectorRegisters)
		}
	}
}

// checkVectorsPassed follows the typing of a statement that has a call.
func (c *checker) checkVectorsPassed(s *Stmt, call *Call) {
	p := c.p
	for _, id := range call.Frame {
		if p.Exprs[id].Type.IsVector() {
			c.errorf(p.Exprs[id].Pos, "a frame holds words, not %s", p.Exprs[id].Type)
		}
	}
	args, results := make([]Type, len(call.Args)), p.localTypes(call.Results)
	for i, id := range call.Args {
		args[i] = p.Exprs[id].Type
	}
	hasBestWidth := slices.ContainsFunc(args, Type.HasBestWidth) || slices.ContainsFunc(results, Type.HasBestWidth)
	switch callee := c.procAt(call.Target); {
	case s.Kind == StmtCCall, s.Kind == StmtReturn && p.IsCFunction():
		c.checkCTypes(s.Pos, args)
		c.checkCTypes(s.Pos, results)
	case s.Kind != StmtCall && s.Kind != StmtJump:
	case hasBestWidth && p.Hints.Has(Multiversion) != (callee != nil && callee.Hints.Has(Multiversion)):
		c.errorf(s.Pos, "a vector of the best width can pass to or from a multiversion procedure only in a direct call from another")
	}
}

// checkVectorsReceived is for the heading of a procedure.
func (c *checker) checkVectorsReceived() {
	p := c.p
	if p.IsCFunction() {
		c.checkCTypes(p.Pos, p.localTypes(p.Params))
	}
	for _, id := range p.Fields {
		if field := &p.Locals[id]; field.Type.IsVector() {
			c.errorf(field.Pos, "a frame holds words, not %s", field.Type)
		}
	}
}

// HasVectors reports whether p has any, or an operation that is described with theirs.
func (p *Proc) HasVectors() bool {
	return slices.ContainsFunc(p.Locals, func(l Local) bool { return l.Type.IsVector() }) ||
		slices.ContainsFunc(p.Exprs, func(e Expr) bool { return e.Type.IsVector() || e.Op >= FirstLaneOp })
}

// LaneCallOf reads an expression that lowering has left for a target. Such a one has the type of its lanes in
// its first operand, or for LaneCRC in its second, and ends with its number if that is not 0.
func (p *Proc) LaneCallOf(e *Expr) (call LaneCall, operands []ExprID) {
	op, first := e.Op.LaneOp(), p.Exprs[e.Args[0]].Type
	call = LaneCall{Op: op, Lane: first.Lane().Plain(), Bytes: max(BlockSize, first.Size(), e.Type.Size())}
	if op == LaneCRC {
		call.Lane = p.Exprs[e.Args[1]].Type.Plain()
	}
	operands, count := e.Operands(), len(strings.TrimSuffix(op.Operands(), "n"))
	if len(operands) > count {
		call.N = int(p.Exprs[operands[count]].Bits())
	}
	return call, operands[:count]
}
