// Package lower turns a checked module into machine code, for any target that can describe itself.
package lower

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/escape"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/gas"
	"github.com/cmmc/cmmc/lower/internal/inline"
	"github.com/cmmc/cmmc/lower/internal/linkage"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/portable"
	"github.com/cmmc/cmmc/lower/primitive"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Options says how to compile.
type Options struct {
	Optimize bool
	Disable  []string // optional passes to leave out all the same
	Verify   bool     // check the program after every pass
	Debug    bool     // without Optimize, keep locals where a debugger can read them
	Profile  bool     // keep cost centres, and let a profiler find the callers of C functions

	// Interposable is for an object that may go into a shared library, where a program can replace
	// its visible data with a copy.
	Interposable bool
	// Whole says that no other code names the module's data, or any procedure but main and the C functions.
	Whole bool
	// Main, if set, says that no other Cmm code is linked with the module but that which starts it
	// there. That code must call SealedSymbol instead, if the object defines it.
	Main ir.SymbolID

	// Dump, if set, is asked about each of the Stages, and gets the program after those for which it
	// returns a writer.
	Dump func(stage string) io.Writer
	// Trace, if set, gets each procedure in turn, after every stage that runs and in the listing.
	Trace func(*Snapshot)
	// Remark, if set, gets the remarks of the passes, once all procedures are compiled.
	Remark func(Remark)
}

// job is the compilation of one module.
type job struct {
	Options
	module   *ir.Module
	target   *mach.Target
	listing  bool
	inGo     *GoOptions // or nil
	symbols  []object.Symbol
	indirect []bool
	handlers map[string]ir.SymbolID // of inserted checks, by name
	inlining *inline.Plan           // nil unless that pass runs
	bodies   []*inline.Body         // by index in the module: what inlining has made of a procedure, or nil
	program  ssa.Program
	linkage  *linkage.Plan
	aligned  []bool     // by symbol
	procs    []compiled // by index in the module, until dropUnused
	data     []*ir.Data // the blocks that are kept
	runs     []bool     // by index in passes

	portable *portable.Input // if set, procedures go here in place of a target
	// outlastsErrors compiles every procedure as far as it goes, for a dump.
	outlastsErrors bool
	isQuiet        bool // Dump and Trace get nothing for now

	printCmm func(*ir.Proc, func(stmt int32, text string)) // made on first use
}

// Compile returns the code and data of m, which it leaves as it was.
func Compile(m *ir.Module, target *mach.Target, options Options) (*object.Object, error) {
	j := &job{Options: options, target: target}
	if err := j.run(m); err != nil {
		return nil, err
	}
	j.dropUnused()
	return j.assemble(), nil
}

// Listing returns what Compile would, as text for the GNU assembler.
func Listing(m *ir.Module, target *mach.Target, options Options) ([]byte, error) {
	for _, s := range m.Symbols {
		if !s.Static && gas.IsReserved(s.Name) {
			return nil, m.Sources.Errorf(s.Pos, "the assembler keeps the name '%s' for itself, so in a listing it must be static", s.Name)
		}
	}
	j := &job{Options: options, target: target, listing: true}
	if err := j.run(m); err != nil {
		return nil, err
	}
	j.dropUnused()
	return j.list(), nil
}

