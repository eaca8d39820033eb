package cmm_test

import (
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func threadedBuilder(t *testing.T) B {
	t.Helper()
	header, err := cmmc.Parse(nil, cmmc.Source{Text: `#include "Threads.h"`})
	testenv.Check(t, err)
	return cmm.Extend(header)
}

// mixed has fields of every kind, out of the collector's order.
func mixed(b B) *cmm.ObjectType {
	return b.ObjectType(cmm.ObjectLayout{Name: "смесь", Tag: 7, PointerTag: 5, Fields: []cmm.Field{
		{Name: "byte", Type: cmm.I8}, {Name: "next", Type: cmm.GCPtr}, {Name: "single", Type: cmm.F32}, {Name: "double", Type: cmm.F64},
	}})
}

func TestObjectTypes(t *testing.T) {
	t.Setenv("CMMC_GC_STRESS", "1")
	b := threadedBuilder(t)
	m, closure := mixed(b), b.ObjectType(cmm.ObjectLayout{Name: "λ", Fields: []cmm.Field{{Type: cmm.GCPtr}}})
	next := m.Field("next")
	code := closure.Code()
	code.Return(code.LoadField(code.Param(cmm.GCPtr, "self"), closure.FieldAt(0)))

	f := b.Proc("main")
	show := func(object cmm.Value) {
		printer(b, f)("%d %g %g, ", f.LoadField(object, m.Field("byte")),
			f.Convert(cmm.F2F, cmm.F64, f.LoadField(object, m.Field("single"))), f.LoadField(object, m.Field("double")))
	}
	static := b.Data(cmm.Roots).Object(m, cmm.Int(-1), cmm.Int(0), cmm.Float(1.5), cmm.Int(2))
	x, self := f.Var(cmm.GCPtr, "x"), f.Var(cmm.GCPtr, "self")
	f.Allocate(cmm.HeapObject{Pointer: x, Type: m, Fields: []cmm.Value{cmm.Int(3), x, cmm.Int(4), cmm.Float(5.5)}},
		cmm.HeapObject{Pointer: self, Type: closure, Fields: []cmm.Value{x}})
	f.Runtime().Collect()
	f.StoreField(x, next, f.New(m, cmm.Int(6), x, cmm.Int(7), cmm.Int(8))) // from old to young
	f.StoreField(x, m.Field("single"), cmm.Float(0.25))
	f.StoreField(static, next, f.Call(f.InfoOf(self), self).Result(cmm.GCPtr))
	f.Runtime().MVarNew()
	f.Runtime().Collect()
	show(static)
	show(f.LoadField(static, next))
	show(f.LoadField(f.LoadField(static, next), next))
	for _, object := range []cmm.Value{static, self} {
		arms := []cmm.ObjectArm{{Type: m, Body: func() { printer(b, f)("m") }}, {Body: func() { printer(b, f)("-") }}}
		f.SwitchOnTag(object, arms...)
		f.SwitchOnPointerTag(object, arms...)
	}
	f.Return(cmm.Int(0))
	expectOutput(t, b, "255 1.5 2, 3 0.25 5.5, 6 7 8, mm--")
}

func TestMisuseOfObjectsAndTheRuntime(t *testing.T) {
	zero := cmm.Int(0)
	named := func(b B, fields ...cmm.Field) *cmm.ObjectType {
		return b.ObjectType(cmm.ObjectLayout{Name: "T", Fields: fields})
	}
	word := cmm.Field{Name: "n", Type: cmm.I64}
	expectMisuses(t, func() B { return threadedBuilder(t) }, []misuse{
		onThisLine("display name", func(b B, _ F) { b.ObjectType(cmm.ObjectLayout{}) }),
		onThisLine("from 0 to 7", func(b B, _ F) { b.ObjectType(cmm.ObjectLayout{Name: "T", PointerTag: 8}) }),
		onThisLine("not the type", func(b B, _ F) { b.ObjectType(cmm.ObjectLayout{Name: "T", Fields: []cmm.Field{{}}}) }),
		onThisLine("did you mean 'next'", func(b B, _ F) { mixed(b).Field("nxet") }),
		onThisLine("several fields", func(b B, _ F) { named(b, word, word).Field("n") }),
		onThisLine("none is number 4", func(b B, _ F) { mixed(b).FieldAt(4) }),
		onThisLine("reaches the end", func(b B, _ F) { b.ObjectType(cmm.ObjectLayout{Name: "T"}).Code().Call(zero) }),
		onThisLine("has 4 fields, but is given 1", func(b B, f F) { f.New(mixed(b), zero) }),
		onThisLine("'n' of 'T' is bits64, and this is a gcptr", func(b B, f F) { f.New(named(b, word), f.Param(cmm.GCPtr, "")) }),
		onThisLine("300 does not fit", func(b B, f F) { f.New(mixed(b), cmm.Int(300), zero, zero, zero) }),
		onThisLine("not one of this module", func(_ B, f F) { f.New(mixed(cmm.NewBuilder())) }),
		onThisLine("not one of this module", func(_ B, f F) { f.LoadField(zero, cmm.FieldRef{}) }),
		onThisLine("no Tag or Words", func(b B, f F) { f.Allocate(cmm.HeapObject{Type: named(b), Tag: 1}) }),
		onThisLine("this is a float64", func(b B, f F) { f.LoadField(cmm.Float(1), mixed(b).Field("next")) }),
		onThisLine("is gcptr, and this is a float64", func(b B, f F) { f.StoreField(zero, mixed(b).Field("next"), cmm.Float(1)) }),
		onThisLine("this is a bits8", func(_ B, f F) { f.StorePointer(zero, zero, f.Param(cmm.I8, "")) }),
		onThisLine("this is a bits8", func(_ B, f F) { f.TagOf(f.Param(cmm.I8, "")) }),
		onThisLine("belongs to the procedure", func(b B, f F) { b.Data(cmm.Roots).Object(named(b, word), f.Param(cmm.I64, "")) }),
		onThisLine("same Tag, 0", func(b B, f F) { f.SwitchOnTag(zero, cmm.ObjectArm{Type: named(b)}, cmm.ObjectArm{Type: named(b)}) }),
		onThisLine("one default", func(_ B, f F) { f.SwitchOnPointerTag(zero, cmm.ObjectArm{}, cmm.ObjectArm{}) }),
		onThisLine("must be a word, and this is a bits32", func(_ B, f F) { f.Runtime().IOClose(f.Param(cmm.I32, "")) }),
		onThisLine("must be a plain word", func(_ B, f F) { f.Runtime().ThreadSleep(f.Param(cmm.GCPtr, "")) }),
		onThisLine("only an I64 or a GCPtr", func(_ B, f F) { f.Runtime().MVarTake(cmm.F64, zero) }),
		onThisLine("at most 5 arguments", func(_ B, f F) { f.Runtime().ThreadFork(zero, zero, zero, zero, zero, zero, zero) }),
	})
}

// Linking compares each call with the runtime's own procedure.
func TestEveryCallOfTheRuntimeHasAMethod(t *testing.T) {
	b := threadedBuilder(t)
	b.Proc("main").Return()
	for method := range reflect.TypeFor[cmm.Runtime]().Methods() {
		f := b.Proc("calls" + method.Name)
		args := []reflect.Value{reflect.ValueOf(f.Runtime())}
		for param := range method.Type.Ins() {
			switch param {
			case reflect.TypeFor[cmm.Type]():
				args = append(args, reflect.ValueOf(cmm.GCPtr))
			case reflect.TypeFor[cmm.Fault]():
				args = append(args, reflect.ValueOf(cmm.FaultDivision))
			case reflect.TypeFor[cmm.Value]():
				args = append(args, reflect.ValueOf(f.Param(cmm.I64, "")))
			}
		}
		method.Func.Call(args)
		f.Return()
	}
	m := finish(t, b)
	_, err := cmmc.Executable(m, &cmmc.Options{Unoptimized: true})
	testenv.Check(t, err)
	calls := regexp.MustCompile(`(?m)(?:call|jump) (\w+)\(`)
	built := calls.FindAllStringSubmatch(m.String(), -1)
	for _, listed := range calls.FindAllStringSubmatch(testenv.ReadFile(t, "../rts/include/Threads.h"), -1) {
		if !slices.ContainsFunc(built, func(call []string) bool { return call[1] == listed[1] }) && listed[1][:4] != "cmmc" {
			t.Errorf("cmm.Runtime has no method for %s", listed[1])
		}
	}
}
