package arm64

import (
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// conditionOf has, for floats, conditions that are false for NaN, but for FNe.
var conditionOf = [...]condition{
	ir.Eq: equal, ir.Ne: notEqual,
	ir.Lt: less, ir.Le: lessOrEqual, ir.Gt: greater, ir.Ge: greaterOrEqual,
	ir.LtU: lower, ir.LeU: lowerOrSame, ir.GtU: higher, ir.GeU: higherOrSame,
	ir.AddOverflows: overflow, ir.SubOverflows: overflow, ir.MulOverflows: notEqual,
	ir.FEq: equal, ir.FNe: notEqual, ir.FLt: minus, ir.FLe: lowerOrSame, ir.FGt: greater, ir.FGe: greaterOrEqual,
}

// flagSetter is an instruction that sets the flags, and the condition to read from them.
type flagSetter struct {
	mnemonic  mnemonic
	size, mod uint8
	condition condition
	x, y      mach.VReg // y may be 0
	imm       int64
}

// finish adds the operands of f to the instruction that reads its flags.
func (f *flagSetter) finish(in mach.Building) {
	in.Cond(uint8(f.condition) | f.mod<<4).Imm(f.imm).Use(f.x)
	if f.y != 0 {
		in.Use(f.y)
	}
}

func (s selector) SelectBranch(c mach.Comparison, result mach.VReg) {
	if result != 0 {
		s.checkedBranch(result, &c)
	} else if x, bit, when, ok := s.bitTest(&c); ok {
		s.Emit(formBranchBit, tst, 8).Use(s.Reg(x)).Imm(bit).Cond(uint8(when))
	} else if c.IsZeroTest() && s.testedAnd(&c) == nil {
		s.Emit(formBranchZero, cmp, mach.Size(c.Type)).Use(s.Reg(c.X)).Cond(uint8(conditionOf[c.Op]))
	} else {
		f := s.flagsFor(c)
		f.finish(s.Emit(formBranch, f.mnemonic, f.size))
	}
}

// testedAnd matches the comparison of a foldable And with 0.
func (s selector) testedAnd(c *mach.Comparison) *ssa.Value {
	if v := s.Value(c.X); c.IsZeroTest() && v.Op == ir.And && s.Foldable(c.X) {
		return v
	}
	return nil
}

// bitTest matches a comparison that holds when one bit of x is equal, or notEqual, to 0.
func (s selector) bitTest(c *mach.Comparison) (x ssa.ID, bit int64, when condition, ok bool) {
	if c.Constant && (c.K == 0 && (c.Op == ir.Lt || c.Op == ir.Ge) || c.K == -1 && (c.Op == ir.Le || c.Op == ir.Gt)) {
		if c.Op == ir.Lt || c.Op == ir.Le {
			when = notEqual
		}
		return c.X, int64(c.Type.Bits() - 1), when, true
	}
	v := s.testedAnd(c)
	if v == nil {
		return 0, 0, 0, false
	}
	x, y := s.Operands(v)
	mask, constant := s.F.ConstBits(y)
	mask &= v.Type.Mask() & c.Type.Mask()
	if !constant || bits.OnesCount64(mask) != 1 {
		return 0, 0, 0, false
	}
	bit = int64(bits.TrailingZeros64(mask))
	if o := s.shiftedOperand(x, v.Type, false); o.mod != shiftLeft && bit+o.amount < int64(v.Type.Bits()) {
		x, bit = o.id, bit+o.amount
	}
	return x, bit, conditionOf[c.Op], true
}

func (s selector) SelectCondition(dst mach.VReg, c mach.Comparison) {
	f := s.flagsFor(c)
	f.finish(s.Emit(formSet, f.mnemonic, f.size).Def(dst))
}

// arm is a side of a choice: what csel, or one of the three after it, makes of a value or of 0.
type arm struct {
	id ssa.ID
	by mnemonic
}

func (s selector) armOf(id ssa.ID, t ir.Type) arm {
	if t.IsFloatOrVector() {
		return arm{id, csel}
	}
	if k, ok := s.Int(id, t); ok && -1 <= k && k <= 1 {
		return arm{0, [...]mnemonic{csinv, csel, csinc}[k+1]}
	}
	if x, k, ok := s.WithConstant(id, ir.Add, t); ok && k == 1 {
		return arm{x, csinc}
	}
	if v := s.Inner(id, ir.Com, t); v != nil {
		return arm{v.Args[0], csinv}
	}
	if v := s.Inner(id, ir.Neg, t); v != nil {
		return arm{v.Args[0], csneg}
	}
	return arm{id, csel}
}

func (s selector) SelectChoice(dst mach.VReg, v *ssa.Value) {
	f, x, y := s.flagsFor(s.Tested(v.Args[0])), s.armOf(v.Args[1], v.Type), s.armOf(v.Args[2], v.Type)
	if x.by != csel && y.by == csel {
		x, y, f.condition = y, x, f.condition.negated()
	} else if x.by != csel {
		x.id = v.Args[1]
	}
	s.choose(dst, v.Type, &f, x.id, y)
}

// choose selects x, or 0 if there is none, where the condition of f holds, and else y.
func (s selector) choose(dst mach.VReg, t ir.Type, f *flagSetter, x ssa.ID, y arm) {
	kind := formChoice | form(slices.Index(choiceMnemonics, y.by))
	if t.Size() == 8 {
		kind |= choiceWide
	}
	if x == 0 {
		kind |= choiceZeroX
	}
	if y.id == 0 {
		kind |= choiceZeroY
	}
	in := s.Emit(kind, f.mnemonic, f.size).Def(dst)
	for _, id := range [...]ssa.ID{x, y.id} {
		if id != 0 {
			in.Use(s.Reg(id))
		}
	}
	f.finish(in)
}

// increment selects x+y if y is a condition.
func (s selector) increment(t ir.Type, dst mach.VReg, x, y ssa.ID) bool {
	if !s.Value(y).Op.IsCondition() || !s.Foldable(y) {
		return false
	}
	f := s.flagsFor(s.Compared(y))
	f.condition = f.condition.negated()
	s.choose(dst, t, &f, x, arm{x, csinc})
	return true
}

// checkedBranch selects arithmetic and a branch on its overflow.
func (s selector) checkedBranch(dst mach.VReg, c *mach.Comparison) {
	when := conditionOf[c.Op]
	if c.Negated {
		when = when.negated()
	}
	if c.Op == ir.MulOverflows {
		f := s.productFits(c, dst)
		f.condition = when
		f.finish(s.Emit(formBranch, f.mnemonic, f.size))
		return
	}
	m := adds
	if c.Op == ir.SubOverflows {
		m = subs
	}
	if c.Constant && isAddend(abs(c.K)) {
		if c.K < 0 {
			m = withNegation[m]
		}
		s.plain(withImm[m], c.Type, dst, s.Reg(c.X)).Imm(abs(c.K))
	} else {
		s.plain(m, c.Type, dst, s.Reg(c.X), s.Reg(c.Y))
	}
	s.Emit(formOnFlags, m, 0).ReadsFlags().Cond(uint8(when))
}

// flagsFor may select instructions, so it comes before the instruction that reads the flags.
func (s selector) flagsFor(c mach.Comparison) flagSetter {
	var f flagSetter
	switch and := s.testedAnd(&c); {
	case c.Type.IsFloat():
		f = flagSetter{mnemonic: fcmpZero, size: mach.Size(c.Type), x: s.Reg(c.X)}
		if k, ok := s.F.ConstBits(c.Y); !ok || k != 0 {
			f.mnemonic, f.y = fcmp, s.Reg(c.Y)
		}
	case c.Op == ir.MulOverflows:
		f = s.productFits(&c, 0)
	case and != nil:
		f = s.testBits(and, ir.Narrower(and.Type, c.Type))
	default:
		f = s.compare(&c)
	}
	f.condition = conditionOf[c.Op]
	if c.Negated {
		f.condition = f.condition.negated()
	}
	return f
}

// compare may exchange the sides of c.
func (s selector) compare(c *mach.Comparison) flagSetter {
	m, size := cmp, mach.Size(c.Type)
	if c.Op == ir.AddOverflows {
		m = cmn
	}
	if c.Constant && isAddend(abs(c.K)) {
		if c.K < 0 {
			m = withNegation[m]
		}
		return flagSetter{mnemonic: withImm[m], size: size, x: s.Reg(c.X), imm: abs(c.K)}
	}
	o := operand{id: c.Y}
	if c.Op.IsComparison() && c.Sole {
		if !s.arithmeticOperand(c.X, c.Type).isPlain() {
			c.Swap()
		}
		o = s.arithmeticOperand(c.Y, c.Type)
	}
	return flagSetter{mnemonic: o.formOf(m), size: size, x: s.Reg(c.X), y: s.Reg(o.id), mod: o.mod, imm: o.amount}
}

func (s selector) testBits(v *ssa.Value, t ir.Type) flagSetter {
	x, y := s.Operands(v)
	if k, ok := s.Int(y, t); ok && isBitmask(k, mach.Size(t)) {
		return flagSetter{mnemonic: tstImm, size: mach.Size(t), x: s.Reg(x), imm: int64(uint64(k) & t.Mask())}
	}
	return flagSetter{mnemonic: tst, size: mach.Size(t), x: s.Reg(x), y: s.Reg(y)}
}

// productFits compares the whole product with its low half, sign-extended. It puts that
// half in low, if there is one.
func (s selector) productFits(c *mach.Comparison, low mach.VReg) flagSetter {
	x, y := s.Reg(c.X), s.Reg(c.Y)
	if c.Type == ir.I32 {
		product := s.step(smull, ir.I32, x, y)
		if low != 0 {
			s.plain(mov, ir.I32, low, product)
		}
		return flagSetter{mnemonic: cmpExt, size: 8, x: product, y: product, mod: signedExtension + 2}
	}
	if low == 0 {
		low = s.NewReg(abi.Int)
	}
	s.plain(mul, ir.I64, low, x, y)
	return flagSetter{mnemonic: cmp, size: 8, x: s.step(smulh, ir.I64, x, y), y: low, mod: shiftArithmetic, imm: 63}
}
