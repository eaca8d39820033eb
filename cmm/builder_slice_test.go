package cmm_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ExampleSlice() {
	type Sale struct {
		Region   string
		Quantity int32
		Price    int64
	}

	b := cmm.NewBuilder()
	f := b.Proc("revenue")
	sales, region := cmm.SliceParam[Sale](f, "sales"), f.StringParam("region")
	total := f.VarOf(cmm.Int(0), "total")
	f.For(cmm.Int(0), sales.Len(), func(i cmm.Value) {
		sale := sales.At(i)
		f.If(sale.Field("Region").Slice().Equal(region), func() {
			f.Update(total, cmm.Add, f.Op(cmm.Mul, sale.Field("Price").Get(), sale.Field("Quantity").Get()))
		})
	})
	f.Return(total)

	module := must(cmmc.Load(must(b.Finish()), nil))
	defer module.Close()
	revenue := must(cmmc.Lookup[func([]Sale, string) int64](module, "revenue"))
	fmt.Println(revenue([]Sale{{"north", 2, 30}, {"south", 1, 500}, {"north", -1, 18}, {"northwest", 1, 7}}, "north"))
	// Output: 42
}

func ExampleSliceResult() {
	errTooLong := errors.New("too long")

	b := cmm.NewBuilder()
	f := b.Proc("squares")
	table, n := cmm.SliceParam[int64](f, "table"), f.Param(cmm.I64, "n")
	f.If(f.Op(cmm.Gt, n, cmm.Int(1000)), func() { f.Fail(errTooLong) })
	f.For(cmm.Int(0), n, func(i cmm.Value) {
		f.If(f.Op(cmm.Eq, i, table.Len()), func() {
			table.Assign(cmm.SliceResult[int64](f.Call(b.Symbol("grow"), table.Words()...)))
		})
		table.Set(i, f.Op(cmm.Mul, i, i))
	})
	f.Return(table.Sub(cmm.Int(0), n).Words()...)

	grow := func(old []int64) []int64 { return append(old, make([]int64, len(old)+1)...) }
	module := must(cmmc.Load(must(b.Finish()), &cmmc.Options{Funcs: map[string]any{"grow": grow}}))
	defer module.Close()
	squares := must(cmmc.Lookup[func([]int64, int) ([]int64, error)](module, "squares"))
	fmt.Println(squares(nil, 5))
	fmt.Println(squares(nil, 5000))
	// Output:
	// [0 1 4 9 16] <nil>
	// [] too long
}

// eachEngine builds a procedure, and tests it as native code and in the interpreter.
func eachEngine[Func any](t *testing.T, build func(f F), test func(Func)) {
	t.Helper()
	b := cmm.NewBuilder()
	build(b.Proc("f"))
	built := finish(t, b)
	for _, engine := range []cmmc.Engine{cmmc.AnyEngine, cmmc.InterpreterEngine} {
		module := must(cmmc.Load(built, &cmmc.Options{Engine: engine, Verify: true, StackSize: 1 << 16}))
		test(must(cmmc.Lookup[Func](module, "f")))
		testenv.Check(t, module.Close())
	}
}

func TestFor(t *testing.T) {
	eachEngine(t, func(f F) {
		out, n, count := cmm.SliceParam[int8](f, "out"), f.Param(cmm.I64, "n"), f.VarOf(cmm.Int(0), "count")
		note := func(i cmm.Value) {
			out.Set(count, i)
			f.Update(count, cmm.Add, cmm.Int(1))
		}
		f.For(cmm.Int(-2), n, func(i cmm.Value) {
			f.Update(n, cmm.Add, cmm.Int(1)) // the bound has been read
			f.If(f.Op(cmm.Eq, i, cmm.Int(0)), f.Continue)
			note(i)
		})
		f.For(n, n, note)
		f.For(cmm.Int(0), f.Op(cmm.Neg, n), note)
		f.ForStep(cmm.Const(cmm.I8, 20), cmm.Int(10), -5, note)
		f.ForStep(cmm.Int(30), cmm.Int(100), 3, func(i cmm.Value) {
			f.For(cmm.Int(0), cmm.Int(9), func(cmm.Value) { f.Break() })
			f.If(f.Op(cmm.Gt, i, cmm.Int(35)), f.Break)
			note(i)
		})
		f.Return(out.Sub(cmm.Int(0), count).Words()...)
	}, func(f func([]int8, int) []int8) {
		testenv.Equal(t, f(make([]int8, 20), 3), []int8{-2, -1, 1, 2, 20, 15, 30, 33})
	})
}

