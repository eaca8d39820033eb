//go:build linux && (amd64 || arm64)

package gosymbols_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/cmmc/cmmc/internal/loader/internal/gosymbols"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func placeAt(pc uintptr) string {
	frame, _ := runtime.CallersFrames([]uintptr{pc + 1}).Next()
	return fmt.Sprint(frame.Function, " ", frame.File, ":", frame.Line)
}

func TestGoFindsPlacesUntilLongAfterTheyAreWithdrawn(t *testing.T) {
	o := &object.Object{
		Files:   []string{"a.cmm", "b.cmm"},
		Symbols: []object.Symbol{{}, {Name: "first", Offset: 16}, {Name: "second", Offset: 9000}},
		Procs: []object.Proc{
			{Symbol: 1, Rows: []object.Row{{Line: 1}, {Offset: 5000, Line: 70000}}},
			{Symbol: 2, Rows: []object.Row{{File: 1, Line: 3}}},
		},
	}
	kept, _ := gosymbols.Add(o, 3*4096)
	if kept == 0 && runtime.Version() >= "go1.28" {
		t.Skip("this release of Go is not known")
	}
	var shadows []uintptr
	for range 1000 {
		shadow, withdraw := gosymbols.Add(o, 3*4096)
		shadows = append(shadows, shadow)
		withdraw()
	}
	runtime.GC()
	for offset, want := range map[uintptr]string{0: "first a.cmm:1", 5012: "first a.cmm:1", 5016: "first a.cmm:70000", 12280: "second b.cmm:3"} {
		testenv.Equal(t, placeAt(kept+offset), want)
		testenv.Equal(t, placeAt(shadows[900]+offset), want)
		testenv.Equal(t, placeAt(shadows[0]+offset), " :0")
	}
}
