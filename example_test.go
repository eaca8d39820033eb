package cmmc_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"strings"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	_ "github.com/cmmc/cmmc/libc" // without cgo, for the examples that call C
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	program := must(cmmc.Parse(nil, cmmc.Source{Name: "divide.cmm", Text: `
		divide(bits64 a, bits64 b) { return (a / b, a % b); }`}))
	module := must(cmmc.Load(program, nil))
	defer module.Close()

	divide := must(cmmc.Lookup[func(a, b uint64) (quotient, remainder uint64)](module, "divide"))
	fmt.Println(divide(47, 10))
	// Output: 4 7
}

// A front end needs no text. A slice arrives as its address and its length, and is not copied.
func Example_builder() {
	b := cmm.NewBuilder()
	f := b.Proc("scale")
	next, count, factor := f.Param(cmm.I64, "next"), f.Param(cmm.I64, "count"), f.Param(cmm.F64, "factor")
	f.While(func() cmm.Value { return f.Op(cmm.Ne, count, cmm.Int(0)) }, func() {
		f.Store(cmm.F64, next, 0, f.Op(cmm.FMul, f.Load(cmm.F64, next, 0), factor))
		f.Set(next, f.Op(cmm.Add, next, cmm.Int(8)))
		f.Set(count, f.Op(cmm.Sub, count, cmm.Int(1)))
	})
	f.Return()
	module := must(cmmc.Load(must(b.Finish()), nil))
	defer module.Close()

	values := []float64{1, 2, 3}
	must(cmmc.Lookup[func([]float64, float64)](module, "scale"))(values, 1.5)
	fmt.Println(values)
	// Output: [1.5 3 4.5]
}

// Native code calls a Go function as it would a procedure, and a C function as C does.
func ExampleLoad_functions() {
	program := must(cmmc.Parse(nil, cmmc.Source{Name: "sides.cmm", Text: `
		diagonal(float64 a, float64 b) {
			float64 c;
			(c) = foreign "C" hypot(a, b);
			call show("diagonal", 8, c);
			return ();
		}`}))
	module := must(cmmc.Load(program, &cmmc.Options{
		Funcs: map[string]any{"show": func(label string, x float64) { fmt.Println(label, x) }},
	}))
	defer module.Close()

	must(cmmc.Lookup[func(a, b float64)](module, "diagonal"))(3, 4)
	// Output: diagonal 5
}

func ExampleLoad_imports() {
	base := must(cmmc.Load(must(cmmc.Parse(nil, cmmc.Source{Name: "base.cmm", Text: `
		square(bits64 x) { return (x * x); }`})), nil))
	defer base.Close()
	program := must(cmmc.Parse(nil, cmmc.Source{Name: "fourth.cmm", Text: `
		fourth(bits64 x) { (bits64 y) = call square(x); jump square(y); }`}))
	module := must(cmmc.Load(program, &cmmc.Options{Imports: []*cmmc.Module{base}}))
	defer module.Close()

	fmt.Println(must(cmmc.Lookup[func(int) int](module, "fourth"))(3))
	// Output: 81
}

func ExampleFault() {
	program := must(cmmc.Parse(nil, cmmc.Source{Name: "mean.cmm", Text: `
		divide(bits64 a, bits64 b) { return (a / b); }
		percent(bits64 part, bits64 whole) {
			(bits64 permille) = call divide(1000 * part, whole);
			return ((permille + 5) / 10);
		}`}))
	module := must(cmmc.Load(program, nil))
	defer module.Close()
	percent := must(cmmc.Lookup[func(part, whole uint) (uint, error)](module, "percent"))

	_, err := percent(1, 0)
	if fault, ok := errors.AsType[*cmmc.Fault](err); ok {
		fmt.Println(fault.Reason, fault.Frames)
	}
	fmt.Println(percent(2, 3))
	// Output:
	// division by zero [{divide mean.cmm 2} {percent mean.cmm 4}]
	// 67 <nil>
}

// A context stops a call, at no cost to its loops.
func ExampleLookup_context() {
	module := must(cmmc.Load(must(cmmc.Parse(nil, cmmc.Source{Name: "spin.cmm", Text: `
		spin() { again: goto again; }`})), nil))
	defer module.Close()
	spin := must(cmmc.Lookup[func(context.Context) error](module, "spin"))

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	fmt.Println(spin(ctx))
	// Output: context deadline exceeded
}

// Either machine writes programs for either target.
func ExampleExecutable() {
	options := &cmmc.Options{Target: "arm64"}
	program := must(cmmc.Parse(options, cmmc.Source{Name: "main.cmm", Text: `main() { return (0); }`}))
	file := must(cmmc.Executable(program, options))
	fmt.Printf("%q\n", file[:4])
	// Output: "\x7fELF"
}

func ExampleModule_Close() {
	module := must(cmmc.Load(must(cmmc.Parse(nil, cmmc.Source{Name: "one.cmm", Text: `
		one() { return (1); }`})), nil))
	one := must(cmmc.Lookup[func() (int, error)](module, "one"))
	fmt.Println(one())
	module.Close()
	fmt.Println(one())
	// Output:
	// 1 <nil>
	// 0 cannot call one: the module is closed
}

