package csource

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/lower/portable"
)

func varName(v *portable.Var) string { return "v" + strconv.Itoa(v.Number) }

func heading(f *portable.Func) string {
	var params []string
	for _, v := range f.Params {
		params = append(params, typeName(v.Type)+" "+varName(v))
	}
	storage := "static "
	if f.Visible {
		storage = ""
	}
	if f.Cold {
		storage += "CMM_COLD "
	}
	return fmt.Sprintf("%s%s %s(%s)", storage, typeName(f.Result), funcName(f), parameterList(params))
}

func parameterList(params []string) string {
	if len(params) == 0 {
		return "void"
	}
	return strings.Join(params, ", ")
}

func (p *printer) function(f *portable.Func) {
	p.printf("\n%s {\n", heading(f))
	p.declareVars(f)
	isTarget := map[portable.Label]bool{}
	for i := range f.Body {
		for _, label := range targets(f.Body, i) {
			isTarget[label] = true
		}
	}
	p.file, p.line = "", 0
	for i := range f.Body {
		switch s := &f.Body[i]; {
		case s.Kind == portable.Place && isTarget[s.Labels[0]]:
			p.printf(" b%d:;", s.Labels[0])
		case s.Kind == portable.Place, s.Kind == portable.Goto && len(targets(f.Body, i)) == 0:
		default:
			p.standAt(s)
			p.printf(" %s", p.statement(s, targets(f.Body, i)))
		}
	}
	p.WriteString("\n}\n")
}

// targets are the labels of a branch, less a last one that comes next anyway.
func targets(body []portable.Stmt, i int) []portable.Label {
	s := &body[i]
	if s.Kind == portable.Place {
		return nil
	}
	last := len(s.Labels) - 1
	mayFallThrough := (s.Kind == portable.Goto || s.Kind == portable.If) && i+1 < len(body) && body[i+1].Kind == portable.Place
	if mayFallThrough && body[i+1].Labels[0] == s.Labels[last] {
		return s.Labels[:last]
	}
	return s.Labels
}

func (p *printer) declareVars(f *portable.Func) {
	isRead, usesArea := make([]bool, len(f.Params)+len(f.Vars)), false
	f.EachExpr(func(e *portable.Expr) {
		usesArea = usesArea || e.Op == portable.Area
		if e.Op == portable.Variable {
			isRead[e.Var.Number] = true
		}
	})
	if usesArea {
		p.printf("  u8 area[%d] CMM_ALIGNED(16);\n", f.AreaSize)
	}
	const varsInLine = 8
	for i, v := range f.Vars {
		if v.Volatile {
			p.WriteString(" volatile")
		}
		p.printf(" %s %s = 0;", typeName(v.Type), varName(v))
		if i%varsInLine == varsInLine-1 {
			p.WriteString("\n")
		}
	}
	for number, read := range isRead {
		if !read {
			p.printf(" (void)v%d;", number)
		}
	}
}

// standAt keeps the statements that come from one line of the source on one line.
func (p *printer) standAt(s *portable.Stmt) {
	switch {
	case s.File == "" || s.Line == 0 || s.File == p.file && s.Line == p.line+1:
		p.WriteString("\n")
	case s.File != p.file:
		p.printf("\n#line %d %s\n", s.Line, quote(s.File))
	case s.Line != p.line:
		p.printf("\n#line %d\n", s.Line)
	}
	p.file, p.line = s.File, s.Line
}

var orderings = [...]string{
	ir.SeqCst: "SEQ_CST", ir.Relaxed: "RELAXED", ir.Acquire: "ACQUIRE", ir.Release: "RELEASE", ir.AcqRel: "ACQ_REL",
}

var atomicMacros = map[portable.StmtKind]string{
	portable.AtomicLoad: "CMM_LOAD(", portable.AtomicStore: "CMM_STORE(", portable.Xchg: "CMM_XCHG(", portable.CmpXchg: "CMM_CMPXCHG(",
	portable.FetchAdd: "CMM_FETCH(add, ", portable.FetchAnd: "CMM_FETCH(and, ", portable.FetchOr: "CMM_FETCH(or, ", portable.FetchXor: "CMM_FETCH(xor, ",
}

