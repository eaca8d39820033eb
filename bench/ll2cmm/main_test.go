package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

func TestTranslationAgreesWithC(t *testing.T) {
	const source = "testdata/features.c"
	clang, dir := testenv.Tool(t, "clang"), t.TempDir()
	testenv.Tool(t, "opt")
	executable, translation := filepath.Join(dir, "features"), filepath.Join(dir, "features.cmm")
	testenv.Output(t, exec.Command(clang, source, "-lm", "-o", executable))
	want := testenv.Output(t, exec.Command(executable))

	testenv.Check(t, run(source, translation, nil))
	program, err := cmmc.Parse(nil, cmmc.Source{Name: translation, Text: testenv.ReadFile(t, translation)})
	testenv.Check(t, err)
	if got := testprogram.Output(t, program); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestRefusalNamesTheLine(t *testing.T) {
	dir := t.TempDir()
	source := testenv.WriteFile(t, dir, "assembly.ll", "define void @f() {\n  call void asm \"nop\", \"\"()\n  ret void\n}\n")
	err := run(source, filepath.Join(dir, "assembly.cmm"), nil)
	if err == nil || !strings.HasSuffix(err.Error(), "assembly.ll:2: not supported: inline assembly") {
		t.Errorf("got %v", err)
	}
}
