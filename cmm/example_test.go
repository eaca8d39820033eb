//go:build linux

package cmm_test

import (
	"fmt"
	"log"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
)

// printResult loads a built module, and prints the result of its procedure "run".
func printResult(b *cmm.Builder) {
	built, err := b.Finish()
	if err != nil {
		log.Fatal(err)
	}
	module, err := cmmc.Load(built, nil)
	if err != nil {
		log.Fatal(err)
	}
	run, err := cmmc.Lookup[func() (int, error)](module, "run")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run())
	_ = module.Close()
}

func ExampleBuilder_ObjectType() {
	header, _ := cmmc.Parse(nil, cmmc.Source{Text: `#include "Threads.h"`})
	b := cmm.Extend(header)
	empty := b.ObjectType(cmm.ObjectLayout{Name: "Nil", Tag: 0})
	cons := b.ObjectType(cmm.ObjectLayout{Name: "Cons", Tag: 1, Fields: []cmm.Field{
		{Name: "head", Type: cmm.I64}, {Name: "tail", Type: cmm.GCPtr},
	}})

	sum := b.ProcWith("sum", cmm.ProcOptions{Display: "Σ list"})
	list, total := sum.Param(cmm.GCPtr, "list"), sum.Param(cmm.I64, "total")
	sum.SwitchOnTag(list,
		cmm.ObjectArm{Type: empty, Body: func() { sum.Return(total) }},
		cmm.ObjectArm{Type: cons, Body: func() {
			head := sum.LoadField(list, cons.Field("head"))
			sum.Jump(sum.Address(), sum.LoadField(list, cons.Field("tail")), sum.Op(cmm.Add, total, head))
		}})

	f := b.Proc("run")
	end := b.Data(cmm.RelROData).Object(empty)
	first := f.New(cons, cmm.Int(40), end)
	f.StoreField(first, cons.Field("tail"), f.New(cons, cmm.Int(2), end))
	f.Jump(sum.Address(), first, cmm.Int(0))
	printResult(b)
	// Output: 42 <nil>
}

func ExampleBuilder_ArrayType() {
	header, _ := cmmc.Parse(nil, cmmc.Source{Text: `#include "Threads.h"`})
	b := cmm.Extend(header)
	vector := b.ArrayType(cmm.ObjectLayout{Name: "Vector", PointerTag: 4})
	f := b.Proc("run")
	rows := f.NewArray(vector, cmm.Int(100), f.New(vector))
	f.StoreElement(rows, vector, cmm.Int(7), f.New(vector, rows, rows))
	f.Return(f.LengthOf(f.LoadElement(rows, vector, cmm.Int(7)), vector))
	printResult(b)
	// Output: 2 <nil>
}

func ExampleRuntime() {
	header, _ := cmmc.Parse(nil, cmmc.Source{Text: `#include "Threads.h"`})
	b := cmm.Extend(header)
	roots := b.Data(cmm.Roots)
	reply := roots.Label("reply")
	roots.Zeros(cmm.WordSize)

	worker := b.Proc("worker")
	worker.Runtime().MVarPut(worker.Load(cmm.GCPtr, reply, 0), worker.Param(cmm.I64, "n"))
	worker.Return()

	f := b.Proc("run")
	rt := f.Runtime()
	f.Store(cmm.GCPtr, reply, 0, rt.MVarNewWord())
	rt.Collect()
	rt.ThreadFork(worker.Address(), cmm.Int(42))
	f.Return(rt.MVarTake(cmm.I64, f.Load(cmm.GCPtr, reply, 0)))
	printResult(b)
	// Output: 42 <nil>
}
