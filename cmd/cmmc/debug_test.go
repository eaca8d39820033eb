//go:build linux

package main

import (
	"context"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

const (
	debugged           = "testdata/link/debug.cmm"
	debuggedThreadData = "testdata/link/debug-tls.cmm"
)

// debugSession runs a program up to a procedure, through qemu's stub if the target needs it, and
// then plays the script that lies beside its source.
func debugSession(t *testing.T, source, stop, target, program string, args ...string) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	script := withoutExtension(source) + ".gdb"
	commands := []string{"set breakpoint pending on", "break " + stop, "run"}
	if sysroot := testenv.Sysroot(t, target); sysroot != "/" {
		socket := filepath.Join(t.TempDir(), "s")
		qemu := testenv.Command(t, target, program, args...)
		qemu.Args = slices.Insert(qemu.Args, 1, "-g", socket)
		// qemu's stub garbles its packets when two threads get a signal at once, as Go's do to be preempted.
		qemu.Env = append(qemu.Env, "GODEBUG=asyncpreemptoff=1")
		testenv.Check(t, qemu.Start())
		t.Cleanup(func() { _ = qemu.Wait() }) // it is killed if the session fails
		for _, err := os.Stat(socket); err != nil && ctx.Err() == nil; _, err = os.Stat(socket) {
			time.Sleep(10 * time.Millisecond)
		}
		commands = append(commands[:2], "set sysroot "+sysroot, "target remote "+socket, "continue")
	}
	line := []string{"-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set auto-load off"}
	for _, command := range commands {
		line = append(line, "-ex", command)
	}
	line = append(append(line, "-x", script, "--args", program), args...)
	out := testenv.Output(t, exec.CommandContext(ctx, testenv.Tool(t, "gdb-multiarch"), line...))
	rest := out
	for text := range strings.Lines(testenv.ReadFile(t, script)) {
		if pattern, ok := strings.CutPrefix(strings.TrimSpace(text), "#> "); ok {
			match := regexp.MustCompile("(?m)" + pattern).FindStringIndex(rest)
			if match == nil {
				t.Fatalf("nothing matches %s in its turn:\n%s", pattern, out)
			}
			rest = rest[match[1]:]
		}
	}
	if strings.Contains(out, "corrupt stack") {
		t.Errorf("a backtrace ends badly:\n%s", out)
	}
}

func TestGDB(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		const optimized, private = "testdata/link/optimized.cmm", "testdata/run/fault-private-leaf.cmm"
		debugSession(t, debugged, "sum", target, compileAlone(t, target, nil, "-g", "-O0", debugged))
		debugSession(t, optimized, "putchar", target, compileAlone(t, target, nil, "-g", optimized))
		debugSession(t, private, "peek", target, compileAlone(t, target, nil, "-g", private))
	})
}

func TestGDBShowsTheSourceLanguage(t *testing.T) {
	if testenv.Emulated() {
		t.Skip("the same on every host")
	}
	t.Setenv("LC_ALL", "C.UTF-8")
	for _, target := range testenv.Targets {
		const source = "testdata/link/view.cmm"
		for _, level := range []string{"-O0", "-O2"} {
			t.Run(target+level, func(t *testing.T) {
				debugSession(t, source, "putchar", target, compileAlone(t, target, nil, "-g", level, source))
			})
		}
	}
}

func TestGDBShowsScopesAroundComputedGoto(t *testing.T) {
	if testenv.Emulated() {
		t.Skip("the same on every host")
	}
	const source = "testdata/link/computed-goto.cmm"
	debugSession(t, source, "putchar", runtime.GOARCH, compileAlone(t, runtime.GOARCH, nil, "-g", "-O0", source))
}