// C's functions come from libc and libm, or from the libraries that Options names. C can call back.
func ExampleLoad_c() {
	program := must(cmmc.Parse(nil, cmmc.Source{Name: "sort.cmm", Text: `
		export "C" compare(bits64 p, bits64 q) returns (bits32) {
			(bits32 order) = call by_last_digit(bits64[p], bits64[q]);
			return (order);
		}
		sort(bits64 numbers, bits64 count) {
			foreign "C" qsort(numbers, count, 8, compare);
			return ();
		}`}))
	module := must(cmmc.Load(program, &cmmc.Options{
		Funcs: map[string]any{"by_last_digit": func(a, b int) int32 { return int32(a%10 - b%10) }},
	}))
	defer module.Close()

	numbers := []int{19, 42, 71}
	must(cmmc.Lookup[func([]int)](module, "sort"))(numbers)
	fmt.Println(numbers)
	// Output: [71 42 19]
}

// A multicast delegate invokes its members in order, and returns the result of the last.
func Example_delegates() {
	b := cmm.Extend(must(cmmc.Parse(nil, cmmc.Source{Name: "helpers.cmm", Text: `
		#include "Delegate.h"
		add_to(P_ total, W_ n) { W_[total] = W_[total] + n; return (W_[total]); }`})))
	listener := b.Signature("Listener", []cmm.Type{cmm.I64}, []cmm.Type{cmm.I64})
	data := b.Data(cmm.DataSection)
	total := data.Label("total")
	data.Numbers(cmm.I64, cmm.Int(100))

	f := b.Proc("notify")
	both := f.CombineDelegates(f.StaticDelegate(listener, b.Symbol("show")),
		f.BoundDelegate(listener, total, b.Symbol("add_to")))
	f.Jump(b.Invoker(listener), both, f.Param(cmm.I64, "n"))

	show := func(n int) int { fmt.Println("got", n); return 0 }
	module := must(cmmc.Load(must(b.Finish()), &cmmc.Options{Funcs: map[string]any{"show": show}}))
	defer module.Close()
	fmt.Println(must(cmmc.Lookup[func(int) int](module, "notify"))(5))
	// Output:
	// got 5
	// 105
}

// A pointer with a signature is checked at each call through it.
func Example_signatures() {
	_, err := cmmc.Parse(nil, cmmc.Source{Name: "apply.cmm", Text: `
		signature Binary(bits64 a, bits64 b) return (bits64);
		apply(Binary f, bits64 x) { jump f(x); }`})
	problems, _ := errors.AsType[cmm.Diagnostics](err)
	for _, d := range problems {
		fmt.Println(d.Line, d.Message)
	}
	// Output: 3 the signature 'Binary' takes 2 arguments, but is given 1
}

// A misuse of the builder is an error at the Go call responsible.
func Example_misuse() {
	b := cmm.NewBuilder()
	f := b.Proc("f")
	f.Set(f.Var(cmm.I64, "n"), cmm.Float(0.5))
	f.Return()
	_, err := b.Finish()
	problems, _ := errors.AsType[cmm.Diagnostics](err)
	for _, d := range problems {
		fmt.Println(filepath.Base(d.File), d.Message)
	}
	// Output: example_test.go cannot assign float64 to 'n', which is bits64; convert with %f2i64
}

func ExampleListing() {
	program := must(cmmc.Parse(nil, cmmc.Source{Name: "add.cmm", Text: `add(bits64 a, bits64 b) { return (a + b); }`}))
	for line := range strings.Lines(string(must(cmmc.Listing(program, &cmmc.Options{Target: "arm64"})))) {
		if strings.HasPrefix(line, "\tadd") {
			fmt.Print(line)
		}
	}
	// Output: add x22, x22, x23
}

// This takes 10 from every second number, and gives a bit for each that then lies in a range.
// A scalar operand stands for itself in every lane.
func Example_vectors() {
	b := cmm.NewBuilder()
	f := b.Proc("between")
	address, least, most := f.Param(cmm.I64, "address"), f.Param(cmm.I32, "least"), f.Param(cmm.I32, "most")
	numbers := f.Op(cmm.Sub, f.Load(cmm.I32x8, address, 0), f.Vector(cmm.I32x8, cmm.Int(0), cmm.Int(10)))
	f.Return(f.Op(cmm.Signs, f.Op(cmm.And, f.Op(cmm.Ge, numbers, least), f.Op(cmm.Le, numbers, most))))

	module := must(cmmc.Load(must(b.Finish()), nil))
	defer module.Close()
	between := must(cmmc.Lookup[func(numbers *[8]int32, least, most int32) uint64](module, "between"))
	fmt.Printf("%08b\n", between(&[8]int32{5, 50, -3, 20, 20, 31, 9, 25}, 10, 20))
	// Output: 10011000
}