func TestForEndsAtTheLimitsOfItsType(t *testing.T) {
	for _, c := range []struct {
		typ                  cmm.Type
		from, to, step, want int64
	}{
		{cmm.I8, 0, 127, 2, 64}, {cmm.I8, 1, 127, 2, 63}, {cmm.I8, 0, 126, 2, 63}, {cmm.I8, -1, -128, -2, 64},
		{cmm.I64, 0, math.MaxInt64, 1 << 62, 2}, {cmm.I64, 0, math.MinInt64, -3 << 61, 2},
	} {
		eachEngine(t, func(f F) {
			count, to := f.VarOf(cmm.Int(0), "count"), f.Var(c.typ, "to")
			from := f.Var(c.typ, "from")
			f.Set(from, cmm.Int(c.from))
			f.Set(to, cmm.Int(c.to))
			for _, bound := range []cmm.Value{to, cmm.Int(c.to)} {
				f.ForStep(from, bound, c.step, func(cmm.Value) {
					f.Update(count, cmm.Add, cmm.Int(1))
					f.If(f.Op(cmm.Gt, count, cmm.Int(1000)), f.Break)
				})
			}
			f.Return(count)
		}, func(f func() int64) { testenv.Equal(t, f(), 2*c.want) })
	}
}

func TestIndexesAreChecked(t *testing.T) {
	eachEngine(t, func(f F) {
		text, low, high, i := f.StringParam("text"), f.Param(cmm.I64, "low"), f.Param(cmm.I64, "high"), f.Param(cmm.I64, "i")
		f.Return(text.Sub(low, high).Get(i))
	}, func(f func(text string, low, high, i int) (int, error)) {
		testenv.Equal(t, must(f("ab\xff", 1, 3, 1)), 255)
		for _, bad := range [][3]int{{1, 3, 2}, {1, 3, -1}, {1, 4, 0}, {2, 1, 0}, {-1, 2, 1}, {3, 3, 0}} {
			_, err := f("abc", bad[0], bad[1], bad[2])
			fault := testenv.ErrorAs[*cmmc.Fault](t, err)
			testenv.Equal(t, fault.Kind, cmmc.IndexOutOfRange)
			testenv.Equal(t, strings.HasSuffix(fault.Frames[0].File, "builder_slice_test.go"), true)
		}
	})
	eachEngine(t, func(f F) {
		f.Return(cmm.SliceParam[[]int16](f, "rows").Unchecked().At(cmm.Int(1)).Slice().Get(cmm.Int(1)))
	}, func(f func([][]int16) int) {
		testenv.Equal(t, f([][]int16{nil, []int16{1, -2}[:1]}[:1]), -2)
	})
}

// Indexes are compared as unsigned, so such a slice would allow them all.
func TestNegativeLengthIsAFault(t *testing.T) {
	eachEngine(t, func(f F) {
		f.Return(f.SliceAt(reflect.TypeFor[int](), f.Param(cmm.I64, "p"), f.Param(cmm.I64, "n")).Get(cmm.Int(1)))
	}, func(f func(*[2]int, int) (int, error)) {
		testenv.Equal(t, must(f(&[2]int{3, 4}, 2)), 4)
		_, err := f(new([2]int), -1)
		testenv.Equal(t, errors.Is(err, cmmc.IndexOutOfRange), true)
	})
}

// A loop that is given too short a slice still does all the stores before the bad one.
func TestChecksInLoops(t *testing.T) {
	double := func(f F) {
		to, from := cmm.SliceParam[int32](f, "to"), cmm.SliceParam[int32](f, "from")
		f.For(cmm.Int(0), from.Len(), func(i cmm.Value) { to.Set(i, f.Op(cmm.Mul, from.Get(i), cmm.Int(2))) })
		f.Return()
	}
	eachEngine(t, double, func(f func(to, from []int32) error) {
		to, from := make([]int32, 100), make([]int32, 100)
		from[98], from[99] = 4, 5
		testenv.Equal(t, errors.Is(f(to[:99], from), cmmc.IndexOutOfRange), true)
		testenv.Equal(t, to[98:], []int32{8, 0})
		testenv.Check(t, f(to, from))
		testenv.Equal(t, to[98:], []int32{8, 10})
	})
	testenv.EachTarget(t, func(t *testing.T, target string) {
		b := cmm.NewBuilder()
		double(b.Proc("f"))
		var remarks strings.Builder
		must(cmmc.Object(finish(t, b), &cmmc.Options{Target: target, Remark: func(r cmmc.Remark) { fmt.Fprintln(&remarks, r) }}))
		if !strings.Contains(remarks.String(), "vectorised the loop") {
			t.Errorf("the checks kept the loop scalar:\n%s", &remarks)
		}
	})
}

func TestLoopOverASliceHasNoCheck(t *testing.T) {
	b := cmm.NewBuilder()
	f := b.Proc("f")
	numbers := cmm.SliceParam[int](f, "numbers")
	f.For(cmm.Int(0), numbers.Len(), func(i cmm.Value) { f.Call(b.Symbol("use"), numbers.Get(i)) })
	f.Return()
	if listing := string(must(cmmc.Listing(finish(t, b), &cmmc.Options{Target: "amd64"}))); strings.Contains(listing, "ud2") {
		t.Errorf("the loop can trap:\n%s", listing)
	}
}

