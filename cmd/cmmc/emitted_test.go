//go:build linux

package main

import (
	"hash/crc32"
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
		len(chain.Emulator) > 0 && slices.Contains(skips, "emulated") || isThreaded && (!chain.HasThreads || chain.IsSlow && !*full) {
		t.Skip("the file is not for this toolchain")
	}
	faults := func(m mark) bool { return processorFault.MatchString(m.text) }
	if chain.Name == "ubsan" && slices.ContainsFunc(f.marks, faults) {
		t.Skip("the sanitizer reports the program's own fault")
	}
	chain.Require(t)
	dir := t.TempDir()
	source, program := filepath.Join(dir, "program"+chain.Extension()), filepath.Join(dir, "program.exe")
	succeed(t, f.command("compile", "--verify", "--emit", chain.Language, level, "-o", source)...)
	testenv.WriteFile(t, dir, filepath.Base(source), testenv.ReadFile(t, source)+chain.Epilogue)
	build, run := chain.Commands(source, program)
	if got := execute(t, build[0], build[1:]...); got.status != 0 || got.stderr != "" {
		t.Fatalf("%s gives status %d:\n%s", build, got.status, got.stderr)
	}
	got := execute(t, run[0], slices.Concat(run[1:], f.words("ARGS"))...)
	got.stdout = strings.ReplaceAll(got.stdout, "\r\n", "\n")
	if chain.IsWindows {
		got.stderr = wineMessage.ReplaceAllString(got.stderr, "")
	}
	f.withoutPlaces().expect(t, got)
}

var (
	// A fault of the processor is reported with no place.
	processorFault = regexp.MustCompile(`bad address|stack overflow`)
	// Wine talks of itself on standard error.
	wineMessage = regexp.MustCompile(`(?m)^(wine:|\w{4}:(err|fixme):|it looks like wine32|multiarch|execute "|apt-get install).*\n`)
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

// portablePrograms need no more of C than every system has.
var portablePrograms = []string{
	"tail-calls", "coroutines", "info-tables", "stack-cutting", "fault-division", "prim-atomics", "int-conversions", "c-errno-portable",
}

// C compilers are slow, so CI gives each one program in this many.
const emittedShare = 11

// emittedPrograms gives the patterns of the programs for a toolchain, and whether to take only a share of them.
func emittedPrograms(chain testenv.Toolchain) (patterns []string, isShare bool) {
	switch {
	case *full:
		return []string{"testdata/run/*.cmm", "testdata/run/*/*.out", "bench/kernels/*.cmm"}, false
	case !testenv.InCI() || chain.IsWindows:
		for _, name := range portablePrograms {
			patterns = append(patterns, "testdata/run/"+name+".cmm")
		}
		return patterns, false
	case chain.HasThreads && !chain.IsSlow:
		return []string{"testdata/run/*.cmm", "testdata/run/threads/*.out", "bench/kernels/*.cmm"}, true
	}
	return []string{"testdata/run/*.cmm"}, true
}

// TestEmitted takes a few programs through tcc, which is quick. In CI it takes a share of the programs through
// each toolchain, and with -full all that suit it.
func TestEmitted(t *testing.T) {
	testenv.AnyHost(t)
	for _, chain := range testenv.Toolchains {
		if !testenv.InCI() && !*full && chain.Name != "tcc" {
			continue
		}
		patterns, isShare := emittedPrograms(chain)
		for _, level := range chain.Levels {
			t.Run(chain.Name+level, func(t *testing.T) {
				eachFile(t, func(t *testing.T, f testFile) {
					if isShare && crc32.ChecksumIEEE([]byte(t.Name()))%emittedShare != 0 {
						t.Skip("left to -full")
					}
					f.runEmitted(t, chain, level)
				}, patterns...)
			})
		}
	}
}
