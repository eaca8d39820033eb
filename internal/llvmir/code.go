package llvmir

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/portable"
)

func (p *printer) function(f *portable.Func) {
	var params []string
	for _, v := range f.Params {
		params = append(params, fmt.Sprintf("%s %%p%d", typeName(v.Type), v.Number))
	}
	linkage, attributes := "internal ", "#0"
	if f.Visible {
		linkage = ""
	}
	if f.Cold {
		attributes = "cold #0"
	}
	p.printf("\ndefine %s%s %s(%s) %s {\n", linkage, typeName(f.Result), funcName(f), strings.Join(params, ", "), attributes)
	p.temporaries, p.inBlock = 0, true
	if f.AreaSize > 0 {
		p.do("%%area = alloca [%d x i8], align 16", f.AreaSize)
	}
	for _, v := range slices.Concat(f.Params, f.Vars) {
		p.do("%%v%d = alloca %s", v.Number, typeName(v.Type))
	}
	for _, v := range f.Params {
		p.assign(v, "%p"+strconv.Itoa(v.Number))
	}
	for i := range f.Body {
		p.statement(&f.Body[i])
	}
	if p.inBlock {
		p.end("unreachable")
	}
	p.printf("}\n")
}

// do prints an instruction.
func (p *printer) do(format string, args ...any) { p.printf("  "+format+"\n", args...) }

// end prints the last one of a block.
func (p *printer) end(format string, args ...any) {
	p.do(format, args...)
	p.inBlock = false
}

// compute prints one that has a result, and returns the name of that.
func (p *printer) compute(format string, args ...any) string {
	p.temporaries++
	name := "%t" + strconv.Itoa(p.temporaries)
	p.do("%s = %s", name, fmt.Sprintf(format, args...))
	return name
}

func volatile(is bool) string {
	if is {
		return "volatile "
	}
	return ""
}

func (p *printer) assign(v *portable.Var, value string) {
	p.do("store %s%s %s, ptr %%v%d", volatile(v.Volatile), typeName(v.Type), value, v.Number)
}

func (p *printer) statement(s *portable.Stmt) {
	switch s.Kind {
	case portable.Assign:
		p.assign(s.Var, p.expr(s.Args[0]))
	case portable.Store:
		p.do("store %s, ptr %s, align 1", p.typed(s.Args[1]), p.pointer(s.Args[0]))
	case portable.Call:
		p.call(s)
	case portable.Fence:
		if s.Order == ir.Relaxed {
			p.do(`call void asm sideeffect "", "~{memory}"()`)
		} else {
			p.do("fence %s", orderings[s.Order])
		}
	case portable.Prefetch:
		p.declarations["@llvm.prefetch"] = "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)"
		p.do("call void @llvm.prefetch.p0(ptr %s, i32 0, %s, i32 1)", p.pointer(s.Args[0]), p.typed(s.Args[1]))
	case portable.Syscall:
		p.syscall(s)
	case portable.Place:
		if p.inBlock {
			p.end("br label %%b%d", s.Labels[0])
		}
		p.printf("b%d:\n", s.Labels[0])
		p.inBlock = true
	case portable.Goto:
		p.end("br label %%b%d", s.Labels[0])
	case portable.If:
		p.end("br i1 %s, label %%b%d, label %%b%d%s", p.condition(s.Args[0]), s.Labels[0], s.Labels[1], weights[s.Likely])
	case portable.Switch:
		p.end("switch %s, label %%b%d [", p.typed(s.Args[0]), s.Labels[len(s.Cases)])
		for i, value := range s.Cases {
			p.do("  i64 %d, label %%b%d", int64(value), s.Labels[i])
		}
		p.do("]")
	case portable.Return:
		if len(s.Args) == 0 {
			p.end("ret void")
		} else {
			p.end("ret %s", p.typed(s.Args[0]))
		}
	case portable.Unreachable:
		p.end("unreachable")
	case portable.Jump:
		p.end("ret i64 %s", p.compute("musttail call i64 %s(%s)", p.pointer(s.Args[0]), p.list(s.Args[1:])))
	default:
		p.atomic(s)
	}
}

var weights = map[ir.Likelihood]string{ir.Likely: ", !prof !0", ir.Unlikely: ", !prof !1"}

var orderings = [...]string{
	ir.SeqCst: "seq_cst", ir.Relaxed: "monotonic", ir.Acquire: "acquire", ir.Release: "release", ir.AcqRel: "acq_rel",
}

var atomicChanges = map[portable.StmtKind]string{
	portable.Xchg: "xchg", portable.FetchAdd: "add", portable.FetchAnd: "and", portable.FetchOr: "or", portable.FetchXor: "xor",
}

