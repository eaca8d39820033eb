package gopackage

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// Go works out an expression of constants exactly, and refuses one that overflows. So those are folded here. Each
// result of float arithmetic is converted to its own type, which forbids Go to fuse it with another.

func typeName(t ir.Type) string {
	if t.IsFloat() {
		return fmt.Sprint("float", t.Bits())
	}
	return fmt.Sprint("uint", t.Bits())
}

func number(k uint64) string {
	if k <= math.MaxUint16 {
		return strconv.FormatUint(k, 10)
	}
	return fmt.Sprintf("%#x", k)
}

func (w *procPrinter) literal(t ir.Type, bits uint64) string {
	if !t.IsFloat() {
		return typeName(t) + "(" + number(bits&t.Mask()) + ")"
	}
	if x := t.Float(bits); x != 0 && !math.IsInf(x, 0) && !math.IsNaN(x) {
		return typeName(t) + "(" + strconv.FormatFloat(x, 'g', -1, t.Bits()) + ")"
	}
	return w.from("math", fmt.Sprintf("Float%dfrombits(%s)", t.Bits(), number(bits)))
}

// exprAs cuts or zero-extends an integer.
func (w *procPrinter) exprAs(t ir.Type, id ir.ExprID) string {
	if bits, ok := w.p.ConstantValue(id); ok {
		return w.literal(t, bits)
	}
	if w.p.Exprs[id].Type == t {
		return w.expr(id)
	}
	return typeName(t) + "(" + w.expr(id) + ")"
}

func (w *procPrinter) signed(id ir.ExprID) string {
	t := w.p.Exprs[id].Type
	if bits, ok := w.p.ConstantValue(id); ok {
		return fmt.Sprintf("int%d(%d)", t.Bits(), t.Signed(bits))
	}
	return fmt.Sprintf("int%d(%s)", t.Bits(), w.expr(id))
}

func (w *procPrinter) expr(id ir.ExprID) string {
	e := &w.p.Exprs[id]
	if bits, ok := w.p.ConstantValue(id); ok {
		return w.literal(e.Type, bits)
	}
	switch {
	case e.Kind == ir.ExprLocal:
		w.isRead[e.Local()] = true
		return w.local(e.Local())
	case e.Kind == ir.ExprSymbol:
		b, offset := w.data.locate(e.Symbol())
		return fmt.Sprintf("(%s + %d)", plainName(b), offset)
	case e.Kind == ir.ExprLoad:
		loaded := fmt.Sprintf("%s(%s)", w.helper(fmt.Sprint("Load", e.Type.Bits())), w.expr(e.Args[0]))
		if e.Type.IsFloat() {
			return w.from("math", fmt.Sprintf("Float%dfrombits(%s)", e.Type.Bits(), loaded))
		}
		return loaded
	case e.Op.IsCondition():
		return w.helper("Truth") + w.condition(id)
	case e.Op == ir.Select:
		return fmt.Sprintf("%s(%s, %s, %s)", w.helper("Select"), w.condition(e.Args[0]), w.expr(e.Args[1]), w.expr(e.Args[2]))
	}
	return w.operation(e)
}

// condition is a bool in parentheses.
func (w *procPrinter) condition(id ir.ExprID) string {
	e := &w.p.Exprs[id]
	if bits, ok := w.p.ConstantValue(id); ok {
		return "(" + strconv.FormatBool(bits != 0) + ")"
	}
	if e.Kind == ir.ExprOp && e.Op.IsCondition() {
		return "(" + w.operation(e) + ")"
	}
	return "(" + w.expr(id) + " != 0)"
}

