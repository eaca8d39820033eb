//go:build linux

package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

const asCommand = "SCHEME_TEST_COMMAND"

var full = flag.Bool("full", false, "take every program through C")

// TestMain lets the test binary stand in for the command.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) == "" {
		os.Exit(m.Run())
	}
	main()
}

func scheme(t *testing.T, args ...string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return with(testenv.Command(t, runtime.GOARCH, self, args...), asCommand+"=1")
}

// with adds to a command's environment. Reserving little memory makes qemu start sooner.
func with(cmd *exec.Cmd, settings ...string) *exec.Cmd {
	cmd.Env = append(append(cmd.Environ(), "CMMC_MEMORY=256M"), settings...)
	return cmd
}

func compiled(t *testing.T, target, file string) string {
	executable := filepath.Join(t.TempDir(), "program")
	testenv.Output(t, scheme(t, "-o", executable, "-target", target, file))
	return executable
}

// Each testdata/NAME.scm prints NAME.out.
func TestPrograms(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.scm")
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			want, err := os.ReadFile(strings.TrimSuffix(file, ".scm") + ".out")
			if err != nil {
				t.Fatal(err)
			}
			check := func(how string, cmd *exec.Cmd) {
				if diff := cmp.Diff(string(want), testenv.Output(t, with(cmd, "CMMC_STACK_LIMIT=256K"))); diff != "" {
					t.Errorf("%s (-want +got):\n%s", how, diff)
				}
			}
			check("run at once", scheme(t, file))
			if testenv.Emulated() {
				return
			}
			settings := []string{"CMMC_CAPABILITIES=2"}
			if testenv.InCI() || filepath.Base(file) != "tail.scm" { // which allocates millions of times
				settings = append(settings, "CMMC_GC_STRESS=1")
			}
			for _, target := range testenv.MoreInCI([]string{runtime.GOARCH}, testenv.Targets) {
				executable := compiled(t, target, file)
				for _, setting := range settings {
					check(target+" with "+setting, with(testenv.Command(t, target, executable), setting))
				}
			}
		})
	}
}

// A C compiler takes seconds over the runtime, so CI builds one program, unoptimised. With -full it builds all but
// the one about traces, which C lacks.
func TestProgramsOnRISCV(t *testing.T) {
	if !testenv.InCI() && !*full {
		t.Skip("C compilers are slow")
	}
	testenv.AnyHost(t)
	chain := testenv.Toolchains[slices.IndexFunc(testenv.Toolchains, func(c testenv.Toolchain) bool { return c.Name == "riscv64" })]
	chain.Require(t)
	files := []string{"testdata/threads.scm"}
	if *full {
		files = slices.DeleteFunc(testenv.Glob(t, "testdata/*.scm"), func(file string) bool { return file == "testdata/traces.scm" })
	} else {
		chain.Compiler = append(slices.Clip(chain.Compiler), "-O0")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			text := testenv.Output(t, scheme(t, "-c", file))
			build, run := chain.Commands(testenv.WriteFile(t, dir, "program.c", text), filepath.Join(dir, "program"))
			testenv.Output(t, exec.Command(build[0], build[1:]...))
			got := testenv.Output(t, with(exec.Command(run[0], run[1:]...), "CMMC_STACK_LIMIT=256K", "CMMC_CAPABILITIES=2"))
			if diff := cmp.Diff(testenv.ReadFile(t, strings.TrimSuffix(file, ".scm")+".out"), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func source(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "λ.scm")
	if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return file
}

func checkFailure(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	output, _ := with(cmd).CombinedOutput()
	if got, _, _ := strings.Cut(string(output), "\n"); got != want || cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("got %q and %v, want %q and exit status 1", got, cmd.ProcessState, want)
	}
}

func TestRunTimeErrors(t *testing.T) {
	for text, want := range map[string]string{
		"(define (f x)\n (car x))\n(f 5)":                     ":2: error: car: not a pair: 5",
		"(let loop ((n 1))\n (loop (* n 2)))":                 ":2: error: *: integer overflow",
		"(define (f x) x)\n(define (g h)\n (h))\n(g f)":       ":1: error: f: wrong number of arguments",
		"\ufeff; é\r\n(vector-ref (vector) 0)":                ":2: error: vector-ref: index out of range: 0",
		"(define (f x)\n (quotient 1 x)\n 2)\n(map f '(1 0))": ":2: error: division by zero",
		"(on-signal 9\n list)":                                ":1: error: on-signal: Invalid argument: 9",
		"(let ()\n (display\n  missing))":                     ":3: error: unbound variable: missing",
		"(guard (e (#f 0))\n (raise '(a \"b\")))":             `:2: error: uncaught exception: (a "b")`,
		"(define (f xs)\n (map cadr xs))\n(f '((1)))":         ":2: error: car: not a pair: ()",
		"(join (fork (lambda ()\n (error \"bad:\" 1 2))))":    ":2: error: bad: 1 2",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			file := source(t, text)
			checkFailure(t, scheme(t, file), file+want)
			if testenv.InCI() && !testenv.Emulated() {
				checkFailure(t, testenv.Command(t, "arm64", compiled(t, "arm64", file)), file+want)
			}
		})
	}
}