func (p *printer) atomic(s *portable.Stmt) {
	t, address, values, order := typeName(s.Type), p.pointer(s.Args[0]), p.list(s.Args[1:]), orderings[s.Order]
	var old string
	switch s.Kind {
	case portable.AtomicStore:
		p.do("store atomic volatile %s, ptr %s %s, align %d", values, address, order, s.Type.Size())
		return
	case portable.AtomicLoad:
		old = p.compute("load atomic volatile %s, ptr %s %s, align %d", t, address, order, s.Type.Size())
	case portable.CmpXchg:
		old = p.compute("extractvalue { %s, i1 } %s, 0", t, p.compute("cmpxchg ptr %s, %s seq_cst seq_cst", address, values))
	default:
		old = p.compute("atomicrmw %s ptr %s, %s %s", atomicChanges[s.Kind], address, values, order)
	}
	if s.Type != s.Var.Type {
		old = p.compute("zext %s %s to %s", t, old, typeName(s.Var.Type))
	}
	p.assign(s.Var, old)
}

// declareFunction gives an import no type that LLVM could take for that of a function which it knows.
func (p *printer) declareFunction(name string) {
	p.declarations[name] = "declare void " + name + "(...)"
}

func (p *printer) call(s *portable.Stmt) {
	target, result := s.Args[0], "void"
	if s.Var != nil {
		result = typeName(s.Var.Type)
	}
	switch named := s.DirectCallee(); {
	case named == nil:
	case named.Func != nil:
		result = typeName(named.Func.Result)
	case named.IsImport() && !named.Weak:
		p.declareFunction(global(named.Name))
	}
	var params []string
	for _, arg := range s.Args[1:] {
		params = append(params, typeName(arg.Type))
	}
	switch {
	case s.Callee.Fixed > 0:
		params = append(params[:s.Callee.Fixed], "...")
	case s.Callee.MayBeVariadic && p.countsFloats:
		params = append(params, "...")
	}
	text := fmt.Sprintf("call %s (%s) %s(%s)", result, strings.Join(params, ", "), p.pointer(target), p.list(s.Args[1:]))
	if s.Callee.ReturnsTwice {
		text += " returns_twice"
	}
	switch {
	case s.Var != nil:
		p.assign(s.Var, p.compute("%s", text))
	case result != "void":
		p.compute("%s", text)
	default:
		p.do("%s", text)
	}
}

// syscall goes through the C library, and undoes what that does with errno.
func (p *printer) syscall(s *portable.Stmt) {
	locate, syscall := global("__errno_location"), global("syscall")
	p.declareFunction(locate)
	p.declareFunction(syscall)
	errno := p.compute("call ptr () %s()", locate)
	before := p.compute("load i32, ptr %s", errno)
	result := p.compute("call i64 (i64, ...) %s(%s)", syscall, p.list(s.Args))
	failure := p.compute("sub i64 0, %s", p.compute("sext i32 %s to i64", p.compute("load i32, ptr %s", errno)))
	p.do("store i32 %s, ptr %s", before, errno)
	p.assign(s.Var, p.compute("select i1 %s, i64 %s, i64 %s", p.compute("icmp eq i64 %s, -1", result), failure, result))
}

func (p *printer) typed(e *portable.Expr) string { return typeName(e.Type) + " " + p.expr(e) }

func (p *printer) list(args []*portable.Expr) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = p.typed(arg)
	}
	return strings.Join(texts, ", ")
}

// pointer is an address as LLVM wants it. It comes from an integer, and so may lead into any object.
func (p *printer) pointer(e *portable.Expr) string {
	if e.Op == portable.Address {
		return pointer(e.Symbol, int64(e.Bits))
	}
	return p.compute("inttoptr %s to ptr", p.typed(e))
}

var instructions = map[ir.Op]string{
	ir.Add: "add", ir.Sub: "sub", ir.Mul: "mul", ir.And: "and", ir.Or: "or", ir.Xor: "xor",
	ir.Quot: "sdiv", ir.Rem: "srem", ir.DivU: "udiv", ir.ModU: "urem", ir.Shl: "shl", ir.ShrL: "lshr", ir.ShrA: "ashr",
	ir.Eq: "icmp eq", ir.Ne: "icmp ne", ir.Lt: "icmp slt", ir.Le: "icmp sle", ir.Gt: "icmp sgt", ir.Ge: "icmp sge",
	ir.LtU: "icmp ult", ir.LeU: "icmp ule", ir.GtU: "icmp ugt", ir.GeU: "icmp uge",
	ir.FEq: "fcmp oeq", ir.FNe: "fcmp une", ir.FLt: "fcmp olt", ir.FLe: "fcmp ole", ir.FGt: "fcmp ogt", ir.FGe: "fcmp oge",
	ir.FAdd: "fadd", ir.FSub: "fsub", ir.FMul: "fmul", ir.FQuot: "fdiv",
	ir.Lobits: "trunc", ir.Zx: "zext", ir.Sx: "sext", ir.I2F: "sitofp", ir.F2I: "fptosi", ir.Bitcast: "bitcast",
}

