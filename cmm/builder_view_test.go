package cmm_test

import (
	"fmt"
	"testing"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

func ExampleBuilder_DescribeType() {
	b := cmm.NewBuilder()
	b.DescribeType(cmm.SourceType{Name: "int", Kind: cmm.SourceSigned, Type: cmm.I64, Shift: 1})
	cons := b.ObjectType(cmm.ObjectLayout{Name: "Cons", Fields: []cmm.Field{
		{Name: "head", Type: cmm.I64, SourceType: "int"}, {Name: "tail", Type: cmm.GCPtr, SourceType: "Cons*"},
	}})
	f := b.ProcWith("first", cmm.ProcOptions{Display: "List.first"})
	list := f.Describe(f.Param(cmm.GCPtr, "x"), "Cons*")
	f.Scope(func() {
		head := f.Describe(f.Var(cmm.I64, "x"), "int")
		f.Set(head, f.LoadField(list, cons.Field("head")))
		f.Return(head)
	})
	module, _ := b.Finish()
	fmt.Print(module)
	// Output:
	// describe "int" signed bits64 >> 1;
	// describe "Cons" record {
	//   "head" "int" 16;
	//   "tail" "Cons*" 8;
	// }
	//
	// static INFO_TABLE_CONSTR(Cons.1, 1, 1, 0, 1, "", "") () display("Cons") {
	//   prim %trap();
	// }
	//
	// first(gcptr x) display("List.first") {
	//   bits64 x$1;
	//   bits64 v$1;
	//   describe x "x" "Cons*";
	//   scope {
	//     describe x$1 "x" "int";
	//     v$1 = bits64[x + 16];
	//     x$1 = v$1;
	//     return (x$1);
	//   }
	// }
}

func TestScopesNestWithOtherStatements(t *testing.T) {
	b := cmm.NewBuilder()
	f := b.Proc("main")
	var nest func(depth int64)
	nest = func(depth int64) {
		f.Scope(func() {
			x := f.Var(cmm.I64, "x")
			f.Set(x, cmm.Int(depth))
			twice := f.Op(cmm.Add, x, x)
			f.Scope(nil)
			f.Reserve(1, func(cmm.Value) {
				if depth > 0 {
					f.IfElse(x, func() { nest(depth - 1) }, func() { nest(0) })
				}
			})
			printer(b, f)("%ld", twice)
		})
	}
	nest(2)
	f.Return(cmm.Int(0))
	m := finish(t, b)
	if got := testprogram.Output(t, testprogram.Reprint(t, m)); got != "024" {
		t.Errorf("got %q from\n%s", got, m)
	}
}

func TestMisuseOfDescriptions(t *testing.T) {
	number := func(kind cmm.SourceKind, t cmm.Type, shift int) cmm.SourceType {
		return cmm.SourceType{Name: "T", Kind: kind, Type: t, Shift: shift}
	}
	of := func(kind cmm.SourceKind, field string, at int) cmm.SourceType {
		return cmm.SourceType{Name: "T", Kind: kind, Fields: []cmm.SourceField{{Name: "x", Type: field, At: at}}}
	}
	record := of(cmm.SourceRecord, "T*", 0)
	expectMisuses(t, cmm.NewBuilder, []misuse{
		onThisLine("name of a source type", func(b B, _ F) { b.DescribeType(cmm.SourceType{}) }),
		onThisLine("unknown kind", func(b B, _ F) { b.DescribeType(number(99, cmm.I8, 0)) }),
		onThisLine("that can hold it", func(b B, _ F) { b.DescribeType(number(cmm.SourceFloat, cmm.I8, 0)) }),
		onThisLine("less than its width", func(b B, _ F) { b.DescribeType(number(cmm.SourceSigned, cmm.I8, 8)) }),
		onThisLine("described again", func(b B, _ F) { b.DescribeType(record); b.DescribeType(number(cmm.SourceSigned, cmm.I8, 0)) }),
		onThisLine("a pointer to it is 'T*'", func(b B, _ F) { b.DescribeType(of(cmm.SourceRecord, "T", 0)) }),
		onThisLine("the offset of 'x'", func(b B, _ F) { b.DescribeType(of(cmm.SourceRecord, "bits8", -1)) }),
		onThisLine("a tag of its own", func(b B, _ F) { b.DescribeType(of(cmm.SourceTagged, "bits8", 8)) }),
		onThisLine("tagged twice", func(b B, _ F) { b.DescribeType(of(cmm.SourceTagged, "T", 0)) }),
		onThisLine("did you mean 'gcptr'", func(_ B, f F) { f.Describe(f.Param(cmm.I64, "x"), "gcprt") }),
		onThisLine("too small for a 'T*'", func(b B, f F) { b.DescribeType(record); f.Describe(f.Param(cmm.I8, "x"), "T*") }),
		onThisLine("needs a variable", func(_ B, f F) { f.Describe(cmm.Int(1), "bits64") }),
	})
}
