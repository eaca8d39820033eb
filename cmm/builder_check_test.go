package cmm_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func expectFinish(t *testing.T, b *cmm.Builder, message string) {
	t.Helper()
	_, err := b.Finish()
	if message == "" {
		if err != nil {
			t.Error(err)
		}
	} else if d := testenv.ErrorAs[cmm.Diagnostics](t, err)[0]; !strings.Contains(d.Message, message) || !strings.HasSuffix(d.File, "_test.go") {
		t.Errorf("got %v, want %q", err, message)
	}
}

const notBuilt = "on a path that has not built it"

func TestAResultIsUsedOnlyWhereItWasBuilt(t *testing.T) {
	type flow func(b *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value, build func())
	flows := map[string]struct {
		flow
		message string
	}{
		"if":   {func(_ *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value, build func()) { f.If(x, build) }, notBuilt},
		"else": {func(_ *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value, build func()) { f.IfElse(x, nil, build) }, notBuilt},
		"loop body": {func(_ *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value, build func()) {
			f.While(func() cmm.Value { return x }, build)
		}, notBuilt},
		"break in a condition": {func(_ *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value, build func()) {
			f.While(func() cmm.Value { f.If(x, f.Break); build(); return x }, nil)
		}, notBuilt},
		"switch": {func(_ *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value, build func()) {
			f.Switch(x, cmm.Arm{Values: []uint64{1}, Body: build}, cmm.Arm{})
		}, notBuilt},
		"dead code": {func(_ *cmm.Builder, f *cmm.ProcBuilder, _ cmm.Value, build func()) {
			next := f.NewLabel("")
			f.Goto(next)
			build()
			f.Place(next)
		}, notBuilt},
		"loop condition": {flow: func(_ *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value, build func()) {
			f.While(func() cmm.Value { build(); return x }, nil)
		}},
		"endless loop": {flow: func(_ *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value, build func()) {
			f.While(func() cmm.Value { return cmm.Int(1) }, func() { build(); f.If(x, f.Break) })
		}},
		"other arm exits": {flow: func(b *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value, build func()) {
			f.IfElse(x, build, func() { f.CCall(b.Symbol("exit"), x) })
		}},
		"only case": {flow: func(_ *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value, build func()) {
			f.Switch(x, cmm.Arm{Values: []uint64{1}, Body: build})
		}},
	}
	results := map[string]func(b *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value) cmm.Value{
		"op":   func(_ *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value) cmm.Value { return f.Op(cmm.Mul, x, x) },
		"load": func(_ *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value) cmm.Value { return f.Load(cmm.I64, x, 0) },
		"copy": func(_ *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value) cmm.Value { return f.Copy(x) },
		"call": func(_ *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value) cmm.Value { return f.Call(x).Result(cmm.I64) },
		"prim": func(_ *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value) cmm.Value { return f.Prim("clz64", x)[0] },
		"declared": func(b *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value) cmm.Value {
			return f.Declare(f.Op(cmm.Neg, x), b.Signature("S", nil, nil))
		},
		"delegate": func(b *cmm.Builder, f *cmm.ProcBuilder, x cmm.Value) cmm.Value {
			return f.StaticDelegate(b.Signature("S", nil, nil), x)
		},
	}
	for name, c := range flows {
		for kind, build := range results {
			t.Run(name+"/"+kind, func(t *testing.T) {
				b := cmm.NewBuilder()
				f := b.Proc("f")
				var result cmm.Value
				x := f.Param(cmm.I64, "x")
				c.flow(b, f, x, func() { result = build(b, f, x) })
				f.Return(result)
				expectFinish(t, b, c.message)
			})
		}
	}
}

// A use is wrong just if it can be reached without passing the block that builds its result.
func TestResultsInRandomControlFlow(t *testing.T) {
	const blocks = 7
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 0))
		b := cmm.NewBuilder()
		f := b.Proc("f")
		x := f.Param(cmm.I64, "x")
		var labels [blocks]cmm.LabelRef
		var successors [blocks][2]int
		for i := range labels {
			labels[i], successors[i] = f.NewLabel(""), [2]int{r.IntN(blocks), r.IntN(blocks)}
		}
		def := r.IntN(blocks - 1)
		use := def + 1 + r.IntN(blocks-1-def)
		var result cmm.Value
		for i, label := range labels {
			f.Place(label)
			switch i {
			case def:
				result = f.Op(cmm.Neg, x)
			case use:
				f.Store(cmm.I64, x, 0, result)
			}
			f.Branch(x, labels[successors[i][0]], labels[successors[i][1]])
		}
		var reached [blocks]bool
		for pending := []int{0}; len(pending) > 0; pending = pending[1:] {
			if i := pending[0]; i != def && !reached[i] {
				reached[i], pending = true, append(pending, successors[i][:]...)
			}
		}
		if _, err := b.Finish(); (err != nil) != reached[use] {
			t.Fatalf("seed %d: got %v", seed, err)
		}
	}
}

