package ir_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/syntax"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

const prelude = `#include "Delegate.h"
signature Unary(W_) return (W_);
section "data" { cell: W_ 0; }
one(W_ x) { return (1); }
real(W_ x) { return (1.5); }
seven() { return (1, 2, 3, 4, 5, 6, 7); }
export "C" exported(CInt n) returns (CInt) { return (n); }
`

func check(name, text string) (*ir.Module, error) {
	m, err := testprogram.ParseUnchecked(name, text)
	if err != nil {
		return nil, err
	}
	return m, ir.Check(m)
}

func diagnostics(t *testing.T, err error) ir.Diagnostics {
	t.Helper()
	return testenv.ErrorAs[ir.Diagnostics](t, err)
}

// inProc puts statements where they have a variable of each type.
func inProc(body string) string {
	return "f(W_ w, I32 i, I8 b, D_ d, F_ s, Unary u) { " + body + " return (); }"
}

func TestEachMistakeIsOneError(t *testing.T) {
	for _, c := range []struct{ program, message string }{
		{inProc("b = 256;"), "256 does not fit in bits8"},
		{inProc("b = -257;"), "-257 does not fit in bits8"},
		{inProc("i = i + (1 << 32);"), "4294967296 does not fit in bits32"},
		{inProc("b = 0xffffffffffffffff;"), "18446744073709551615 does not fit"},
		{inProc("s = 1e39;"), "1e+39 does not fit in float32"},
		{inProc("d = 1 << w;"), "cannot assign bits64 to 'd'"},
		{inProc("w = (w + b) * 2 + i;"), "different types, bits64 and bits8"},
		{inProc("d = -d;"), "use %fneg"},
		{inProc("if (d < 1.0) { }"), "use %flt"},
		{inProc("d = %fadd(d, s);"), "convert with %f2f64"},
		{inProc("w = w << d;"), "a shift count must be an integer"},
		{inProc("w = %zx64(d);"), "%zx64 takes integers"},
		{inProc("w = %f2i64(w);"), "%f2i64 takes floats"},
		{inProc("w = %bitcast(b);"), "32 or 64 bits"},
		{inProc("w = %select(w, w, d);"), "cannot choose"},
		{inProc("w = %divwide(w, w, i);"), "must be bits64"},
		{inProc("w = W_[i];"), "an address must be bits64"},
		{inProc("D_[w] = w;"), "cannot store bits64 as float64"},
		{inProc("if (d) { }"), "a condition must be an integer"},
		{inProc("R1 = d;"), "cannot assign float64 to R1"},
		{inProc("MachSp = w;"), "cannot be assigned"},
		{inProc("switch b { case 256: { } }"), "case 256 does not fit"},
		{inProc("switch [2 .. 1] w { default: { } }"), "is empty"},
		{inProc("switch w { case 3, 1: { } case 2, 3: { } }"), "duplicate case 3"},
		{inProc("goto in; reserve 1 = w { in: ; }"), "enters a push or reserve"},
		{inProc("reserve 1 = w { push (w) { return (); } }"), "inside a reserve"},
		{inProc("reserve 1 = i { }"), "cannot hold an address"},
		{inProc("reserve 2000000 = w { reserve 2000000 = w { } }"), "more than 16 MiB"},
		{"INFO_TABLE_RET(k, 30, W_ i, F_ x) return () { return (); } g() { jump one(k_info)(1); }", "has 1 field, but is given 0"},
		{"INFO_TABLE_RET(k, 30, W_ i, F_ x) return () { return (); } g(D_ d) { push (k_info, 1, k_info, d) { return (); } }", "field 1 of 'k_info' must be float32"},
		{inProc("call cell();"), "'cell' is data"},
		{inProc("call exported(1);"), "is a C function"},
		{inProc("ccall one(1);"), "is a Cmm procedure"},
		{inProc("(w) = ccall exported(1);"), "is bits32, but 'w' is bits64"},
		{`export "C" g(struct{W_} s) { ccall g(s); return (); }`, "the structs of this call"},
		{inProc("(w, i) = ccall div(1, 2);"), "at most one result"},
		{inProc("call seven();"), "cannot ignore"},
		{inProc("(w) = call real(1);"), "returns (float64), but the call expects (bits64)"},
		{inProc("(w) = prim %popcnt8(%lobits16(w));"), "argument 1 of %popcnt8 must be bits8"},
		{inProc("(w) = prim %rotl32(1, 1);"), "result 1 of %rotl32 is bits32"},
		{inProc("prim %memcpy(w, w, 8);"), "needs 4 arguments"},
		{inProc("prim %memcpy(w, w, 8, w);"), "must be a constant"},
		{inProc("LOAD_THREAD_STATE(1);"), "takes no arguments"},
		{inProc("call u(1, 2);"), "'Unary' takes 1 argument"},
		{inProc("(d) = call (Unary[w])(1);"), "result 1 of the signature 'Unary'"},
		{inProc("u = seven;"), "takes (), but the signature"},
		{inProc("Unary[w] = %select(w, one, real);"), "but the signature 'Unary' expects (bits64)"},
		{inProc("u = cell;"), "'cell' is data"},
		{"signature Other(W_) return (); g(Other o) { Unary u; u = o; return (); }", "differs from 'Unary'"},
		{"g(Unary u) { jump u(1); } h() { (D_ d) = call g(one); return (); }", "'g' returns (bits64)"},
		{`section "data" { Unary seven; }`, "takes ()"},
		{`section "bss" { W_ 1; }`, "only zeros"},
		{`export "C" g() returns (D_) { jump exported2(); } exported2() { return (1::I8); }`, "its declaration expects (float64)"},
		{"g(W_ x) { if (x == 0) { return (x); } jump h(); } h() { return (); } k() { (W_ r) = call g(1); return (); }",
			"no results"},
		{"g() { jump h(); } h() { jump g(); } k() { (W_ r) = call g(); }", "control reaches the end of 'k'"},
		{"g(W_ x) { switch x { case 1: { } default: { return (); } } }", "control reaches the end"},
		{"DELEGATE(D, (W_ a), (a), (W_)) g() { (P_ d) = call D_bind(cell, one); return (); }",
			"the signature 'D_bound' takes (gcptr, bits64)"},
	} {
		_, err := check("test.cmm", prelude+c.program)
		if err == nil {
			t.Errorf("accepted: %s", c.program)
		} else if list := diagnostics(t, err); len(list) != 1 || !strings.Contains(list[0].Message, c.message) {
			t.Errorf("%s\ngot %v\nwant one error with %q", c.program, err, c.message)
		}
	}
}