func TestGDBShowsNoWrongValueWhenOptimised(t *testing.T) {
	t.Parallel()
	if testenv.Emulated() {
		t.Skip("gdb cannot run a program inside an emulator")
	}
	const script = "set breakpoint pending on\nbreak getppid\ncommands\nbacktrace full\ncontinue\nend\nrun\n"
	file := testenv.WriteFile(t, t.TempDir(), "script", []byte(script))
	variable := regexp.MustCompile(`(\w+)(?:@entry)? ?= ?(<optimized out>|-?\d+)`)
	shown := func(level string) [][]string {
		program := compileAlone(t, runtime.GOARCH, nil, "-g", level, "testdata/link/loops.cmm")
		out := testenv.Output(t, exec.Command(testenv.Tool(t, "gdb-multiarch"), "-nx", "-batch", "-iex", "set debuginfod enabled off", "-x", file, program))
		return variable.FindAllStringSubmatch(out, -1)
	}
	want, got, known := shown("-O0"), shown("-O2"), 0
	if len(got) != len(want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	for i := range got {
		if got[i][2] == "<optimized out>" {
			continue
		}
		known++
		if got[i][0] != want[i][0] {
			t.Errorf("got %s, want %s", got[i][0], want[i][0])
		}
	}
	if known < len(got)/2 {
		t.Errorf("only %d of %d values are known", known, len(got))
	}
}

func TestGDBWithThreads(t *testing.T) {
	testenv.AnyHost(t)
	const source = "testdata/link/threads.cmm"
	debugSession(t, source, "main", runtime.GOARCH, compileAlone(t, runtime.GOARCH, nil, "-g", "-O0", source))
}

func TestGDBStopsOnceInEachCall(t *testing.T) {
	testenv.AnyHost(t)
	if !testenv.InCI() {
		t.Skip("slow; set CI to run it")
	}
	const source = "testdata/link/restart.cmm"
	debugSession(t, source, "main", runtime.GOARCH, compileAlone(t, runtime.GOARCH, nil, "-g", source))
}

func TestGDBShowsThreadLocalData(t *testing.T) {
	testenv.AnyHost(t)
	debugSession(t, debuggedThreadData, "getppid", runtime.GOARCH, compileAlone(t, runtime.GOARCH, nil, "-g", debuggedThreadData))
}

func TestPollsShowNoOtherLine(t *testing.T) {
	const source, lineOfLoad = "testdata/link/poll.cmm", 12
	file, err := elf.Open(compileAlone(t, runtime.GOARCH, nil, "-c", "-g", "-O0", source))
	testenv.Check(t, err)
	defer file.Close()
	data, err := file.DWARF()
	testenv.Check(t, err)
	unit, err := data.Reader().Next()
	testenv.Check(t, err)
	lines, err := data.LineReader(unit)
	testenv.Check(t, err)
	var visited []int
	for row := new(dwarf.LineEntry); lines.Next(row) == nil; {
		if strings.HasSuffix(row.File.Name, source) {
			visited = append(visited, row.Line)
		}
	}
	others := slices.DeleteFunc(slices.Clone(visited), func(line int) bool { return line == lineOfLoad })
	if len(visited)-len(others) != 1 {
		t.Errorf("line %d must appear once in %v", lineOfLoad, visited)
	}
}

func TestGDBAcrossChunks(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		const source = "testdata/link/chunks.cmm"
		debugSession(t, source, "putchar", target, compileAlone(t, target, nil, "-g", source))
	})
}

func TestGDBInLoadedCode(t *testing.T) {
	t.Parallel()
	// The test binary has no symbol table, in which gdb would find the interface.
	command := filepath.Join(t.TempDir(), "cmmc")
	testenv.Output(t, exec.Command(testenv.Tool(t, "go"), "build", "-ldflags=-w", "-o", command, "./cmd/cmmc"))
	debugSession(t, debugged, "sum", runtime.GOARCH, command, "run", "-g", "-O0", debugged)
	if testenv.InCI() && !testenv.Emulated() { // qemu's stub does not find thread-local data
		debugSession(t, debuggedThreadData, "getppid", runtime.GOARCH, command, "run", "-g", debuggedThreadData)
	}
}

func TestDWARFVerifies(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		var files []string
		for _, source := range []string{debugged, "testdata/link/view.cmm", "bench/kernels/recursion.cmm", "testdata/run/info-tables.cmm"} {
			for _, flags := range [][]string{{"-O0"}, {"-O2"}, {"-O0", "-c"}, {"-O2", "-c"}} {
				files = append(files, compileAlone(t, target, nil, append(flags, "-g", source)...))
			}
		}
		library := filepath.Join(t.TempDir(), "both.so")
		second := compileAlone(t, target, nil, "-g", "-O0", "-c", "examples/make/primes.cmm")
		wantSilence(t, exec.Command(testenv.CrossTool(t, target, "gcc"), "-shared", files[2], second, "-o", library))
		dump := testenv.Tool(t, "llvm-dwarfdump")
		out := testenv.Output(t, exec.Command(dump, append(files, library, "--verify")...))
		if strings.Contains(out, "warning") || strings.Count(out, "No errors.") != len(files)+1 {
			t.Error(out)
		}
		if out := testenv.Output(t, exec.Command(dump, "--name=count_primes", library)); !strings.Contains(out, `primes.cmm")`) {
			t.Errorf("the second object's procedure is not in its own file:\n%s", out)
		}
	})
}

func TestPerfNamesProcedures(t *testing.T) {
	t.Parallel()
	perf, samples := testenv.Tool(t, "perf"), filepath.Join(t.TempDir(), "samples")
	record := []string{"record", "-q", "-N", "-e", "cpu-clock:u", "-o", samples}
	if testenv.Emulated() || exec.Command(perf, append(record, "true")...).Run() != nil {
		t.Skip("the kernel offers no samples of this code")
	}
	const source = "testdata/link/spin.cmm"
	for _, line := range [][]string{{compileAlone(t, runtime.GOARCH, nil, "-O0", source)}, {self, "run", "-g", "-O0", source}} {
		cmd := exec.Command(perf, append(record, line...)...)
		cmd.Env = append(os.Environ(), asCommand+"=1")
		testenv.Output(t, cmd)
		out := testenv.Output(t, exec.Command(perf, "script", "-i", samples, "-F", "pid,ip,sym"))
		if !strings.Contains(out, " spin\n") {
			t.Fatalf("no sample of %s names spin:\n%.2000s", line, out)
		}
		_ = os.Remove(fmt.Sprintf("/tmp/perf-%s.map", strings.Fields(out)[0])) // an executable has none
	}
}