// operations has the text of each, in which these stand for something:
//
//	$0 $1 $2   an operand          %0 %1  the same as a signed number
//	$n         a count of shifts   $d     operand 0 as a float64
//	$T         the result's type   $W     the width of operand 0, and $R that of the result
//	@Name      one of the helpers
var operations = map[ir.Op]string{
	ir.Add: "($0 + $1)", ir.Sub: "($0 - $1)", ir.Mul: "($0 * $1)", ir.Neg: "(-$0)",
	ir.And: "($0 & $1)", ir.Or: "($0 | $1)", ir.Xor: "($0 ^ $1)", ir.Com: "(^$0)",
	ir.Quot: "$T(%0 / %1)", ir.Rem: "$T(%0 % %1)", ir.DivU: "($0 / $1)", ir.ModU: "($0 % $1)",
	ir.MulHi: "$T(@High(int64(%0), int64(%1), $W))", ir.MulHiU: "$T(@HighU(uint64($0), uint64($1), $W))",
	ir.Shl: "($0 << $n)", ir.ShrL: "($0 >> $n)", ir.ShrA: "$T(%0 >> $n)",
	ir.RotL: "bits.RotateLeft$W($0, int($n))", ir.RotR: "bits.RotateLeft$W($0, -int($n))",

	ir.Eq: "$0 == $1", ir.Ne: "$0 != $1", ir.LtU: "$0 < $1", ir.LeU: "$0 <= $1", ir.GtU: "$0 > $1", ir.GeU: "$0 >= $1",
	ir.Lt: "%0 < %1", ir.Le: "%0 <= %1", ir.Gt: "%0 > %1", ir.Ge: "%0 >= %1",
	ir.FEq: "$0 == $1", ir.FNe: "$0 != $1", ir.FLt: "$0 < $1", ir.FLe: "$0 <= $1", ir.FGt: "$0 > $1", ir.FGe: "$0 >= $1",
	ir.AddOverflows: "@AddOverflows(%0, %1)", ir.SubOverflows: "@SubOverflows(%0, %1)", ir.MulOverflows: "@MulOverflows(%0, %1, $W)",

	ir.FAdd: "$T($0 + $1)", ir.FSub: "$T($0 - $1)", ir.FMul: "$T($0 * $1)", ir.FQuot: "$T($0 / $1)",
	ir.FNeg: "(-$0)", ir.FAbs: "@Abs$W($0)", ir.FSqrt: "$T(math.Sqrt($d))", ir.FMA: "math.FMA($0, $1, $2)",
	ir.FFloor: "$T(math.Floor($d))", ir.FCeil: "$T(math.Ceil($d))", ir.FTrunc: "$T(math.Trunc($d))", ir.FRound: "$T(math.RoundToEven($d))",

	ir.Lobits: "$T($0)", ir.Zx: "$T($0)", ir.Sx: "$T(%0)", ir.F2F: "$T($0)", ir.I2F: "$T(%0)", ir.F2I: "$T(@ToInt($d, $R))",

	ir.Popcnt: "uint64(bits.OnesCount$W($0))", ir.Clz: "uint64(bits.LeadingZeros$W($0))", ir.Ctz: "uint64(bits.TrailingZeros$W($0))",
	ir.Bswap: "bits.ReverseBytes$W($0)", ir.Bitrev: "bits.Reverse$W($0)",
}

func (w *procPrinter) operation(e *ir.Expr) string {
	form := operations[e.Op]
	switch {
	case e.Op == ir.Bitcast && e.Type.IsFloat():
		form = "math.Float$Wfrombits($0)"
	case e.Op == ir.Bitcast:
		form = "math.Float$Wbits($0)"
	case form == "":
		panic("plain Go lacks %" + e.Op.String())
	}
	for _, pkg := range []string{"bits", "math"} {
		if strings.Contains(form, pkg+".") {
			w.imports[pkg] = true
		}
	}
	form = strings.ReplaceAll(form, "$W", strconv.Itoa(w.p.Exprs[e.Args[0]].Type.Bits()))
	var text strings.Builder
	for i := 0; i < len(form); i++ {
		switch c := form[i]; {
		case c == '@':
			name, _, _ := strings.Cut(form[i+1:], "(")
			text.WriteString(w.helper(name))
			i += len(name)
		case c == '$':
			i++
			text.WriteString(w.field(e, form[i]))
		case c == '%' && form[i+1] != ' ':
			i++
			text.WriteString(w.signed(e.Args[form[i]-'0']))
		default:
			text.WriteByte(c)
		}
	}
	return text.String()
}

func (w *procPrinter) field(e *ir.Expr, letter byte) string {
	switch letter {
	case 'T':
		return typeName(e.Type)
	case 'R':
		return strconv.Itoa(e.Type.Bits())
	case 'd':
		return "float64(" + w.expr(e.Args[0]) + ")"
	case 'n':
		mask := uint64(e.Type.Bits() - 1)
		if count, ok := w.p.ConstantValue(e.Args[1]); ok {
			return number(count & mask)
		}
		return fmt.Sprintf("(%s & %d)", w.expr(e.Args[1]), mask)
	}
	return w.expr(e.Args[letter-'0'])
}
