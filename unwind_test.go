package cmmc_test

import (
	"os/exec"
	"runtime"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testenv"
)

func TestExceptionsPassThroughLoadedCode(t *testing.T) {
	library := t.TempDir() + "/library.so"
	testenv.Output(t, exec.Command(testenv.CrossTool(t, runtime.GOARCH, "g++"), "-shared", "-fPIC",
		"testdata/unwind/library.cc", "-o", library))
	for range 2 { // the second must not meet the table of the first
		m := load(t, &cmmc.Options{Libraries: []string{library}}, testenv.ReadFile(t, "testdata/unwind/program.cmm"))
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
	m := load(t, nil, testenv.ReadFile(t, "testdata/run/export-longjmp.cmm")+`
		stacks_used() { call repeat(100); return (W_[changes]); }`)
	stacksUsed, err := cmmc.Lookup[func() int64](m, "stacks_used")
	testenv.Check(t, err)
	if n := stacksUsed(); n > 50 {
		t.Errorf("100 calls had %d stacks", n)
	}
}
