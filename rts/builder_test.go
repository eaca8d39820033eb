//go:build linux

package rts_test

import (
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

func TestBuiltModule(t *testing.T) {
	header, err := cmmc.Parse(nil, cmmc.Source{Name: "header.cmm", Text: `#include "Threads.h"`})
	testenv.Check(t, err)
	b := cmm.Extend(header)
	newArray := func(f *cmm.ProcBuilder, count int64) cmm.Value {
		return f.Call(b.Symbol("gc_new_array"), b.Symbol("gc_array_info"), cmm.Int(count), cmm.Int(0)).Result(cmm.GCPtr)
	}

	// The thread stores a young array in an old one, and collects before it replies.
	f := b.Proc("worker")
	old, reply := f.Param(cmm.GCPtr, "old"), f.Param(cmm.GCPtr, "reply")
	f.Call(b.Symbol("gc_write"), old, cmm.Int(16), newArray(f, 7))
	newArray(f, 1)
	f.Jump(b.Symbol("mvar_put"), reply, old)

	f = b.Proc("main")
	f.Call(b.Symbol("runtime_set_stress"), cmm.Int(1))
	outer := newArray(f, 1)
	box := f.Call(b.Symbol("mvar_new")).Result(cmm.GCPtr)
	f.Call(b.Symbol("thread_fork"), b.Symbol("worker"), outer, box)
	inner := f.Load(cmm.GCPtr, f.Call(b.Symbol("mvar_take"), box).Result(cmm.GCPtr), 16)
	f.CCall(b.Symbol("printf"), b.CString("%ld"), f.Load(cmm.I64, inner, 8))
	f.Return(cmm.Int(0))

	m, err := b.Finish()
	testenv.Check(t, err)
	if got := testprogram.Output(t, m); got != "7" {
		t.Errorf("the inner array has %s elements, not 7", got)
	}
}
