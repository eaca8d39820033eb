//go:build linux

package main

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// runEmitted compiles a test file to C or LLVM IR, builds that and runs it.
func (f testFile) runEmitted(t *testing.T, chain testenv.Toolchain, level string) {
	isThreaded := strings.Contains(testenv.ReadFile(t, f.path), "Threads.h")
	skips := f.words("SKIP")
	if slices.Contains(skips, "emitted") || slices.Contains(skips, chain.Name) || slices.Contains(skips, level) ||
		len(chain.Emulator) > 0 && slices.Contains(skips, "emulated") || isThreaded && !chain.HasThreads {
		t.Skip("the file is not for this toolchain")
	}
	chain.Require(t)
	dir := t.TempDir()
	source, program := filepath.Join(dir, "program"+chain.Extension()), filepath.Join(dir, "program.exe")
	succeed(t, f.command("compile", "--verify", "--emit", chain.Language, level, "-o", source)...)
	build, run := chain.Commands(source, program)
	if got := execute(t, build[0], build[1:]...); got.status != 0 || got.stderr != "" {
		t.Fatalf("%s gives status %d:\n%s", build, got.status, got.stderr)
	}
	got := execute(t, run[0], slices.Concat(run[1:], f.words("ARGS"))...)
	got.stdout = strings.ReplaceAll(got.stdout, "\r\n", "\n")
	f.withoutPlaces().expect(t, got)
}

var (
	// A fault of the processor is reported with no place.
	processorFault = regexp.MustCompile(`bad address|stack overflow`)
	// Nothing is reported with its callers.
	namesCallers = regexp.MustCompile(`called from|\d times|\.cmm:\d`)
)

func (f testFile) withoutPlaces() testFile {
	f.marks = slices.Clone(f.marks)
	for i, m := range f.marks {
		isReport := m.word == "FAULT" || m.word == "STDERR"
		if text := processorFault.FindString(m.text); isReport && (text != "" || namesCallers.MatchString(m.text)) {
			f.marks[i] = mark{word: "STDERR", text: text}
		}
	}
	return f
}

// TestEmitted takes a few programs through tcc, which is quick. In CI it takes all through every toolchain.
func TestEmitted(t *testing.T) {
	patterns := []string{"testdata/run/*.cmm", "testdata/run/*/*.out", "examples/*.out", "bench/kernels/*.cmm", "bench/kernels/*/*.cmm"}
	chains := testenv.Toolchains
	if !testenv.InCI() && !*full {
		patterns = nil
		for _, name := range []string{"tail-calls", "coroutines", "info-tables", "setjmp-roots", "fault-division", "prim-atomics", "c-calls"} {
			patterns = append(patterns, "testdata/run/"+name+".cmm")
		}
		chains = chains[:1]
	}
	if testenv.Emulated() {
		t.Skip("the same on every host")
	}
	eachFile(t, func(t *testing.T, f testFile) {
		for _, chain := range chains {
			for _, level := range chain.Levels {
				t.Run(chain.Name+level, func(t *testing.T) { f.runEmitted(t, chain, level) })
			}
		}
	}, patterns...)
}