var intrinsics = map[ir.Op]string{
	ir.FAbs: "fabs", ir.FSqrt: "sqrt", ir.FMA: "fma", ir.FFloor: "floor", ir.FCeil: "ceil", ir.FTrunc: "trunc",
	ir.Popcnt: "ctpop", ir.Clz: "ctlz", ir.Ctz: "cttz", ir.Bswap: "bswap", ir.RotL: "fshl", ir.RotR: "fshr",
	ir.AddOverflows: "sadd.with.overflow", ir.SubOverflows: "ssub.with.overflow", ir.MulOverflows: "smul.with.overflow",
}

func suffix(t ir.Type) string {
	if t.IsFloat() {
		return ".f" + strconv.Itoa(t.Bits())
	}
	return ".i" + strconv.Itoa(t.Bits())
}

// intrinsic takes its arguments with their types.
func (p *printer) intrinsic(result, name string, args ...string) string {
	types := make([]string, len(args))
	for i, arg := range args {
		types[i], _, _ = strings.Cut(arg, " ")
	}
	name = "@llvm." + name
	p.declarations[name] = fmt.Sprintf("declare %s %s(%s)", result, name, strings.Join(types, ", "))
	return p.compute("call %s %s(%s)", result, name, strings.Join(args, ", "))
}

// condition gives an i1 that says whether e is not 0.
func (p *printer) condition(e *portable.Expr) string {
	switch {
	case e.Op.IsOverflow():
		pair := "{ " + typeName(e.Args[0].Type) + ", i1 }"
		both := p.intrinsic(pair, intrinsics[e.Op]+suffix(e.Args[0].Type), p.typed(e.Args[0]), p.typed(e.Args[1]))
		return p.compute("extractvalue %s %s, 1", pair, both)
	case e.Op.IsCondition():
		return p.compute("%s %s, %s", instructions[e.Op], p.typed(e.Args[0]), p.expr(e.Args[1]))
	}
	return p.compute("icmp ne %s, 0", p.typed(e))
}

func (p *printer) expr(e *portable.Expr) string {
	t := typeName(e.Type)
	switch e.Op {
	case portable.Const:
		if e.Type.IsFloat() {
			return fmt.Sprintf("bitcast (i%d %d to %s)", e.Type.Bits(), e.Type.Signed(e.Bits), t)
		}
		return strconv.FormatInt(e.Type.Signed(e.Bits), 10)
	case portable.Variable:
		return p.compute("load %s%s, ptr %%v%d", volatile(e.Var.Volatile), t, e.Var.Number)
	case portable.Area:
		return p.compute("ptrtoint ptr %%area to i64")
	case portable.Address:
		return p.compute("ptrtoint ptr %s to i64", p.pointer(e))
	case portable.Load, portable.VolatileLoad:
		return p.compute("load %s%s, ptr %s, align 1", volatile(e.Op == portable.VolatileLoad), t, p.pointer(e.Args[0]))
	case ir.Select:
		return p.compute("select i1 %s, %s", p.condition(e.Args[0]), p.list(e.Args[1:]))
	}
	if e.Op.IsCondition() {
		return p.compute("zext i1 %s to i64", p.condition(e))
	}
	return p.operation(e)
}

func (p *printer) operation(e *portable.Expr) string {
	t, x := typeName(e.Type), p.typed(e.Args[0])
	switch e.Op {
	case ir.Neg:
		return p.compute("mul %s, -1", x)
	case ir.Com:
		return p.compute("xor %s, -1", x)
	case ir.FNeg:
		return p.compute("fneg %s", x)
	case ir.F2F:
		if e.Type == ir.F32 {
			return p.compute("fptrunc %s to %s", x, t)
		}
		return p.compute("fpext %s to %s", x, t)
	case ir.MulHi, ir.MulHiU:
		extend, bits := "zext", e.Type.Bits()
		if e.Op == ir.MulHi {
			extend = "sext"
		}
		widen := func(x string) string { return p.compute("%s %s to i%d", extend, x, 2*bits) }
		product := p.compute("mul i%d %s, %s", 2*bits, widen(x), widen(p.typed(e.Args[1])))
		return p.compute("trunc i%d %s to %s", 2*bits, p.compute("lshr i%d %s, %d", 2*bits, product, bits), t)
	case ir.Clz, ir.Ctz:
		return p.intrinsic(t, intrinsics[e.Op]+suffix(e.Type), x, "i1 false")
	case ir.RotL, ir.RotR:
		return p.intrinsic(t, intrinsics[e.Op]+suffix(e.Type), x, x, p.typed(e.Args[1]))
	}
	switch instruction, ok := instructions[e.Op]; {
	case ok && e.Op.IsConversion():
		return p.compute("%s %s to %s", instruction, x, t)
	case ok:
		return p.compute("%s %s, %s", instruction, x, p.expr(e.Args[1]))
	}
	args := []string{x}
	for _, arg := range e.Args[1:] {
		args = append(args, p.typed(arg))
	}
	return p.intrinsic(t, intrinsics[e.Op]+suffix(e.Type), args...)
}