type (
	inner struct {
		small  int8
		Weight float32
	}
	Extra  struct{ Count uint16 }
	record struct {
		Seen bool
		inner
		*Extra
		Cells [3]uint32
		Next  *record
	}
)

func TestFieldsOfGoStructs(t *testing.T) {
	eachEngine(t, func(f F) {
		r := cmm.PointerParam[record](f, "r")
		r.Field("Seen").Set(cmm.Int(256))
		r.Field("Weight").Update(cmm.FMul, cmm.Float(2))
		r.Field("Count").Update(cmm.Add, r.Field("inner").Field("small").Get())
		cells := r.Field("Cells").Slice().Var("cells")
		cells.Set(cmm.Int(2), cells.Len())
		cells.Assign(f.SliceAt(reflect.TypeFor[uint32](), r.Field("Next").Field("Cells").Address(), cmm.Int(1)))
		last := f.RefAt(reflect.TypeFor[record](), r.Field("Next").Deref().Address())
		f.Return(cells.Get(cmm.Int(0)), last.Field("Next").Get(), f.Text("a").Equal(f.Text("b")))
	}, func(f func(*record) (int, *record, bool, error)) {
		r := &record{inner: inner{-3, 1.5}, Extra: &Extra{1}, Next: &record{Cells: [3]uint32{1 << 31}}}
		r.Next.Next = r
		cell, next, equal, err := f(r)
		testenv.Equal(t, fmt.Sprint(cell, next == r, equal, err), "2147483648 true false <nil>")
		testenv.Equal(t, fmt.Sprint(r.Seen, r.inner, r.Count, r.Cells), "true {-3 3} 65534 [0 0 3]")
		_, _, _, err = f(new(record))
		testenv.Equal(t, errors.Is(err, cmmc.BadAddress), true)
	})
}

// The fields lie where Go puts a program that is not position-independent.
func TestNilPointerToALargeStruct(t *testing.T) {
	type large struct {
		Bytes  [0x400010]byte
		Number int
		Next   *int
	}
	for _, use := range []func(cmm.Ref) cmm.Value{
		func(r cmm.Ref) cmm.Value { return r.Field("Bytes").Slice().Get(cmm.Int(0x400001)) },
		func(r cmm.Ref) cmm.Value { return r.Field("Number").Get() },
		func(r cmm.Ref) cmm.Value { return r.Field("Next").Deref().Address() },
	} {
		eachEngine(t, func(f F) { f.Return(use(cmm.PointerParam[large](f, "r"))) }, func(f func(*large) (int, error)) {
			testenv.Equal(t, must(f(new(large))), 0)
			_, err := f(nil)
			testenv.Equal(t, errors.Is(err, cmmc.BadAddress), true)
		})
	}
}

