// Package differ runs a program in every way that cmmc can, and compares the results.
//
// A program is Cmm text whose procedure `checksum()` returns a word.
package differ

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/driver"
	"github.com/cmmc/cmmc/internal/interp"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/testing/randprog"
	_ "github.com/cmmc/cmmc/libc" // random programs call C
	"github.com/cmmc/cmmc/lower/primitive"
	"github.com/cmmc/cmmc/rts"
)

// Way is one way to run a program.
type Way struct {
	Flags   string // those of `cmmc run` that do the same
	options *cmmc.Options
}

// Ways lists the ways to run a program for a target, with the interpreter first.
func Ways(target string) []Way {
	ways := []Way{
		{Flags: "--interpret"},
		{"-O0 --cpu baseline", &cmmc.Options{Target: target, Verify: true, CPU: cmmc.BaselineCPU, Unoptimized: true}},
		{"-O2 --cpu baseline", &cmmc.Options{Target: target, Verify: true, CPU: cmmc.BaselineCPU}},
	}
	if target == runtime.GOARCH {
		ways = append(ways, Way{"-O2 --cpu native", &cmmc.Options{Verify: true, CPU: cmmc.NativeCPU}})
	}
	return ways
}

// withoutSomePasses is a way that leaves out about a quarter of the optional passes, which the
// program's text chooses. It shows that no pass relies on another for its safety.
func withoutSomePasses(source, target string) Way {
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(source))), 0))
	disabled := slices.DeleteFunc(cmmc.OptionalPasses(), func(string) bool { return random.IntN(4) != 0 })
	return Way{
		"-O2 --cpu baseline --disable=" + strings.Join(disabled, ","),
		&cmmc.Options{Target: target, Verify: true, CPU: cmmc.BaselineCPU, Disable: disabled},
	}
}

// Parse reads and checks a program.
func Parse(source string) (*ir.Module, error) {
	return cmmc.Parse(nil, cmmc.Source{Name: "program.cmm", Text: source})
}

// Run returns the checksum of m, which may run for as long as limit.
func (w Way) Run(m *ir.Module, limit time.Duration) (uint64, error) {
	if w.options == nil {
		return interpret(m, limit)
	}
	loaded, err := cmmc.Load(m, w.options)
	if err != nil {
		return 0, err
	}
	return call(loaded, limit)
}

func call(loaded *cmmc.Module, limit time.Duration) (uint64, error) {
	checksum, err := cmmc.Lookup[func(context.Context) (uint64, error)](loaded, randprog.Entry)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	result, err := checksum(ctx)
	return result, errors.Join(err, loaded.Close())
}

var startUp = sync.OnceValues(func() (*ir.Module, error) {
	return Parse(fmt.Sprintf(`foreign "C" start(bits64 argc, bits64 argv, bits64 thread) {
		BaseReg = thread; Sp = thread + %d;
		(bits64 result) = call %s();
		return (result);
	}`, rts.StackTop, randprog.Entry))
})

func interpret(m *ir.Module, limit time.Duration) (uint64, error) {
	start, err := startUp()
	if err != nil {
		return 0, err
	}
	host := driver.Host()
	if m, err = primitive.Expand(m, primitive.Machine{EveryWidth: true, C: &host.Registers.C}); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return interp.Run(ctx, interp.Config{Target: host, Entry: "start"}, start, m)
}

// Failure is a way in which a program did not give the interpreter's result.
type Failure struct {
	Flags, Problem string
}

func (f *Failure) String() string { return f.Flags + ": " + f.Problem }

var particulars = regexp.MustCompile(`(?s)\n.*| in \w+$| --disable=[\w,]*|\w*\d\w*`)

// Kind is the same for failures that seem to have one cause.
func (f *Failure) Kind() string { return particulars.ReplaceAllString(f.String(), "") }

// outcome is what came of one way to run a program. For another target, that is an object to run.
type outcome struct {
	Flags  string
	Result uint64
	Err    string
	Object []byte
}

func (o *outcome) record(result uint64, err error) {
	o.Result = result
	if err != nil {
		o.Err = err.Error()
	}
}

func (w Way) outcome(m *ir.Module, target string, limit time.Duration) outcome {
	o := outcome{Flags: w.Flags}
	if w.options == nil || target == runtime.GOARCH {
		o.record(w.Run(m, limit))
		return o
	}
	object, err := cmmc.Object(m, w.options)
	o.Object = object
	o.record(0, err)
	return o
}

// outcomes runs a program in each way, up to the first that goes wrong. A whole program is
// also run as an executable.
func outcomes(source, target string, limit time.Duration, whole bool) []outcome {
	m, err := Parse(source)
	if err != nil {
		return []outcome{{Flags: "check", Err: err.Error()}}
	}
	var list []outcome
	for _, way := range append(Ways(target), withoutSomePasses(source, target)) {
		o := way.outcome(m, target, limit)
		list = append(list, o)
		if o.Err != "" {
			return list
		}
	}
	if isProfiled(source) {
		list = append(list, profiledOutcomes(m, source, target, limit)...)
	}
	if whole && gainsWhenWhole(m, source) {
		o := outcome{Flags: "-O2 --cpu baseline"}
		o.record(runWhole(m, target, limit))
		list = append(list, o)
	}
	return list
}

func compare(list []outcome) *Failure {
	for _, o := range list {
		if o.Err != "" {
			return &Failure{o.Flags, o.Err}
		}
		if o.Result != list[0].Result {
			return &Failure{o.Flags, fmt.Sprintf("gives %#x, not %#x", o.Result, list[0].Result)}
		}
	}
	return nil
}

// Checker runs a program in every way, each for as long as limit, and returns nil if all agree.
type Checker func(source string, limit time.Duration) *Failure

// InProcess is the Checker that runs programs in this process, which wrong code may crash.
func InProcess(source string, limit time.Duration) *Failure {
	return compare(outcomes(source, runtime.GOARCH, limit, false))
}

// A right program takes a millisecond. Shrinking meets many that never end, and must be less patient.
const (
	patience       = 10 * time.Second
	shrinkPatience = 200 * time.Millisecond
)

// Seed checks the program of a seed.
func (check Checker) Seed(seed uint64) *Failure {
	return check(randprog.Generate(seed).Source(), patience)
}

// Shrink returns a small program that fails as that of the seed does, with the failure in a comment.
func (check Checker) Shrink(seed uint64, failure *Failure) string {
	small := randprog.Generate(seed).Shrink(func(p randprog.Program) bool {
		f := check(p.Source(), shrinkPatience)
		if f == nil || f.Kind() != failure.Kind() {
			return false
		}
		failure = f
		return true
	})
	return fmt.Sprintf("%s/* seed %d, %s */\n", small.Source(), seed, failure)
}