func TestSourceErrors(t *testing.T) {
	for text, want := range map[string]string{
		"1\n (f (g)":                ":2:2: error: this ( is never closed",
		"(f))":                      ":1:4: error: unexpected )",
		"\n\"a\\":                   ":2:1: error: this string never ends",
		`"\q"`:                      ":1:1: error: unknown escape in this string",
		"'(1 . 2 3)":                ":1:9: error: expected ) after the end of a dotted list",
		"'":                         ":1:2: error: unexpected end of file",
		`#\nothing`:                 `:1:1: error: cannot read #\nothing`,
		"1.5":                       ":1:1: error: 1.5 is not an integer, and there are no other numbers",
		"1152921504606846976":       ":1:1: error: 1152921504606846976 does not fit in 61 bits",
		strings.Repeat("(", 20_000): ":1:10002: error: nested more than 10000 deep",
		"(f\n (let ((x)) x))":       ":2:2: error: malformed let",
		"(if)":                      ":1:1: error: malformed if",
		"(f . 1)":                   ":1:1: error: malformed call",
		"(lambda (x x) x)":          ":1:12: error: x is bound twice",
		"(lambda (1) 1)":            ":1:10: error: expected a name",
		"(lambda () (define x 1))":  ":1:1: error: a body must end with an expression",
		"(f (define x 1))":          ":1:4: error: a definition cannot stand here",
		"(f cond)":                  ":1:4: error: expected a variable",
		"(set! car 1)":              ":1:1: error: car is built in: it can be defined anew, but not assigned",
		"(export nothing)":          ":1:9: error: only a procedure with a fixed number of parameters can be exported",
		"(%cmm to_pair 1)":          ":1:1: error: only the prelude can call Cmm",
		rule("(_) (m)") + "(m)":     ":2:1: error: expansion goes more than 10000 deep",
		rule("(_ x ...) (m x ... x ...)") + "(m 1)": ":2:1: error: an ellipsis repeats more than 100000 times",
		rule("(_ x ...) x") + "(m 1)":               ":1:46: error: x needs an ellipsis",
	} {
		file := source(t, text)
		checkFailure(t, scheme(t, file), file+want)
	}
}

func rule(text string) string { return "(define-syntax m (syntax-rules () (" + text + ")))\n" }

func TestREPL(t *testing.T) {
	t.Parallel()
	cmd := scheme(t)
	cmd.Stdin = strings.NewReader(`(define (twice x) (* 2 (base x)))
(twice 1)
(define (base x)
  (+ x 1))
(twice 1) (define (base x) (car x))
(twice 1)
(if)
(define made (string->symbol "späť"))
(define first car)
(define-syntax swap (syntax-rules () ((_ a b) (list b a))))
(define box (make-mvar))
(define waiter (fork (lambda () (mvar-take! box))))
(collect)
(mvar-put! box (swap (eq? made 'späť) (eq? first car)))
(join waiter)
(exit 3)
`)
	const want = `stdin:1: error: unbound variable: base
  in twice at stdin:1
  in top level at stdin:2
4
stdin:5: error: car: not a pair: 1
  in base at stdin:5
  in twice at stdin:1
  in top level at stdin:6
stdin:7:1: error: malformed if
(#t #t)
`
	got, _ := cmd.CombinedOutput()
	if diff := cmp.Diff(want, string(got)); diff != "" || cmd.ProcessState.ExitCode() != 3 {
		t.Errorf("%v (-want +got):\n%s", cmd.ProcessState, diff)
	}
}

