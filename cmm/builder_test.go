package cmm_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

func ExampleBuilder() {
	b := cmm.NewBuilder()
	f := b.Proc("factorial")
	n, product := f.Param(cmm.I64, "n"), f.Var(cmm.I64, "product")
	f.Set(product, cmm.Int(1))
	f.While(func() cmm.Value { return f.Op(cmm.Gt, n, cmm.Int(1)) }, func() {
		f.Set(product, f.Op(cmm.Mul, product, n))
		f.Set(n, f.Op(cmm.Sub, n, cmm.Int(1)))
	})
	f.Return(product)
	module, err := b.Finish()
	if err != nil {
		panic(err)
	}
	fmt.Print(module)
	// Output:
	// factorial(bits64 n) {
	//   bits64 product;
	//   product = 1;
	// l$1:
	//   if (%gt(n, 1)) goto l$2;
	//   goto l$3;
	// l$2:
	//   product = product * n;
	//   n = n - 1;
	//   goto l$1;
	// l$3:
	//   return (product);
	// }
}

func finish(t *testing.T, b *cmm.Builder) *cmm.Module {
	t.Helper()
	m, err := b.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// expectOutput runs a built module, and its text.
func expectOutput(t *testing.T, b *cmm.Builder, want string) {
	t.Helper()
	m := finish(t, b)
	for _, m := range []*cmm.Module{m, testprogram.Reprint(t, m)} {
		if diff := cmp.Diff(want, testprogram.Output(t, m)); diff != "" {
			t.Errorf("%s\n%s", diff, m)
		}
	}
}

// printer returns a function that builds a call of printf in f.
func printer(b *cmm.Builder, f *cmm.ProcBuilder) func(string, ...cmm.Value) {
	return func(format string, args ...cmm.Value) {
		f.CCall(b.Symbol("printf"), append([]cmm.Value{b.CString(format)}, args...)...)
	}
}

func TestBuiltControlFlow(t *testing.T) {
	b := cmm.NewBuilder()
	f := b.Proc("main")
	printf := printer(b, f)
	i, done := f.Var(cmm.I8, "if"), f.NewLabel("R1")
	f.Set(i, cmm.Int(-1))
	f.While(nil, func() {
		before := f.Copy(i)
		f.Set(i, f.Op(cmm.Add, i, cmm.Int(1)))
		f.Switch(i,
			cmm.Arm{Values: []uint64{1, 3}, Body: f.Continue},
			cmm.Arm{Body: func() { printf("%ld", f.Convert(cmm.Sx, cmm.I64, before)) }},
			cmm.Arm{Values: []uint64{5}, Body: f.Break})
		f.IfElse(i.Guess(cmm.Likely), func() { printf(", ") }, func() { printf("; ") })
	})
	f.SwitchWithin(0, 9, i, cmm.Arm{Values: []uint64{5}, Body: func() { f.Goto(done) }}, cmm.Arm{})
	printf("skipped")
	f.Place(done)
	printf("done")
	f.Return(cmm.Int(0))
	expectOutput(t, b, "-1; 1, 3, done")
}

func TestBuiltThreadedCode(t *testing.T) {
	b := cmm.NewBuilder()
	f := b.Proc("main")
	say := printer(b, f)
	tick, tock, stop := f.NewLabel("tick tock"), f.NewLabel("tick tock"), f.NewLabel("")
	table := b.Data(cmm.RelROData)
	pc := f.Var(cmm.I64, "pc")
	f.Set(pc, table.Label(""))
	table.Words(f.LabelAddress(tock), f.LabelAddress(tick), f.LabelAddress(tock), f.LabelAddress(stop))
	f.GotoAddress(f.Load(cmm.I64, pc, 0))
	for i, label := range []cmm.LabelRef{tick, tock} {
		f.Place(label)
		say("%ld ", cmm.Int(int64(i)))
		f.Set(pc, f.Op(cmm.Add, pc, cmm.Int(8)))
		f.GotoAddress(f.Load(cmm.I64, pc, 0))
	}
	f.Place(stop)
	f.Return(cmm.Int(0))
	expectOutput(t, b, "1 0 1 ")
}

func TestBuiltObjects(t *testing.T) {
	header, err := cmmc.Parse(nil, cmmc.Source{Text: `#include "Threads.h"`})
	if err != nil {
		t.Fatal(err)
	}
	b := cmm.Extend(header)
	layout := &cmm.InfoTable{Kind: cmm.InfoPlain, ClosureType: cmm.Constr, Ptrs: 1, NPtrs: 1}
	info := b.ProcWith(b.StaticName("1st λ_info"), cmm.ProcOptions{Info: layout})
	info.Return()
	d := b.Data(cmm.DataSection)
	d.Label(b.StaticName("printf"))
	table := d.Label(b.StaticName("printf"))
	d.Words(cmm.Int(1), cmm.Int(2))

	f := b.Proc("main")
	x, y := f.Var(cmm.GCPtr, "x"), f.Var(cmm.GCPtr, "y")
	f.Allocate(cmm.HeapObject{Pointer: x, Tag: 1, Words: []cmm.Value{info.Address(), y, cmm.Float(0.5)}},
		cmm.HeapObject{Pointer: y, Tag: 2, Words: []cmm.Value{info.Address(), x, table.Plus(8)}})
	f.Call(b.Symbol("gc_collect"))
	next := f.Load(cmm.GCPtr, x, 8-1)
	printer(b, f)("%ld %g", f.Load(cmm.I64, f.Load(cmm.I64, next, 16-2), 0), f.Load(cmm.F64, f.Load(cmm.GCPtr, next, 8-2), 16-1))
	f.Return(cmm.Int(0))
	expectOutput(t, b, "2 0.5")
}

func TestBuiltDataAndCalls(t *testing.T) {
	b := cmm.NewBuilder()
	d := b.Data(cmm.DataSection)
	d.Bytes("ab")
	d.Zeros(1)
	d.Align(16)
	numbers := d.Label("")
	d.Numbers(cmm.F32, cmm.Int(-2), cmm.Float(0.5))
	pointer := d.Label("pointer")
	d.Words(numbers.Plus(12).Plus(-8))

	f := b.Proc("main")
	printf := printer(b, f)
	half := f.Load(cmm.F32, f.Load(cmm.I64, pointer, 0), 0)
	f.Store(cmm.F32, numbers, 4, cmm.Int(9)) // after the load, which keeps its result
	results := f.Call(b.Symbol("swap"), half, cmm.Int(3)).With(pointer).Results(cmm.I32, cmm.F32)
	printf("%d %g %s ", results[0], f.Convert(cmm.F2F, cmm.F64, results[1]), f.Op(cmm.Sub, numbers, cmm.Int(16)))
	f.Reserve(1, func(p cmm.Value) {
		pair := &cmm.CStruct{Members: []cmm.CMember{{Type: cmm.I32, Count: 2}}}
		f.CCall(b.Symbol("div"), cmm.Const(cmm.I32, 17),
			cmm.Const(cmm.I8, 5).Hint(cmm.HintSigned)).Safety(cmm.Safe).StructResult(pair, p)
		old := f.Prim("fetch_add32", p, cmm.Int(10))[0]
		printf("%d %d %d", old, f.Load(cmm.I32, p, 0), f.Load(cmm.I32, p, 4))
		address := &cmm.CStruct{Members: []cmm.CMember{{Type: cmm.I32}}}
		printf(" %s", f.CCall(b.Symbol("inet_ntoa"), p.ByValue(address)).Result(cmm.I64))
	})
	f.Return(cmm.Int(0))

	swap := b.Proc("swap")
	b.Static(swap.Address())
	x, n := swap.Param(cmm.F32, "a name"), swap.Param(cmm.I32, "a name")
	swap.Return(n, x)
	expectOutput(t, b, "3 0.5 ab 3 13 2 13.0.0.0")
}

func TestBuiltThreadLocalsAndReserves(t *testing.T) {
	b := cmm.NewBuilder()
	d := b.Data(cmm.ThreadLocal)
	words := d.Label("")
	d.Words(cmm.Int(300))
	f := b.Proc("main")
	f.ReserveAligned(f.Load(cmm.I64, words, 0), 256, func(p cmm.Value) {
		f.CCall(b.Symbol("memset"), p, cmm.Int(1), cmm.Int(2400))
		f.CCall(b.Symbol("close"), cmm.Int(-1))
		errno := f.Load(cmm.I32, b.ThreadLocalSymbol("errno"), 0)
		printer(b, f)("%ld %d %d", f.Op(cmm.And, p, cmm.Int(255)), f.Load(cmm.I16, p, 2398), errno)
	})
	f.Return(cmm.Int(0))
	expectOutput(t, b, "0 257 9")
}

func TestBuiltFramesAndLowLevelCode(t *testing.T) {
	b := cmm.NewBuilder()
	low := b.ProcWith("next", cmm.ProcOptions{Style: cmm.LowLevel})
	r1 := cmm.Register(cmm.R1)
	low.Set(r1, low.Op(cmm.Add, r1, cmm.Int(1)))
	low.RawJump(low.Load(cmm.I64, cmm.Register(cmm.Sp), 0), cmm.RegSet(0).With(cmm.R1))

	info := &cmm.InfoTable{Kind: cmm.InfoRet, ClosureType: cmm.RetSmall, Frame: []cmm.Type{cmm.I64}}
	frame := b.ProcWith("scale_info", cmm.ProcOptions{Info: info})
	frame.Return(frame.Op(cmm.Mul, frame.Param(cmm.I64, "x"), frame.Fields()[1]))

	g := b.Proc("g")
	g.Push([]cmm.Value{frame.Address(), cmm.Int(10)}, func() { g.Jump(low.Address(), cmm.Int(4)) })

	word := cmm.CType{Type: cmm.I64}
	export := b.ProcWith("forward", cmm.ProcOptions{Export: &cmm.Export{Params: []cmm.CType{word}, Result: word}})
	export.Return(export.Op(cmm.Add, export.Param(cmm.I64, "x"), export.Call(g.Address()).Result(cmm.I64)))

	f := b.Proc("main")
	printer(b, f)("%ld", f.CCall(export.Address(), cmm.Int(2)).Result(cmm.I64))
	f.Return(cmm.Int(0))
	expectOutput(t, b, "52")
}

func TestBuiltDelegatesOnTopOfText(t *testing.T) {
	b := cmm.Extend(testprogram.Parse(t, "helpers.cmm", `#include "Delegate.h"
		static say(P_ name, W_ x) { ccall printf("%s", name); return (x + 1); }
		static Unary_invoke() { return (); }`))
	unary := b.Signature("Unary", []cmm.Type{cmm.I64}, []cmm.Type{cmm.I64})
	twice := b.Proc("twice")
	printer(b, twice)("t")
	twice.Return(twice.Op(cmm.Mul, twice.Param(cmm.I64, "x"), cmm.Int(2)))

	f := b.Proc("main")
	show := func(d cmm.Value) { printer(b, f)("%ld ", f.Call(b.Invoker(unary), d, cmm.Int(5)).Result(cmm.I64)) }
	static, bound := f.StaticDelegate(unary, twice.Address()), f.BoundDelegate(unary, b.CString("b"), b.Symbol("say"))
	all := f.CombineDelegates(f.CombineDelegates(static, bound), static)
	show(static)
	show(all)
	show(f.RemoveDelegate(all, static))
	f.Return(cmm.Int(0))
	expectOutput(t, b, "t10 tbt10 tb6 ")
}

func TestBuiltCodeGetsTheRuntimeOfItsText(t *testing.T) {
	b := cmm.Extend(testprogram.Parse(t, "runtime.cmm", "#define CMM_CHECK_HANDLER grow\n#pragma cmmc checks(stack)\n"))
	b.Proc("checked").Return()
	b.ProcWith("bare", cmm.ProcOptions{Unchecked: true}).Return()
	want := "#define CMM_CHECK_HANDLER grow\n\nchecked() checks(stack) {\n  return ();\n}\n\nbare() {\n  return ();\n}\n"
	if diff := cmp.Diff(want, finish(t, b).String()); diff != "" {
		t.Error(diff)
	}
}

func TestBuiltProceduresKeepTheirHints(t *testing.T) {
	b := cmm.Extend(testprogram.Parse(t, "empty.cmm", ""))
	b.ProcWith("eager", cmm.ProcOptions{Hints: cmm.Inline}).Return()
	b.ProcWith("rare", cmm.ProcOptions{Hints: cmm.NoInline | cmm.Cold}).Return()
	want := "eager() inline {\n  return ();\n}\n\nrare() noinline cold {\n  return ();\n}\n"
	if diff := cmp.Diff(want, finish(t, b).String()); diff != "" {
		t.Error(diff)
	}
}

// misuse is a mistake that is made on the line of Go that holds it.
type misuse struct {
	line    int
	message string
	build   func(*cmm.Builder, *cmm.ProcBuilder)
}

func onThisLine(message string, build func(*cmm.Builder, *cmm.ProcBuilder)) misuse {
	_, _, line, _ := runtime.Caller(1)
	return misuse{line, message, build}
}

type (
	B = *cmm.Builder
	F = *cmm.ProcBuilder
)

func TestMisusePointsAtTheGoCall(t *testing.T) {
	one := cmm.Int(1)
	expectMisuses(t, cmm.NewBuilder, []misuse{
		onThisLine("Threads.h", func(_ B, f F) { f.Runtime() }),
		onThisLine("display name", func(b B, _ F) { b.ProcWith("g", cmm.ProcOptions{Display: "two\nlines"}) }),
		onThisLine("a power of two", func(_ B, f F) { f.ReserveAligned(one, 0, nil) }),
		onThisLine("the size of a reserve", func(_ B, f F) { f.ReserveAligned(f.Param(cmm.F64, ""), 8, nil) }),
		onThisLine("is not thread-local", func(b B, _ F) { b.ThreadLocalSymbol("f") }),
		onThisLine("declared thread-local", func(b B, _ F) { b.ThreadLocalSymbol("g"); b.Data(cmm.BSS).Label("g") }),
		onThisLine("no constant", func(b B, _ F) { b.Data(cmm.DataSection).Words(b.ThreadLocalSymbol("g")) }),
		onThisLine("only words", func(b B, _ F) { b.Data(cmm.Roots).Bytes("a") }),
		onThisLine("zero Value", func(_ B, f F) { f.Return(cmm.Value{}) }),
		onThisLine("belongs to the procedure 'g'", func(b B, f F) { f.Return(b.Proc("g").Var(cmm.I8, "")) }),
		onThisLine("another Builder", func(_ B, f F) { f.Return(cmm.NewBuilder().Symbol("g")) }),
		onThisLine("takes 2 operands", func(_ B, f F) { f.Op(cmm.Add, one) }),
		onThisLine("use Convert", func(_ B, f F) { f.Op(cmm.Zx, one) }),
		onThisLine("does not convert", func(_ B, f F) { f.Convert(cmm.Zx, cmm.F32, one) }),
		onThisLine("unknown operation", func(_ B, f F) { f.Op(255) }),
		onThisLine("use %fadd", func(_ B, f F) { f.Op(cmm.Add, f.Load(cmm.F64, one, 0), one) }),
		onThisLine("an address must be", func(_ B, f F) { f.Load(cmm.I8, cmm.Float(1), 8) }),
		onThisLine("not the type of a value", func(_ B, f F) { f.Load(99, one, 0) }),
		onThisLine("not the type of a value", func(_ B, f F) { f.Return(cmm.Const(99, 0)) }),
		onThisLine("not the type of a value", func(_ B, f F) { f.Call(one).Result(cmm.Void) }),
		onThisLine("not a register", func(_ B, f F) { f.Set(cmm.Register(200), one) }),
		onThisLine("Set needs a variable", func(_ B, f F) { f.Set(f.Load(cmm.I64, one, 0), one) }),
		onThisLine("cannot assign float64", func(_ B, f F) { f.Set(f.Var(cmm.I64, "n"), cmm.Float(1)) }),
		onThisLine("never assigned", func(_ B, f F) { f.Return(f.Var(cmm.I64, "n")) }),
		onThisLine("never placed", func(_ B, f F) { f.Goto(f.NewLabel("l")) }),
		onThisLine("not one of this procedure", func(_ B, f F) { f.Goto(cmm.LabelRef{}) }),
		onThisLine("outside a While", func(_ B, f F) { f.If(one, f.Break) }),
		onThisLine("one default", func(_ B, f F) { f.Switch(one, cmm.Arm{}, cmm.Arm{}) }),
		onThisLine("negative number", func(_ B, f F) { f.Reserve(-1, nil) }),
		onThisLine("did you mean 'xchg64'", func(_ B, f F) { f.Return(f.Prim("xchng64")[0]) }),
		onThisLine("takes no arguments", func(_ B, f F) { f.Jump(f.Address(), one) }),
		onThisLine("Safety needs a CCall", func(_ B, f F) { f.Call(one).Safety(cmm.Safe) }),
		onThisLine("struct is empty", func(_ B, f F) { f.CCall(one).StructResult(nil, one) }),
		onThisLine("defined twice", func(b B, _ F) { b.Proc("f").Return() }),
		onThisLine("cannot be the name", func(b B, _ F) { b.Proc("a b").Return() }),
		onThisLine("reaches the end of 'g'", func(b B, _ F) { b.Proc("g") }),
		onThisLine(`end in "_info"`, func(b B, _ F) { b.ProcWith("g", cmm.ProcOptions{Info: new(cmm.InfoTable)}) }),
		onThisLine("that is defined", func(b B, _ F) { b.Static(b.Symbol("g")) }),
		onThisLine("300 does not fit", func(b B, _ F) { b.Data(cmm.ROData).Numbers(cmm.I8, cmm.Int(300)) }),
		onThisLine("power of two", func(b B, _ F) { b.Data(cmm.ROData).Align(3) }),
		onThisLine("more than 1024 MiB", func(b B, _ F) { b.Data(cmm.BSS).Zeros(1 << 50) }),
		onThisLine("not one of this module", func(b B, f F) { f.Jump(b.Invoker(7)) }),
		onThisLine("at least its info", func(_ B, f F) { f.Allocate(cmm.HeapObject{Pointer: f.Var(cmm.GCPtr, "")}) }),
		onThisLine("offsets of Plus", func(b B, f F) { f.Return(b.Symbol("g").Plus(1 << 30).Plus(1 << 30)) }),
		onThisLine("takes no arguments", func(b B, f F) { f.Call(f.Declare(f.Param(cmm.I64, ""), b.Signature("S", nil, nil)), one) }),
		onThisLine("Plus needs", func(_ B, f F) { f.Return(f.Param(cmm.I64, "p").Plus(0).Plus(8)) }),
		onThisLine("Plus needs", func(b B, _ F) { b.Data(cmm.ROData).Words(one.Plus(8)) }),
		onThisLine("only an argument of CCall", func(_ B, f F) { f.Call(one, one.ByValue(new(cmm.CStruct))) }),
		onThisLine("after its body", func(_ B, f F) { var p cmm.Value; f.Reserve(1, func(a cmm.Value) { p = a }); f.Return(p) }),
		onThisLine("Declare needs", func(b B, f F) { f.Declare(one, b.Signature("S", nil, nil)) }),
		onThisLine("Delegate.h", func(_ B, f F) { f.CombineDelegates(one, one) }),
		onThisLine("takes ()", func(b B, f F) { f.StaticDelegate(b.Signature("S", []cmm.Type{cmm.I8}, nil), f.Address()) }),
	})
}

func expectMisuses(t *testing.T, newBuilder func() B, misuses []misuse) {
	t.Helper()
	for _, c := range misuses {
		for _, source := range []cmm.Position{{}, {File: "fib.scm", Line: 3}} {
			b := newBuilder()
			b.At(source)
			f := b.Proc("f")
			c.build(b, f)
			f.Return()
			_, err := b.Finish()
			d := testenv.ErrorAs[cmm.Diagnostics](t, err)[0]
			if !strings.HasSuffix(d.File, "_test.go") || d.Line != c.line || !strings.Contains(d.Message, c.message) ||
				source.Line != 0 && d.Notes[0].Position != source {
				t.Errorf("line %d: got %v, want %q", c.line, err, c.message)
			}
		}
	}
}

func TestAFinishedModuleStaysAsItIs(t *testing.T) {
	b := cmm.NewBuilder()
	source := cmm.Position{File: "fib.scm", Line: 3, Column: 1}
	b.At(source)
	f := b.Proc("f")
	call := f.Call(b.Symbol("g"))
	f.Return()
	m := finish(t, b)
	if got := m.Sources.Position(m.Procs[0].Stmts[0].Pos); got != source {
		t.Errorf("the call is at %v", got)
	}
	text := m.String()
	call.Result(cmm.I64)
	f.If(f.Param(cmm.I64, "x"), func() { b.Proc("h").Return(b.CString("")) })
	if _, err := b.Finish(); err == nil || m.String() != text {
		t.Errorf("got %v and\n%s", err, m)
	}
}

func BenchmarkBuildTinyProcedure(b *testing.B) {
	for b.Loop() {
		builder := cmm.NewBuilder()
		f := builder.Proc("add")
		f.Return(f.Op(cmm.Add, f.Param(cmm.I64, "x"), f.Param(cmm.I64, "y")))
		if _, err := builder.Finish(); err != nil {
			b.Fatal(err)
		}
	}
}
