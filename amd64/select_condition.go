package amd64

import (
	"math"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

var conditionOf = [...]condition{
	ir.Eq: equal, ir.Ne: notEqual,
	ir.Lt: less, ir.Le: lessOrEqual, ir.Gt: greater, ir.Ge: greaterOrEqual,
	ir.LtU: below, ir.LeU: belowOrEqual, ir.GtU: above, ir.GeU: aboveOrEqual,
	ir.AddOverflows: overflow, ir.SubOverflows: overflow, ir.MulOverflows: overflow,
	ir.FEq: floatEqual, ir.FNe: floatNotEqual, ir.FGt: above, ir.FGe: aboveOrEqual,
}

// flagSetter is an instruction that sets the flags, and the condition to read from them.
type flagSetter struct {
	mnemonic  mnemonic
	size      uint8
	condition condition
	x, y      ssa.ID // without y, imm
	imm       int64
	folds     bool // its last operand may be a folded load
}

func (s selector) SelectBranch(c mach.Comparison, result mach.VReg) {
	if result != 0 {
		s.checkedBranch(result, &c)
		return
	}
	f := s.flagsFor(c)
	s.finish(s.Emit(formBranch, f.mnemonic, f.size), &f)
}

// checkedBranch selects arithmetic and a branch on its overflow.
func (s selector) checkedBranch(dst mach.VReg, c *mach.Comparison) {
	m := [...]mnemonic{ir.AddOverflows: add, ir.SubOverflows: sub, ir.MulOverflows: imul}[c.Op]
	switch size, small := mach.Size(c.Type), c.Constant && fits32(c.K); {
	case small && m == imul:
		s.Emit(formUnaryImm, imul3, size).Def(dst).Operand(mach.UseOrSlot, s.Reg(c.X)).Imm(c.K)
	case small:
		s.Emit(formChecked, m, size).Operand(mach.DefOver, dst).Use(s.Reg(c.X)).Imm(c.K)
	case m == sub:
		s.Emit(formChecked, m, size).Operand(mach.DefOver, dst).Use(s.Reg(c.X)).Operand(mach.UseOrSlot, s.Reg(c.Y))
	default:
		s.Emit(formChecked, m, size).Def(dst).Use(s.Reg(c.X)).Operand(mach.UseOrSlot, s.Reg(c.Y))
	}
	when := overflow
	if c.Negated {
		when = when.negated()
	}
	s.Emit(formOnFlags, m, 0).ReadsFlags().Cond(uint8(when))
}

func (s selector) SelectCondition(dst mach.VReg, c mach.Comparison) {
	f := s.flagsFor(c)
	in := s.Emit(formSet, f.mnemonic, f.size).Def(dst)
	if f.condition.readsParity() {
		in.Temp(abi.Int)
	}
	s.finish(in, &f)
}

// carry selects x plus or minus y, by adc or sbb, if y is a condition that the carry flag can hold.
func (s selector) carry(m mnemonic, t ir.Type, dst mach.VReg, x, y ssa.ID) bool {
	if !s.Value(y).Op.IsCondition() || !s.Foldable(y) {
		return false
	}
	c := s.Compared(y)
	f := flagSetter{mnemonic: cmp, size: mach.Size(c.Type), x: c.X, y: c.Y, folds: c.Sole}
	switch {
	case !c.Op.IsComparison() || c.Constant && (!fits32(c.K) || !fits32(c.K+1) || c.K == -1):
		return false
	case c.IsZeroTest() && s.Value(c.X).Op != ir.And:
		f.y, f.imm, f.condition = 0, 1, [...]condition{ir.Eq: below, ir.Ne: aboveOrEqual}[c.Op]
	case !c.Op.IsUnsignedComparison():
		return false
	case c.Constant:
		f.y, f.imm, f.condition = 0, c.K, conditionOf[c.Op]
		switch f.condition {
		case belowOrEqual:
			f.imm, f.condition = c.K+1, below
		case above:
			f.imm, f.condition = c.K+1, aboveOrEqual
		}
	default:
		if c.Op == ir.GtU || c.Op == ir.LeU {
			c.Swap()
		}
		f.x, f.y, f.condition = c.X, c.Y, conditionOf[c.Op]
	}
	form := byWidth(t, formAdd32, formAdd64)
	if m == sbb {
		form = byWidth(t, formSub32, formSub64)
	}
	s.finish(s.Emit(form, f.mnemonic, f.size).Def(dst).Use(s.Reg(x)), &f)
	return true
}

func (s selector) SelectChoice(dst mach.VReg, v *ssa.Value) {
	word, x, y := v.Args[0], v.Args[1], v.Args[2]
	c := s.Tested(word)
	if v.Type.IsFloatOrVector() && c.Type == v.Type && !c.Negated && (c.Op == ir.FLt || c.Op == ir.FGt) {
		if c.X == y {
			c.Swap()
		}
		if c.X == x && c.Y == y {
			m := fmin
			if c.Op == ir.FGt {
				m = fmax
			}
			s.floatBinary(m, mach.Size(v.Type), dst, x, y)
			return
		}
	}
	if v.Type.IsFloatOrVector() {
		s.blend(dst, c, v)
		return
	}
	f := s.flagsFor(c)
	role := mach.Def
	if f.condition == floatNotEqual {
		f.condition, x, y = floatEqual, y, x
	}
	if f.condition == floatEqual {
		role = mach.DefOver // it reads y twice
	}
	in := s.Emit(byWidth(v.Type, formMove32, formMove64), f.mnemonic, f.size).Operand(role, dst).Use(s.Reg(x)).Use(s.Reg(y))
	if s.FollowsChoice(v) {
		in.Cond(uint8(f.condition)).ReadsFlags()
	} else {
		s.finish(in, &f)
	}
}

// blend chooses between floats by a mask, since no conditional move takes them.
func (s selector) blend(dst mach.VReg, c mach.Comparison, v *ssa.Value) {
	x, y, mask := v.Args[1], v.Args[2], s.NewReg(abi.Float)
	if c.Type == v.Type {
		if c.Op == ir.FGt || c.Op == ir.FGe {
			c.Swap()
		}
		if c.Negated != (c.Op == ir.FNe) {
			x, y = y, x
		}
		test := [...]int64{ir.FEq: lanesEqual, ir.FNe: lanesEqual, ir.FLt: lanesLess, ir.FLe: lanesAtMost}[c.Op]
		laneSelector{selector: s, width: xmmSize}.withImm(cmpp, mach.Size(c.Type), test, s.Reg(c.X), s.Reg(c.Y))
		s.RenameResult(mask)
	} else {
		truth, ones := s.NewReg(abi.Int), s.NewReg(abi.Int)
		s.SelectCondition(truth, c)
		s.Emit(formUnaryImm, imul3, 8).Def(ones).Use(truth).Imm(-1)
		s.Emit(formUnary, movq, 8).Def(mask).Use(ones)
	}
	isZero := func(id ssa.ID) bool { bits, ok := s.F.ConstBits(id); return ok && bits == 0 }
	part := func(m mnemonic, to mach.VReg, id ssa.ID) mach.VReg {
		s.Emit(formBinary, m, 8).Operand(mach.DefOver, to).Use(mask).Operand(s.wholeRegisterRole(id), s.Reg(id))
		return to
	}
	switch {
	case isZero(y):
		part(andps, dst, x)
	case isZero(x):
		part(andnps, dst, y)
	default:
		yes, no := part(andps, s.NewReg(abi.Float), x), part(andnps, s.NewReg(abi.Float), y)
		s.Emit(formBinary, orps, 8).Def(dst).Use(yes).Use(no)
	}
}

// finish adds the operands of f to the instruction that reads its flags.
func (s selector) finish(in mach.Building, f *flagSetter) {
	in.Cond(uint8(f.condition)).Imm(f.imm)
	last := f.x
	if f.mnemonic == add || f.mnemonic == imul || f.mnemonic == imul3 {
		in.Temp(abi.Int)
	}
	if f.y != 0 {
		in.Use(s.Reg(f.x))
		last = f.y
	}
	switch {
	case f.x == f.y || f.mnemonic == bt:
		in.Use(s.Reg(last))
	case f.folds && s.loads(last, f.size):
		in.Memory(s.MemoryOf(last))
	default:
		in.Operand(mach.UseOrSlot, s.Reg(last))
	}
}

func (s selector) flagsFor(c mach.Comparison) flagSetter {
	size := mach.Size(c.Type)
	swap := c.Op == ir.FLt || c.Op == ir.FLe // "below" would hold for NaN
	canSwap := c.Op.IsComparison() || c.Op == ir.AddOverflows || c.Op == ir.MulOverflows || c.Op == ir.FEq || c.Op == ir.FNe
	if canSwap && !c.Constant {
		swap = c.Sole && s.loads(c.X, size)
	}
	if swap {
		c.Swap()
	}
	f := flagSetter{mnemonic: cmp, size: size, condition: conditionOf[c.Op], x: c.X, y: c.Y, folds: c.Sole}
	small := c.Constant && fits32(c.K)
	switch {
	case c.Type.IsFloat():
		f.mnemonic = ucomi
	case c.Op == ir.AddOverflows && s.undoSum(&f, &c):
	case c.Op == ir.AddOverflows && small && fits32(-c.K):
		f.y, f.imm = 0, -c.K
	case c.Op == ir.AddOverflows:
		f.mnemonic = add
	case c.Op == ir.MulOverflows && small:
		f.mnemonic, f.y, f.imm, f.folds = imul3, 0, c.K, false
	case c.Op == ir.MulOverflows:
		f.mnemonic = imul
	case c.IsZeroTest() && c.Sole && s.testBits(&f):
	case c.Op.IsComparison() && c.Sole && s.compareNarrow(&f, c):
	case small:
		f.y, f.imm = 0, c.K
		if c.K == 0 && (!c.Sole || !s.loads(c.X, size)) {
			f.testSelf()
		}
	}
	if c.Negated {
		f.condition = f.condition.negated()
	}
	return f
}

// undoSum uses a sum that is at hand: x+y overflows just when taking y from the result does. That
// needs no temporary, and no instruction at all if the flags of the addition are still there.
func (s selector) undoSum(f *flagSetter, c *mach.Comparison) bool {
	sum := s.Earlier(ir.Add, c.Type, c.X, c.Y)
	if sum == 0 {
		return false
	}
	f.x = sum
	if c.Constant && fits32(c.K) {
		f.y, f.imm = 0, c.K
	}
	return true
}

// testSelf turns a comparison with 0 into a test, which the flags of arithmetic can often stand for.
func (f *flagSetter) testSelf() {
	f.mnemonic, f.y = test, f.x
	switch f.condition {
	case less:
		f.condition = sign
	case greaterOrEqual:
		f.condition = noSign
	}
}

// narrowed is the low bytes of a value, of which another is the extension.
type narrowed struct {
	id       ssa.ID
	t        ir.Type // Void if there are none
	isSigned bool
}

// narrow matches an extension of 8 or 16 bits that costs nothing to skip, in a comparison at type t.
func (s selector) narrow(id ssa.ID, t ir.Type) narrowed {
	switch v := s.Value(id); {
	case v.Op == ssa.Load && v.From.Size() < 4:
		return narrowed{id: id, t: v.From}
	case v.Op == ir.Sx && v.From.Size() < 4 && v.Type.Size() >= t.Size() && s.Foldable(id):
		return narrowed{v.Args[0], v.From, true}
	}
	switch x, mask, ok := s.WithConstant(id, ir.And, s.Value(id).Type); {
	case ok && mask == math.MaxUint8:
		return narrowed{id: x, t: ir.I8}
	case ok && mask == math.MaxUint16:
		return narrowed{id: x, t: ir.I16}
	}
	return narrowed{}
}

// compareNarrow compares bytes or halves as they are, and in memory if it can.
func (s selector) compareNarrow(f *flagSetter, c mach.Comparison) bool {
	x := s.narrow(c.X, c.Type)
	if x.t == ir.Void {
		return false
	}
	size, y := mach.Size(x.t), narrowed{}
	if c.Constant {
		k := x.t.Signed(uint64(c.K))
		fits := x.isSigned && k == c.K || !x.isSigned && uint64(c.K) <= x.t.Mask()
		if !fits || !fits8(k) || x.id == c.X && !s.loads(x.id, size) { // a 16-bit immediate stalls the decoder
			return false
		}
		f.imm = k
	} else {
		y = s.narrow(c.Y, c.Type)
		if y.t != x.t || y.isSigned != x.isSigned {
			return false
		}
		if s.loads(x.id, size) {
			x, y = y, x
			c.Op = c.Op.Swapped()
		}
	}
	f.size, f.x, f.y, f.condition = size, x.id, y.id, conditionOf[c.Op]
	if !x.isSigned {
		f.condition = f.condition.unsigned()
	}
	return true
}

// testBits selects the comparison of an And with 0.
func (s selector) testBits(f *flagSetter) bool {
	v := s.Value(f.x)
	if v.Op != ir.And || !s.Foldable(f.x) {
		return false
	}
	f.mnemonic, f.size = test, min(f.size, mach.Size(v.Type))
	f.x, f.y = s.Operands(v)
	if mask, ok := s.F.ConstBits(f.y); ok {
		s.testMask(f, mask&(math.MaxUint64>>(64-8*f.size)))
		return true
	}
	for range 2 {
		if bit := s.Value(f.y); bit.Op == ir.Shl && mach.Size(bit.Type) == f.size && s.Foldable(f.y) {
			if one, ok := s.Int(bit.Args[0], bit.Type); ok && one == 1 {
				f.testBit(f.x, s.ShiftCount(bit.Args[1], bit.Type))
				return true
			}
		}
		f.x, f.y = f.y, f.x
	}
	if s.loads(f.x, f.size) {
		f.x, f.y = f.y, f.x
	}
	return true
}

func (s selector) testMask(f *flagSetter, mask uint64) {
	switch x := s.Value(f.x); {
	case mask == 1 && (x.Op == ir.ShrL || x.Op == ir.ShrA) && s.Foldable(f.x):
		f.size = mach.Size(x.Type)
		if count, ok := s.Int(x.Args[1], x.Type); ok {
			f.testBit(x.Args[0], 0)
			f.imm = count & int64(x.Type.Bits()-1)
		} else {
			f.testBit(x.Args[0], s.ShiftCount(x.Args[1], x.Type))
		}
	case mask <= math.MaxUint8:
		f.size, f.y, f.imm = 1, 0, signed(int64(mask), 1)
	case mask <= math.MaxUint32:
		f.size, f.y, f.imm = 4, 0, signed(int64(mask), 4)
	case fits32(int64(mask)):
		f.y, f.imm = 0, int64(mask)
	case bits.OnesCount64(mask) == 1:
		f.testBit(f.x, 0)
		f.imm = int64(bits.TrailingZeros64(mask))
	}
}

// testBit turns a test against 0 into a bt, which leaves the bit in the carry flag.
func (f *flagSetter) testBit(x, number ssa.ID) {
	f.mnemonic, f.x, f.y = bt, x, number
	if f.condition == equal {
		f.condition = aboveOrEqual
	} else {
		f.condition = below
	}
}