func TestRightProgramsPass(t *testing.T) {
	for _, program := range []string{
		inProc("call one(1); (b) = call one(2); w = 1 / 0; d = %select(w, 1, 2); s = %select(b, 1, 2.5);"),
		inProc("reserve 1 = w { goto out; } out: ;"),
		"g() { ccall exit(1); }",
		"g() { call one(1) never returns; }",
		"g() { again: if (1) goto again; }",
		"g(W_ x) { if (x == 0) { return (); } else { jump g(0); } }",
		"g() { Sp = W_[cell]; return (1, 2); } h() { (D_ d) = call g(); return (); }",
		"g(W_ x) { if (x == 0) { return (0); } return (1::I8, 2.5); }",
	} {
		testprogram.Reprint(t, testprogram.Parse(t, "test.cmm", prelude+program))
	}
}

func TestFallingOffAfterACCallTrapsUnderGHC(t *testing.T) {
	parsed, err := syntax.Parse([]syntax.File{{Name: "f.cmm", Text: `f { foreign "C" barf(); }`}}, syntax.Config{GHC: true})
	testenv.Check(t, err)
	if err := ir.Check(parsed.Module); err != nil || !strings.HasSuffix(parsed.Module.String(), "prim %trap(2);\n}\n") {
		t.Errorf("got %v and\n%s", err, parsed.Module)
	}
}

func manyProcs(n int, body string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "p%d(bits64 x) { %s jump p%d(x); }\n", i, body, i+1)
	}
	return text.String()
}

func TestErrorsOfALargeModuleComeInOrder(t *testing.T) {
	testenv.AnyHost(t)
	_, err := check("test.cmm", manyProcs(20_000, "x = 1.5;"))
	for i, d := range diagnostics(t, err)[:ir.MaxErrors] {
		if d.Line != i+1 {
			t.Fatalf("error %d is on line %d", i+1, d.Line)
		}
	}
}

func TestResultsFollowALongChainOfJumps(t *testing.T) {
	testenv.AnyHost(t)
	m := testprogram.Parse(t, "test.cmm", manyProcs(50_000, "")+"p50000(bits64 x) { return (0, 1::bits8); }")
	if got := m.Procs[0].Results; !reflect.DeepEqual(got, []ir.Type{ir.I64, ir.I8}) {
		t.Errorf("the results are %v", got)
	}
}

// numbers collects the integer fields that can be reached from v.
func numbers(v reflect.Value, found []reflect.Value) []reflect.Value {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return numbers(v.Elem(), found)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && field.Type != reflect.TypeFor[ir.Pos]() && field.Name != "Layout" {
				found = numbers(v.Field(i), found)
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			found = numbers(v.Index(i), found)
		}
	default:
		if v.CanInt() || v.CanUint() {
			return append(found, v)
		}
	}
	return found
}

// Damaged IR is refused, or is still a program that can be printed.
func TestDamagedIRNeverPanics(t *testing.T) {
	testenv.AnyHost(t)
	text, random, refused := testenv.ReadFile(t, "testdata/forms.cmm"), rand.New(rand.NewPCG(1, 2)), 0
	const trials = 3000
	for range trials {
		m, _ := testprogram.ParseUnchecked("forms.cmm", text)
		fields := numbers(reflect.ValueOf(m), nil)
		value := []int64{-1, 0, 1, 2, 3, 5, 9, 14, 40, 200}[random.IntN(10)]
		if field := fields[random.IntN(len(fields))]; field.CanInt() {
			field.SetInt(value)
		} else {
			field.SetUint(uint64(value))
		}
		if ir.Check(m) != nil {
			refused++
		} else if m.String() == "" {
			t.Fatal("nothing printed")
		}
	}
	if refused < trials/4 {
		t.Errorf("only %d of %d were refused", refused, trials)
	}
}

func BenchmarkCheck(b *testing.B) {
	text := manyProcs(500, strings.Repeat("x = x * 3 + bits64[x + 8]; if (x < 5) { x = x ^ 1; }", 20))
	for b.Loop() {
		b.StopTimer()
		m, _ := testprogram.ParseUnchecked("test.cmm", text)
		b.StartTimer()
		if err := ir.Check(m); err != nil {
			b.Fatal(err)
		}
	}
}
