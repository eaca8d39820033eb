//go:build linux

package library_test

import (
	"os/exec"
	"runtime"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func TestExceptionsPassThroughLoadedCode(t *testing.T) {
	library := t.TempDir() + "/library.so"
	testenv.Output(t, exec.Command(testenv.CrossTool(t, runtime.GOARCH, "g++"), "-shared", "-fPIC",
		"../../../testdata/unwind/library.cc", "-o", library))
	for range 2 { // the second must not meet the table of the first
		m := load(t, &cmmc.Options{Libraries: []string{library}}, testenv.ReadFile(t, "../../../testdata/unwind/program.cmm"))
		caught, err := cmmc.Lookup[func() int64](m, "caught")
		testenv.Check(t, err)
		for range 3 {
			if got := caught(); got != 7 {
				t.Errorf("caught %d, want 7", got)
			}
		}
		testenv.Check(t, m.Close())
	}
}

func TestLongjmpLeavesNoStacksInLoadedCode(t *testing.T) {
	m := load(t, nil, testenv.ReadFile(t, "../../../testdata/run/export-longjmp.cmm")+`
		first_is_mapped() {
			call repeat(2);
			(CInt error) = ccall msync(W_[latest + 8] & -65536, 1, 1::CInt);
			return (error == 0::CInt);
		}`)
	firstIsMapped, err := cmmc.Lookup[func() bool](m, "first_is_mapped")
	testenv.Check(t, err)
	if firstIsMapped() {
		t.Error("the stack of the first call outlived the start of the second")
	}
}