func (p *printer) statement(s *portable.Stmt, targets []portable.Label) string {
	result := ""
	if s.Var != nil {
		result = varName(s.Var) + " = "
	}
	switch s.Kind {
	case portable.Assign:
		if s.Args[0].Var == s.Var {
			return ""
		}
		return result + p.bare(s.Args[0]) + ";"
	case portable.Store:
		return fmt.Sprintf("AT(%s, %s) = %s;", typeName(s.Args[1].Type), p.bare(s.Args[0]), p.bare(s.Args[1]))
	case portable.Call:
		return fmt.Sprintf("%s%s(%s);", result, p.callee(s), p.list(s.Args[1:]))
	case portable.Fence:
		if s.Order == ir.Relaxed {
			return "CMM_BARRIER();"
		}
		p.usesAtomics = true
		return "CMM_FENCE(" + orderings[s.Order] + ");"
	case portable.Prefetch:
		return "CMM_PREFETCH(" + p.list(s.Args) + ");"
	case portable.Syscall:
		p.usesSyscall = true
		return result + "cmm_syscall(" + p.list(s.Args) + ");"
	case portable.Goto, portable.If, portable.Switch:
		return p.branch(s, targets)
	case portable.Return:
		return "return " + p.list(s.Args) + ";"
	case portable.Unreachable:
		return "CMM_UNREACHABLE();"
	case portable.Jump:
		return "CMM_JUMP(" + p.list(s.Args) + ");"
	}
	p.usesAtomics = true
	return fmt.Sprintf("%s%s%s, %s, %s);", result, atomicMacros[s.Kind], typeName(s.Type), orderings[s.Order], p.list(s.Args))
}

func (p *printer) branch(s *portable.Stmt, targets []portable.Label) string {
	var text strings.Builder
	switch s.Kind {
	case portable.If:
		condition := p.expr(s.Args[0]) + " != 0"
		switch s.Likely {
		case ir.Likely:
			condition = "CMM_EXPECT(" + condition + ", 1)"
		case ir.Unlikely:
			condition = "CMM_EXPECT(" + condition + ", 0)"
		}
		fmt.Fprintf(&text, "if (%s) { goto b%d; }", condition, targets[0])
		targets = targets[1:]
	case portable.Switch:
		fmt.Fprintf(&text, "switch (%s) {", p.bare(s.Args[0]))
		for i, value := range s.Cases {
			fmt.Fprintf(&text, " case %du: goto b%d;", value, targets[i])
		}
		fmt.Fprintf(&text, " default: goto b%d; }", targets[len(s.Cases)])
		targets = nil
	}
	for _, label := range targets {
		fmt.Fprintf(&text, " goto b%d;", label)
	}
	return strings.TrimSpace(text.String())
}

func (p *printer) callee(s *portable.Stmt) string {
	named, result := s.DirectCallee(), "void"
	if named != nil && named.Func != nil {
		return funcName(named.Func)
	}
	if named != nil && named.IsImport() && libc.Is(named.Name, libc.GivesErrno) && len(s.Args) == 1 {
		p.usesErrno = true
		return "cmm_errno_location"
	}
	if s.Var != nil {
		result = typeName(s.Var.Type)
	}
	var params []string
	for _, arg := range s.Args[1:] {
		params = append(params, typeName(arg.Type))
	}
	if s.Callee.Fixed > 0 {
		params = append(params[:s.Callee.Fixed], "...")
	}
	list := parameterList(params)
	if s.Callee.MayBeVariadic {
		list += " CMM_DOTS"
	}
	if named == nil || !named.IsImport() {
		return fmt.Sprintf("((%s (*)(%s))%s)", result, list, p.expr(s.Args[0]))
	}
	attributes := ""
	if s.Callee.ReturnsTwice {
		attributes = " __attribute__((returns_twice))"
	}
	return p.importAs(named, result+" %s("+list+")", attributes)
}

func (p *printer) list(args []*portable.Expr) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = p.bare(arg)
	}
	return strings.Join(texts, ", ")
}

// infix is an operator of C.
type infix struct {
	operator string
	isSigned bool
}

var infixes = map[ir.Op]infix{
	ir.Add: {"+", false}, ir.Sub: {"-", false}, ir.Mul: {"*", false}, ir.And: {"&", false}, ir.Or: {"|", false}, ir.Xor: {"^", false},
	ir.Quot: {"/", true}, ir.Rem: {"%", true}, ir.DivU: {"/", false}, ir.ModU: {"%", false},
	ir.Shl: {"<<", false}, ir.ShrL: {">>", false}, ir.ShrA: {">>", true},
	ir.Eq: {"==", false}, ir.Ne: {"!=", false}, ir.Lt: {"<", true}, ir.Le: {"<=", true}, ir.Gt: {">", true}, ir.Ge: {">=", true},
	ir.LtU: {"<", false}, ir.LeU: {"<=", false}, ir.GtU: {">", false}, ir.GeU: {">=", false},
	ir.FEq: {"==", false}, ir.FNe: {"!=", false}, ir.FLt: {"<", false}, ir.FLe: {"<=", false}, ir.FGt: {">", false}, ir.FGe: {">=", false},
	ir.FAdd: {"+", false}, ir.FSub: {"-", false}, ir.FMul: {"*", false}, ir.FQuot: {"/", false},
}