func extendThreads(t *testing.T) *cmm.Builder {
	t.Helper()
	base, err := cmmc.Parse(nil, cmmc.Source{Text: `#include "Threads.h"
		INFO_TABLE(box, 0, 1, CONSTR, "b", "b")() { prim %trap(); }
		INFO_TABLE(link, 1, 0, MUT_VAR_DIRTY, "l", "l")() { prim %trap(); }
		INFO_TABLE(array, 0, 0, MUT_ARR_PTRS_DIRTY, "a", "a")() { prim %trap(); }
		INFO_TABLE(bytes, 0, 0, ARR_WORDS, "b", "b")() { prim %trap(); }
		INFO_TABLE_RET(frame, RET_SMALL, W_ info) return () { return (); }
		plain(W_ x) { return (x); }`})
	if err != nil {
		t.Fatal(err)
	}
	return cmm.Extend(base)
}

func TestAllocationsAgreeWithTheirTables(t *testing.T) {
	// Words are written as symbols, as one digit, or as w, p and d for variables of the three kinds.
	for words, message := range map[string]string{
		"box_info w": "", "link_info p": "", "link_info w": "", "link_info 1": "", "w p p": "", "elsewhere_info p": "",
		"array_info 2 p w": "", "bytes_info 9 w d": "",
		"box_info 1 2":   "the object has 24 bytes, but 'box_info' describes 16",
		"link_info":      "the object has 8 bytes",
		"later_info w w": "the object has 24 bytes",
		"plain w":        "'plain' has no info table",
		"frame_info":     "describes a stack frame",
		"7 w":            "this is a number",
		"p w":            "this is a gcptr",
		"box_info p":     "word 1 of the object is a gcptr",
		"link_info d":    "word 1 of the object is a float64",
		"array_info":     "needs its count",
		"array_info 2 p": "the count of the array is 2",
		"bytes_info 9 w": "the count of the array is 9",
		"bytes_info 8 p": "word 2 of the object is a gcptr",
	} {
		t.Run(words, func(t *testing.T) {
			b := extendThreads(t)
			f := b.Proc("f")
			variables := map[string]cmm.Value{"w": f.Param(cmm.I64, ""), "p": f.Param(cmm.GCPtr, ""), "d": f.Param(cmm.F64, "")}
			object := cmm.HeapObject{Pointer: f.Var(cmm.GCPtr, "")}
			for word := range strings.FieldsSeq(words) {
				value, isVariable := variables[word]
				if word[0] <= '9' {
					value = cmm.Int(int64(word[0] - '0'))
				} else if !isVariable {
					value = b.Symbol(word)
				}
				object.Words = append(object.Words, value)
			}
			f.Allocate(object)
			f.Return()
			b.ProcWith("later_info", cmm.ProcOptions{Info: &cmm.InfoTable{ClosureType: cmm.Constr, NPtrs: 1}}).Return()
			expectFinish(t, b, message)
		})
	}
}

func TestAnObjectNeedsAPointerOfItsOwn(t *testing.T) {
	for message, objects := range map[string]func(word, pointer cmm.Value) []cmm.HeapObject{
		"must be a GCPtr variable": func(w, _ cmm.Value) []cmm.HeapObject { return []cmm.HeapObject{{Pointer: w}} },
		"from 0 to 7":              func(_, p cmm.Value) []cmm.HeapObject { return []cmm.HeapObject{{Pointer: p, Tag: 8}} },
		"the same Pointer":         func(_, p cmm.Value) []cmm.HeapObject { return []cmm.HeapObject{{Pointer: p}, {Pointer: p}} },
	} {
		b := cmm.NewBuilder()
		f := b.Proc("f")
		list := objects(f.Var(cmm.I64, ""), f.Var(cmm.GCPtr, ""))
		for i := range list {
			list[i].Words = []cmm.Value{b.Symbol("box_info")}
		}
		f.Allocate(list...)
		f.Return()
		expectFinish(t, b, message)
	}
}

// Adding a tag gives a plain word, which the collection in Allocate must update all the same.
func TestATaggedWordInAPointerFieldFollowsItsObject(t *testing.T) {
	b := extendThreads(t)
	f := b.Proc("main")
	box, link := f.Var(cmm.GCPtr, "box"), f.Var(cmm.GCPtr, "link")
	f.Call(b.Symbol("runtime_set_stress"), cmm.Int(1))
	f.Allocate(cmm.HeapObject{Pointer: box, Words: []cmm.Value{b.Symbol("box_info"), cmm.Int(42)}})
	f.Allocate(cmm.HeapObject{Pointer: link, Words: []cmm.Value{b.Symbol("link_info"), f.Op(cmm.Add, box, cmm.Int(1))}})
	printer(b, f)("%ld", f.Op(cmm.Sub, f.Load(cmm.GCPtr, link, 8), box))
	f.Prim("touch", link)
	f.Return(cmm.Int(0))
	expectOutput(t, b, "1")
}