func (j *job) run(m *ir.Module) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error in pass %s: %v", expandStage, fault)
		}
	}()
	j.outlastsErrors = j.Dump != nil
	j.runs = choosePasses(j.Optimize, j.Disable)
	machine := j.target.Machine
	machine.Profiled, machine.Unwinds, machine.SharesDispatch = j.Profile, j.portable == nil, true
	if j.inGo != nil {
		j.module = m
	} else if j.module, err = primitive.Expand(m, machine); err != nil {
		return err
	}
	if out := j.dumpFor(expandStage); out != nil {
		if _, err := io.WriteString(out, j.module.String()); err != nil {
			return err
		}
	}
	j.findHandlers()
	if j.Main != 0 {
		j.program = ssa.DescribeWholeProgram(j.module)
	}
	if j.Optimize {
		graph := callgraph.New(j.module)
		if j.runs[inlinePass] {
			graph = inline.Specialise(graph)
			j.module, j.inlining = graph.Module, inline.NewPlan(graph, j.target)
		}
		j.linkage = linkage.New(graph, j.target, j.Main)
		j.program.Labels = escape.Survey(j.module, j.Whole)
		world := callgraph.World{Whole: j.Whole, Closed: j.linkage.Sealed && j.program.RunsAlone}
		j.program.Summaries = callgraph.NewSummaries(graph, j.program.Labels, world)
	}
	j.nameSymbols()
	j.findAligned()
	j.procs = make([]compiled, len(j.module.Procs))
	if j.portable != nil {
		j.portable.Procs = make([]*portable.Proc, len(j.procs))
	}
	if !j.Optimize {
		j.linkage = linkage.Standard(j.module, j.target)
		return j.inParallel(j.linkage.Order, (*worker).compile)
	}
	// Procedures are shown in the order of the source, so all that callers must know is found first.
	j.isQuiet = true
	err = j.compileOptimized()
	if !j.isShown() || err != nil && !j.outlastsErrors {
		return err
	}
	j.isQuiet = false
	j.linkage.Settle()
	return cmp.Or(j.inParallel(slices.Sorted(slices.Values(j.linkage.Order)), (*worker).compile), err)
}

// compileOptimized leaves out the procedures that inlining shows to be of no use.
func (j *job) compileOptimized() error {
	if j.inlining == nil {
		return j.inParallel(j.linkage.Order, (*worker).compile)
	}
	needed, err := j.inlineAll()
	if err != nil && !j.outlastsErrors {
		return err
	}
	var order []int32
	for _, index := range j.linkage.Order {
		if needed[j.module.Procs[index].Symbol] {
			order = append(order, index)
		} else {
			j.linkage.Done(index, abi.AllRegs)
		}
	}
	return cmp.Or(err, j.inParallel(order, (*worker).compile))
}

// isShown reports whether anyone has asked to see the stages.
func (j *job) isShown() bool { return j.Dump != nil || j.Trace != nil }

func (j *job) dumpFor(stage string) io.Writer {
	if j.Dump == nil || j.isQuiet {
		return nil
	}
	return j.Dump(stage)
}

// stmtsPerWorker is how much work pays for starting another goroutine.
const stmtsPerWorker = 400

// inParallel does a task for some procedures, which it begins in order, and returns the first error.
func (j *job) inParallel(order []int32, task func(*worker) error) error {
	stmts := 0
	for _, index := range order {
		stmts += len(j.module.Procs[index].Stmts)
	}
	workers := min(1+stmts/stmtsPerWorker, len(order))
	if j.isShown() && !j.isQuiet {
		workers = 1
	}
	errs := make([]error, len(order))
	var next atomic.Int64
	work := func() {
		w := workerFor(j, j.target)
		for n := int(next.Add(1) - 1); n < len(order); n = int(next.Add(1) - 1) {
			if target := j.target.For(j.module.Procs[order[n]]); target != w.target {
				w.retire()
				w = workerFor(j, target)
			}
			errs[n] = w.attempt(order[n], task)
			if errs[n] != nil && j.outlastsErrors {
				w = workerFor(j, w.target) // the other may be in any state
			} else if errs[n] != nil {
				next.Store(int64(len(order))) // all before this one have been taken, so the first error is found
				return
			}
		}
		w.retire()
	}
	var others sync.WaitGroup
	if workers > 1 {
		for range min(workers, runtime.GOMAXPROCS(0)) - 1 {
			others.Go(work)
		}
	}
	work()
	others.Wait()
	return cmp.Or(errs...)
}
