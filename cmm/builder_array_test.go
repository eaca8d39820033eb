package cmm_test

import (
	"testing"

	"github.com/cmmc/cmmc/cmm"
)

func vectorType(b B) *cmm.ObjectType {
	return b.ArrayType(cmm.ObjectLayout{Name: "Vector", Tag: 9, PointerTag: 3})
}

func TestArrayTypes(t *testing.T) {
	t.Setenv("CMMC_GC_STRESS", "1")
	b := threadedBuilder(t)
	vector, box := vectorType(b), b.ObjectType(cmm.ObjectLayout{Name: "Box", Fields: []cmm.Field{{Name: "n", Type: cmm.I64}}})
	f := b.Proc("main")
	boxed := func(n int64) cmm.Value { return f.New(box, cmm.Int(n)) }
	roots := b.Data(cmm.Roots)
	arrays := []cmm.Value{
		f.New(vector, boxed(1), boxed(2)),
		f.NewArray(vector, cmm.Int(3), boxed(3)),
		roots.Object(vector, cmm.Int(0), roots.Object(box, cmm.Int(4))),
	}
	f.Runtime().Collect()
	for _, array := range arrays {
		f.StoreElement(array, vector, cmm.Int(0), boxed(5)) // from old to young
	}
	for _, array := range append(arrays, f.New(vector)) {
		boxed(0)
		printer(b, f)("%d:", f.TagOf(array))
		f.For(cmm.Int(0), f.LengthOf(array, vector), func(i cmm.Value) {
			printer(b, f)(" %ld", f.LoadField(f.LoadElement(array, vector, i), box.Field("n")))
		})
		printer(b, f)(", ")
	}
	f.Return(cmm.Int(0))
	expectOutput(t, b, "9: 5 2, 9: 5 3 3, 9: 5 4, 9:, ")
}

func TestMisuseOfArrays(t *testing.T) {
	zero := cmm.Int(0)
	expectMisuses(t, func() B { return threadedBuilder(t) }, []misuse{
		onThisLine("no Fields", func(b B, _ F) { b.ArrayType(cmm.ObjectLayout{Name: "T", Fields: []cmm.Field{{Type: cmm.I64}}}) }),
		onThisLine("this is a float64", func(b B, f F) { f.New(vectorType(b), cmm.Float(1)) }),
		onThisLine("this is a float64", func(b B, f F) { f.StoreElement(zero, vectorType(b), zero, cmm.Float(1)) }),
		onThisLine("not a type of array", func(b B, f F) { f.LengthOf(zero, mixed(b)) }),
		onThisLine("not a type of array", func(b B, f F) { f.NewArray(mixed(b), zero, zero) }),
		onThisLine("not one of this module", func(_ B, f F) { f.LoadElement(zero, nil, zero) }),
		onThisLine("an index is a plain word", func(b B, f F) { f.LoadElement(zero, vectorType(b), f.Param(cmm.GCPtr, "")) }),
		onThisLine("must be a plain word", func(b B, f F) { f.NewArray(vectorType(b), f.Param(cmm.GCPtr, ""), zero) }),
	})
	expectMisuses(t, cmm.NewBuilder, []misuse{
		onThisLine("Threads.h", func(b B, _ F) { b.ArrayType(cmm.ObjectLayout{Name: "T"}) }),
	})
}
