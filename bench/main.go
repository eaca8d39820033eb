// Bench measures cmmc beside its peers, and prints Markdown tables. Run it in its own directory:
//
//	go run . [flags] real          C libraries, translated to Cmm, beside gcc and clang
//	go run . [flags] profiled      the same, with each compiler guided by its own profile
//	go run . [flags] loops         plain loops over arrays, beside gcc and clang at -O3 -march=native
//	go run . [flags] emitted       the real programs as C and as LLVM IR, beside our machine code
//	go run . [flags] services      threaded programs like servers, beside Go
//	go run . [flags] [kernels]     run time of the kernels
//	go run . [flags] passes        what each optional pass gains
//	go run . [flags] vectors       examples/vectors beside the intrinsics of AVX2 and NEON
//	go run . [flags] compile       compile time
//	go run . [flags] scaling       compile time and memory as programs of several shapes grow
//	go run . [flags] scheme        examples/scheme beside Chez Scheme and Guile
//	go run . [flags] instructions  instructions that the kernels execute on arm64, under qemu
//	go run . [flags] threads       the threaded runtime, beside five others
//	go run . [flags] exceptions    loops that enter a handler and throw, beside OCaml
//	go run . [flags] slices        what the kernels pay for stack checks and time slices
//	go run . [flags] csmith        check that random C programs agree with gcc, by way of ll2cmm
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// bench is one run of the command.
type bench struct {
	out      io.Writer
	runs     int
	only     *regexp.Regexp
	peers    []string
	cmmc     string
	baseline string   // another cmmc command to compare with, or ""
	keep     string   // the directory for translations and C builds, or ""
	flags    []string // for cmmc
	chart    string
	scale    float64
	seed     int // the first, for csmith
	programs int
	scratch  string
	// failures do not stop the run, but do make it fail.
	failures []error
}

var suites = map[string]func(*bench) error{
	"real":         (*bench).realPrograms,
	"profiled":     (*bench).profiled,
	"loops":        (*bench).loops,
	"emitted":      (*bench).emitted,
	"csmith":       (*bench).csmith,
	"services":     (*bench).services,
	"kernels":      (*bench).kernels,
	"passes":       (*bench).passes,
	"vectors":      (*bench).vectors,
	"compile":      (*bench).compile,
	"threads":      (*bench).threads,
	"exceptions":   (*bench).exceptions,
	"slices":       (*bench).slices,
	"scheme":       (*bench).scheme,
	"scaling":      (*bench).scaling,
	"instructions": (*bench).instructions,
}

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	b := &bench{out: out}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.IntVar(&b.runs, "runs", 5, "times to run each program; the least cost counts")
	only := flags.String("only", "", "a `pattern` for the kernels, programs or shapes to measure")
	peers := flags.String("peers", "ghc,gcc,clang,tcc", "the compilers to compare with; tcc only for compile time")
	extra := flags.String("flags", "", "more flags for cmmc")
	flags.StringVar(&b.cmmc, "cmmc", "", "the `program` to measure (default: build it from this checkout)")
	flags.StringVar(&b.baseline, "baseline", "", "another cmmc `program` for real and kernels to compare with; it gets no -flags")
	flags.StringVar(&b.keep, "keep", "", "a `directory` in which real keeps its Cmm and its C builds between runs, and csmith the programs that fail")
	flags.IntVar(&b.programs, "programs", 100, "how many programs csmith compares")
	flags.IntVar(&b.seed, "seed", 1, "the first seed for csmith")
	flags.Float64Var(&b.scale, "scale", 1, "a `factor` for the size of each service")
	flags.StringVar(&b.chart, "chart", "", "write the kernels' chart to this SVG `file`")
	flags.Usage = func() {
		fmt.Fprintf(flags.Output(), "usage: go run . [flags] [%s]...\n", strings.Join(slices.Sorted(maps.Keys(suites)), "|"))
		flags.PrintDefaults()
	}
	err := flags.Parse(args)
	if err != nil {
		return err
	}
	if b.only, err = regexp.Compile(*only); err != nil {
		return err
	}
	if b.scale <= 0 {
		return errors.New("-scale must be positive")
	}
	b.peers, b.flags, b.runs = strings.Split(*peers, ","), strings.Fields(*extra), max(b.runs, 1)
	names := flags.Args()
	if len(names) == 0 {
		names = []string{"kernels"}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return suites[name] == nil }); i >= 0 {
		return fmt.Errorf("no suite is called %s; flags go first", names[i])
	}
	return b.runSuites(names)
}

func (b *bench) runSuites(names []string) (err error) {
	if b.scratch, err = os.MkdirTemp("", "cmmc-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if b.cmmc == "" {
		b.cmmc = b.temporary("cmmc")
		if err := execute("env", "CGO_ENABLED=0", "go", "build", "-C", "..", "-o", b.cmmc, "./cmd/cmmc"); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := suites[name](b); err != nil {
			return err
		}
	}
	return errors.Join(b.failures...)
}

func (b *bench) temporary(name string) string { return filepath.Join(b.scratch, name) }

// selected returns those of the peers that were asked for and are installed.
func (b *bench) selected(peers ...string) []string {
	return slices.DeleteFunc(peers, func(peer string) bool {
		if !slices.Contains(b.peers, peer) {
			return true
		}
		_, err := exec.LookPath(peer)
		if err != nil {
			fmt.Fprintf(b.out, "%s is not installed, and is left out.\n", peer)
		}
		return err != nil
	})
}

// compileCommand is a command line for cmmc compile.
func (b *bench) compileCommand(args ...string) []string {
	return slices.Concat([]string{b.cmmc, "compile"}, b.flags, args)
}

// baselineName is the name, among the peers, of the command that -baseline gives.
const baselineName = "baseline"

// withBaseline adds the baseline to the peers, if there is one.
func (b *bench) withBaseline(peers []string) []string {
	if b.baseline == "" {
		return peers
	}
	return append(peers, baselineName)
}

// succeeded notes err, if there is one, as a failure of the run.
func (b *bench) succeeded(err error) bool {
	if err != nil {
		b.failures = append(b.failures, err)
	}
	return err == nil
}