// bare is expr without parentheses around the whole.
func (p *printer) bare(e *portable.Expr) string {
	if op, ok := infixes[e.Op]; ok && !op.isSigned && !e.Op.IsCondition() {
		return p.expr(e.Args[0]) + " " + op.operator + " " + p.expr(e.Args[1])
	}
	return p.expr(e)
}

// expr gives text that binds as tightly as a cast.
func (p *printer) expr(e *portable.Expr) string {
	t := typeName(e.Type)
	if op, ok := infixes[e.Op]; ok {
		switch {
		case op.isSigned:
			return fmt.Sprintf("(%s)(%s %s %s)", t, p.signed(e.Args[0]), op.operator, p.signed(e.Args[1]))
		case e.Op.IsCondition():
			return fmt.Sprintf("(%s)(%s %s %s)", t, p.expr(e.Args[0]), op.operator, p.expr(e.Args[1]))
		}
		return "(" + p.bare(e) + ")"
	}
	switch e.Op {
	case portable.Const:
		return literal(e.Type, e.Bits)
	case portable.Variable:
		return varName(e.Var)
	case portable.Area:
		return "(u64)area"
	case portable.Address:
		if e.Symbol.IsImport() {
			return "cmm_import(" + p.address(e.Symbol, int64(e.Bits)) + ")"
		}
		return p.address(e.Symbol, int64(e.Bits))
	case portable.Load:
		return fmt.Sprintf("AT(%s, %s)", t, p.bare(e.Args[0]))
	case portable.VolatileLoad:
		return fmt.Sprintf("*(volatile %s *)%s", t, p.expr(e.Args[0]))
	case ir.Neg:
		return "(-" + p.expr(e.Args[0]) + ")"
	case ir.Com:
		return "(~" + p.expr(e.Args[0]) + ")"
	case ir.Select:
		return fmt.Sprintf("(%s != 0 ? %s : %s)", p.expr(e.Args[0]), p.expr(e.Args[1]), p.expr(e.Args[2]))
	case ir.Lobits, ir.Zx, ir.F2F:
		return "(" + t + ")" + p.expr(e.Args[0])
	case ir.Sx, ir.I2F:
		return "(" + t + ")" + p.signed(e.Args[0])
	case ir.F2I:
		return fmt.Sprintf("(%s)(s%d)%s", t, e.Type.Bits(), p.expr(e.Args[0]))
	case ir.Bitcast:
		if e.Type.IsFloat() {
			return fmt.Sprintf("cmm_float%d(%s)", e.Type.Bits(), p.list(e.Args))
		}
		return fmt.Sprintf("cmm_bits%d(%s)", e.Type.Bits(), p.list(e.Args))
	}
	return fmt.Sprintf("(%s)cmm_%s%d(%s)", t, e.Op, e.Args[0].Type.Bits(), p.list(e.Args))
}

func (p *printer) signed(e *portable.Expr) string {
	return "(s" + strconv.Itoa(e.Type.Bits()) + ")" + p.expr(e)
}

func literal(t ir.Type, bits uint64) string {
	const mostDecimal, leastNormal = 9999, 0x1p-126 // some compilers misread the smallest floats
	if !t.IsFloat() {
		suffix := "u"
		if t == ir.I64 {
			suffix = "ull"
		}
		if bits > mostDecimal {
			return "0x" + strconv.FormatUint(bits, 16) + suffix
		}
		return strconv.FormatUint(bits, 10) + suffix
	}
	x := t.Float(bits)
	if bits != 0 && !(math.Abs(x) >= leastNormal && math.Abs(x) <= math.MaxFloat64) {
		return fmt.Sprintf("cmm_float%d(%#xu)", t.Bits(), bits)
	}
	text := strconv.FormatFloat(x, 'x', -1, t.Bits())
	if t == ir.F32 {
		text += "f"
	}
	return "(" + text + ")"
}
