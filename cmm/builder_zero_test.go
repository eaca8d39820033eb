package cmm_test

import (
	"reflect"
	"testing"

	"github.com/cmmc/cmmc/cmm"
)

func TestZeroValuesDoNotPanic(t *testing.T) {
	for _, receiver := range []func() any{
		func() any { return (*cmm.Builder)(nil) },
		func() any { return new(cmm.Builder) },
		func() any { return cmm.Extend(nil) },
		func() any { return (*cmm.ProcBuilder)(nil) },
		func() any { return new(cmm.ProcBuilder) },
		func() any { return cmm.NewBuilder().Proc("f") },
		func() any { return (*cmm.DataBuilder)(nil) },
		func() any { return new(cmm.DataBuilder) },
		func() any { return cmm.NewBuilder().Data(cmm.DataSection) },
		func() any { return cmm.CallSite{} },
		func() any { return cmm.NewBuilder().Proc("f").CCall(cmm.Int(1)) },
		func() any { return cmm.Value{} },
		func() any { return (*cmm.ObjectType)(nil) },
		func() any { return new(cmm.ObjectType) },
		func() any { return cmm.FieldRef{} },
		func() any { return cmm.Runtime{} },
		func() any { return cmm.Slice{} },
		func() any { return cmm.SliceParam[int](cmm.NewBuilder().Proc("f"), "") },
		func() any { return cmm.Ref{} },
		func() any { return cmm.PointerParam[int](cmm.NewBuilder().Proc("f"), "") },
	} {
		for method := range reflect.TypeOf(receiver()).Methods() {
			args := []reflect.Value{reflect.ValueOf(receiver())}
			for i := 1; i < method.Type.NumIn(); i++ {
				param := method.Type.In(i)
				if method.Type.IsVariadic() && i == method.Type.NumIn()-1 {
					param = param.Elem()
				}
				args = append(args, reflect.Zero(param))
			}
			func() {
				defer func() {
					if fault := recover(); fault != nil {
						t.Errorf("%v.%s: %v", args[0].Type(), method.Name, fault)
					}
				}()
				method.Func.Call(args)
			}()
		}
	}
	if _, err := (*cmm.Builder)(nil).Finish(); err == nil {
		t.Error("a nil Builder made a module")
	}
	var orphan cmm.ProcBuilder
	b := cmm.NewBuilder()
	b.Proc("f").Return(orphan.Var(cmm.I64, "x"))
	if _, err := b.Finish(); err == nil {
		t.Error("a variable of no procedure was accepted")
	}
}