func TestLookupChecksBuiltTypes(t *testing.T) {
	b := cmm.NewBuilder()
	f := b.Proc("f")
	f.Param(cmm.I64, "n")
	cmm.SliceParam[byte](f, "to")
	f.StringParam("from")
	cmm.PointerParam[record](f, "r")
	f.Fail(io.EOF)
	built := finish(t, b)
	for _, engine := range []cmmc.Engine{cmmc.AnyEngine, cmmc.InterpreterEngine} {
		module := must(cmmc.Load(built, &cmmc.Options{Engine: engine}))
		testenv.Equal(t, errors.Is(must(cmmc.Lookup[func(int, []byte, []byte, *record) error](module, "f"))(0, nil, nil, nil), io.EOF), true)
		_, element := cmmc.Lookup[func(int, []int, string, *record)](module, "f")
		_, written := cmmc.Lookup[func(int, string, string, *record)](module, "f")
		_, pointer := cmmc.Lookup[func(int, []byte, string, *Extra)](module, "f")
		for want, err := range map[string]error{"[]uint8, not []int": element, "[]uint8, not string": written, "record, not *": pointer} {
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func TestSlicesKeepTheirTypesOnTheWayToGo(t *testing.T) {
	b := cmm.NewBuilder()
	f := b.Proc("f")
	f.Return(cmm.SliceResult[int32](f.Call(b.Symbol("widen"), f.StringParam("text").Words()...)).Words()...)
	built := finish(t, b)
	for _, engine := range []cmmc.Engine{cmmc.AnyEngine, cmmc.InterpreterEngine} {
		load := func(widen any) (*cmmc.Module, error) {
			return cmmc.Load(built, &cmmc.Options{Engine: engine, Funcs: map[string]any{"widen": widen}})
		}
		module := must(load(func(text []byte) []rune { return []rune(string(text)) }))
		testenv.Equal(t, must(cmmc.Lookup[func(string) []rune](module, "f"))("aé"), []rune{'a', 'é'})
		_, returned := cmmc.Lookup[func(string) []int64](module, "f")
		_, argument := load(func([]int) []rune { return nil })
		_, result := load(func(string) string { return "" })
		for want, err := range map[string]error{
			"a result was built as a []int32, not []int64":           returned,
			"'widen': an argument was built as a []uint8, not []int": argument,
			"'widen': a result was built as a []int32, not string":   result,
			"builder_slice_test.go:":                                 result,
		} {
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func TestMisuseOfSlices(t *testing.T) {
	zero, nothing := cmm.Int(0), func(cmm.Value) {}
	ints := func(f F) cmm.Slice { return cmm.SliceParam[int](f, "") }
	fields := func(f F) cmm.Ref { return cmm.PointerParam[record](f, "") }
	expectMisuses(t, cmm.NewBuilder, []misuse{
		onThisLine("must be integers", func(_ B, f F) { f.For(zero, cmm.Float(1), nothing) }),
		onThisLine("must have one type", func(_ B, f F) { f.For(f.Param(cmm.I32, ""), f.Param(cmm.I64, ""), nothing) }),
		onThisLine("does not fit", func(_ B, f F) { f.For(f.Param(cmm.I8, ""), cmm.Int(300), nothing) }),
		onThisLine("200 does not fit", func(_ B, f F) { f.For(f.Param(cmm.I8, ""), cmm.Int(200), nothing) }),
		onThisLine("200 does not fit", func(_ B, f F) { f.ForStep(zero, f.Param(cmm.I8, ""), 200, nothing) }),
		onThisLine("cannot be 0", func(_ B, f F) { f.ForStep(zero, zero, 0, nothing) }),
		onThisLine("needs a body", func(_ B, f F) { f.For(zero, zero, nil) }),
		onThisLine("Set needs a variable", func(_ B, f F) { f.For(zero, zero, func(i cmm.Value) { f.Set(i, zero) }) }),
		onThisLine("Set needs a variable", func(_ B, f F) { f.Set(ints(f).Len(), zero) }),
		onThisLine("an index must be an I64, and not bits32", func(_ B, f F) { ints(f).Get(f.Param(cmm.I32, "")) }),
		onThisLine("cannot write to a string", func(_ B, f F) { f.StringParam("").Sub(zero, zero).Set(zero, zero) }),
		onThisLine("which is narrower", func(_ B, f F) { ints(f).Set(zero, f.Param(cmm.I32, "")) }),
		onThisLine("float64", func(_ B, f F) { ints(f).Set(zero, f.Param(cmm.F64, "")) }),
		onThisLine("belongs to the procedure 'other'", func(b B, f F) { ints(f).Equal(ints(b.Proc("other"))) }),
		onThisLine("and the other of uint8", func(_ B, f F) { ints(f).Assign(f.Text("")) }),
		onThisLine("a string to a slice", func(_ B, f F) { cmm.SliceParam[byte](f, "").Assign(f.Text("")) }),
		onThisLine("Assign needs a parameter", func(_ B, f F) { f.Text("").Assign(f.Text("")) }),
		onThisLine("not of float64", func(_ B, f F) { cmm.SliceParam[float64](f, "").Equal(cmm.SliceParam[float64](f, "")) }),
		onThisLine("the zero Slice", func(_ B, f F) { cmm.Slice{}.Set(zero, f.Param(cmm.I64, "")) }),
		onThisLine("the zero Ref", func(_ B, f F) { cmm.Ref{}.Update(cmm.Add, f.Param(cmm.I64, "")) }),
		onThisLine("has no field 'Sean'; did you mean 'Seen'", func(_ B, f F) { fields(f).Field("Sean") }),
		onThisLine("Field needs a struct, and not int", func(_ B, f F) { ints(f).At(zero).Field("x") }),
		onThisLine("Deref needs a pointer", func(_ B, f F) { fields(f).Deref() }),
		onThisLine("Slice needs a slice", func(_ B, f F) { fields(f).Slice() }),
		onThisLine("use Field or Slice", func(_ B, f F) { fields(f).Get() }),
		onThisLine("collector", func(_ B, f F) { fields(f).Field("Next").Set(zero) }),
		onThisLine("needs a type", func(_ B, f F) { f.RefAt(nil, zero) }),
		onThisLine("needs the type", func(_ B, f F) { f.SliceAt(nil, zero, zero) }),
		onThisLine("needs an error", func(_ B, f F) { f.Fail(nil) }),
		onThisLine("has no parameters", func(b B, _ F) { cmm.SliceParam[int](b.ProcWith("g", cmm.ProcOptions{Style: cmm.LowLevel}), "") }),
	})
}