func TestREPLReplacesProcedures(t *testing.T) {
	t.Parallel()
	cmd := scheme(t)
	cmd.Stdin = strings.NewReader(`(define (f x) (+ x 1))
(define (g) (f 10))
(define old f)
(define (f x) (* 2 (old x)))
(g)
(define (f) 0)
(guard (e (else (error-object-message e))) (g))
(define (change!) (set! f -))
(define (f x) 'third)
(define (h) (f 5))
(list (g) (h) (change!) (g) (h))
(define (done?) #f)
(define spinner (fork (lambda () (do () ((done?) 'stopped)))))
(define (done?) #t)
(join spinner)
`)
	const want = `22
"f: wrong number of arguments"
(third third #<unspecified> -10 -5)
stopped
`
	if diff := cmp.Diff(want, testenv.Output(t, cmd)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// signalWhenReady sends a signal once a command has opened and closed the pipe "ready", and returns its output.
func signalWhenReady(t *testing.T, cmd *exec.Cmd, signal os.Signal) string {
	var output strings.Builder
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), &output, &output
	pipe := filepath.Join(cmd.Dir, "ready")
	testenv.Check(t, syscall.Mkfifo(pipe, 0o600))
	testenv.Check(t, cmd.Start())
	go func() {
		if _, err := os.ReadFile(pipe); err == nil {
			_ = cmd.Process.Signal(signal) // the output shows whether it came
		}
	}()
	if err := cmd.Wait(); err != nil {
		t.Errorf("%v\n%s", err, &output)
	}
	return output.String()
}

const sayReady = `(close-port (open-output-file "ready"))`

func TestControlCInterruptsAForm(t *testing.T) {
	t.Parallel()
	cmd := scheme(t)
	cmd.Stdin = strings.NewReader(`(guard (e (else (error-object-message e))) ` + sayReady + ` (do () (#f))) (+ 1 2)`)
	if got, want := signalWhenReady(t, cmd, os.Interrupt), "\"interrupted\"\n3\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProgramStopsCleanlyOnASignal(t *testing.T) {
	t.Parallel()
	file := source(t, `(define stop (make-mvar)) (on-signal 15 (lambda () (mvar-put! stop "goodbye")))`+sayReady+`(display (mvar-take! stop))`)
	if got := signalWhenReady(t, scheme(t, file), syscall.SIGTERM); got != "goodbye" {
		t.Errorf("got %q, want goodbye", got)
	}
}

func TestDroppedFilesAreClosed(t *testing.T) {
	t.Parallel()
	program := compiled(t, runtime.GOARCH, source(t, `
(define out (open-output-file "é.txt"))
(write '(λ "x") out)
(close-port out)
(do ((i 0 (+ i 1))) ((= i 2000)) (open-input-file "é.txt"))
(define in (open-input-file "é.txt"))
(define (message thunk) (guard (e (else (error-object-message e))) (thunk)))
(write (list (read-line in) (eof-object? (read-line in))
             (message (lambda () (newline out))) (message (lambda () (open-input-file "none")))))`))
	run := testenv.Command(t, runtime.GOARCH, program)
	cmd := with(exec.Command("sh", append([]string{"-c", `ulimit -n 100 && exec "$@"`, "sh"}, run.Args...)...), run.Env...)
	cmd.Dir = t.TempDir()
	const want = `("(λ \"x\")" #t "the port is closed" "cannot open none: No such file or directory")`
	if got := testenv.Output(t, cmd); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLibraryForPython(t *testing.T) {
	t.Parallel()
	if testenv.Emulated() {
		t.Skip("Python cannot load a library of another architecture")
	}
	library := filepath.Join(t.TempDir(), "libqueens.so")
	testenv.Output(t, scheme(t, "-shared", "-o", library, "testdata/library/queens.scm"))
	const want = `testdata/library/queens.scm:9: error: no such board: -1
  in count-queens at testdata/library/queens.scm:9
[2, 10, 4, 40, 92]
this thread still has its error: True
2
`
	got, err := with(exec.Command(testenv.Tool(t, "python3"), "testdata/library/queens.py", library)).Output()
	if string(got) != want || err != nil {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
