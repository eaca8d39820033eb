package interp_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// outputOf interprets a program with no help from the C library.
func outputOf(t *testing.T, path string) string {
	t.Helper()
	program, err := cmmc.Parse(nil, cmmc.Source{Name: path, Text: testenv.ReadFile(t, path)})
	testenv.Check(t, err)
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	testenv.Check(t, err)
	defer out.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = out
	_, err = cmmc.Interpret(program, &cmmc.Options{Engine: cmmc.InterpreterEngine}, []string{path})
	testenv.Check(t, err)
	return testenv.ReadFile(t, out.Name())
}

func TestStandalonePrograms(t *testing.T) {
	paths := testenv.Glob(t, "../../examples/threads.cmm")
	for name := range strings.FieldsSeq(`printf call-many-args continuation-frames control-flow coroutines data-sections
		deep-recursion delegates float-arith indirect-calls info-tables int-* large-frame prim-bits prim-memory push-reserve reserve-dynamic
		stack-cutting switch-forms thread-state`) {
		paths = append(paths, testenv.Glob(t, "../../testdata/run/"+name+".cmm")...)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			testenv.Equal(t, outputOf(t, path), testenv.ReadFile(t, strings.TrimSuffix(path, ".cmm")+".out"))
		})
	}
}

func TestStandaloneReserveCannotLeaveTheStack(t *testing.T) {
	const path = "../../testdata/run/fault-reserve-overflow.cmm"
	program, err := cmmc.Parse(nil, cmmc.Source{Name: path, Text: testenv.ReadFile(t, path)})
	testenv.Check(t, err)
	_, err = cmmc.Interpret(program, &cmmc.Options{Engine: cmmc.InterpreterEngine}, []string{path})
	if err == nil || !strings.Contains(err.Error(), "stack overflow") {
		t.Errorf("got %v, want a stack overflow", err)
	}
}
