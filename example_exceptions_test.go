//go:build linux

package cmmc_test

import (
	"fmt"
	"log"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
)

// A handler gives a division by zero the value -1.
func Example_try() {
	header, err := cmmc.Parse(nil, cmmc.Source{Name: "header.cmm", Text: `#include "Threads.h"`})
	if err != nil {
		log.Fatal(err)
	}
	b := cmm.Extend(header)
	f := b.Proc("divide")
	x, y := f.Param(cmm.I64, "x"), f.Param(cmm.I64, "y")
	f.Runtime().CatchFault(cmm.FaultDivision, cmm.Int(-1))
	f.Try(cmm.I64, func() {
		f.Return(f.Op(cmm.Quot, x, y))
	}, func(exception cmm.Value) {
		f.Return(exception)
	})
	m, err := b.Finish()
	if err != nil {
		log.Fatal(err)
	}

	loaded, err := cmmc.Load(m, nil)
	if err != nil {
		log.Fatal(err)
	}
	divide, err := cmmc.Lookup[func(x, y int) int](loaded, "divide")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(divide(12, 4), divide(12, 0))
	// Output: 3 -1
}
