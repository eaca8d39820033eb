package lower

import (
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/gas"
	"github.com/cmmc/cmmc/lower/internal/alloccheck"
	"github.com/cmmc/cmmc/lower/internal/construct"
	"github.com/cmmc/cmmc/lower/internal/convention"
	"github.com/cmmc/cmmc/lower/internal/emit"
	"github.com/cmmc/cmmc/lower/internal/inline"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/internal/preempt"
	"github.com/cmmc/cmmc/lower/internal/regalloc"
	"github.com/cmmc/cmmc/lower/internal/verify"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// worker compiles one procedure after another, in the same storage.
type worker struct {
	job    *job
	target *mach.Target // that of the job, or one of its versions
	proc   *ir.Proc
	index  int // of proc, in the module
	pass   string
	traced form // of the last snapshot

	ssa    ssa.Func
	mach   mach.Func
	buffer code.Buffer
	code   code.Code

	inliner     inline.Inliner
	builder     construct.Builder
	polls       preempt.Finisher
	optimizer   opt.Optimizer
	conventions convention.Lowerer
	verifier    verify.Verifier
	selector    mach.Selector
	allocator   regalloc.Allocator
	allocation  alloccheck.Checker
	emitter     emit.Emitter

	lines lineTable
}

// compiled is a finished procedure, whose offsets count from the start of its bytes.
type compiled struct {
	bytes  []byte // the listing, if that was asked for
	align  int
	entry  int
	relocs []object.Reloc
	proc   object.Proc   // whose files index `files`
	cFrame object.CFrame // or none
	files  []string

	addressed []addressedLabel
	remarks   []Remark
	inGo      *GoFunction
	hidesCall bool // as [emit.Emitter.HidesCall]
}

// addressedLabel is where the symbol for the address of a label lies.
type addressedLabel struct {
	symbol ir.SymbolID
	offset int
}

// idleWorkers holds a *sync.Pool for each *mach.Target, so that a small module costs no warming up.
var idleWorkers sync.Map

func poolFor(target *mach.Target) *sync.Pool {
	pool, ok := idleWorkers.Load(target)
	if !ok {
		pool, _ = idleWorkers.LoadOrStore(target, new(sync.Pool))
	}
	return pool.(*sync.Pool)
}

func workerFor(j *job, target *mach.Target) *worker {
	w, ok := poolFor(target).Get().(*worker)
	if !ok {
		w = &worker{target: target}
		w.optimizer.Target = opt.Target{Unit: target.Machine.Vectors, Costs: &target.Costs, Pairs: target.Addressing.Pairs}
		w.emitter = emit.Emitter{Target: target, Backend: target.NewBackend(&w.buffer), Buffer: &w.buffer}
		w.selector.Chooser = target.NewChooser(&w.selector)
		w.selector.Callee = func(symbol ir.SymbolID) mach.Callee { return w.job.linkage.Callee(int32(w.index), symbol) }
	}
	w.job, w.selector.Indirect = j, j.indirect
	w.emitter.NoteCCalls, w.allocator.Thorough = j.Profile, j.Optimize
	w.emitter.Optimize = j.Optimize
	w.selector.KeepLoads, w.selector.Aligned = !j.Optimize, j.aligned
	w.buffer.Recording, w.buffer.Indirect = j.listing, j.indirect
	return w
}

func (w *worker) retire() { poolFor(w.target).Put(w) }

// attempt turns to a procedure, and makes an error of a panic in the task.
func (w *worker) attempt(index int32, task func(*worker) error) (err error) {
	j := w.job
	w.index, w.proc = int(index), j.module.Procs[index]
	w.emitter.Entry = j.linkage.Entry(index)
	w.emitter.Unseals = j.linkage.Sealed && w.proc.Symbol == j.Main
	defer func() {
		if fault := recover(); fault != nil {
			err = w.internalError(fault)
		}
	}()
	return task(w)
}

// internalError returns nil if the cause is nil.
func (w *worker) internalError(cause any) error {
	if cause == nil {
		return nil
	}
	name := w.job.symbols[w.proc.Symbol].Name
	return w.job.module.Sources.Errorf(w.proc.Pos, "internal error in pass %s, procedure %s: %v", w.pass, name, cause)
}

func (w *worker) compile() error {
	j := w.job
	clobbers := abi.AllRegs
	defer func() { j.linkage.Done(int32(w.index), clobbers) }()
	w.beginRemarks()
	w.trace(&pass{name: expandStage, leaves: asCmm})
	first := 0
	if j.isQuiet && j.inlining != nil && j.bodies[w.index] != nil {
		first = inlinePass // the passes before it have made that body
	}
	if j.portable != nil {
		return w.keepPortable(first)
	}
	if err := w.runPasses(first, len(passes)); err != nil {
		return err
	}
	w.pass = "emit"
	result := w.emit()
	if w.emitter.Entry.Private {
		clobbers = w.emitter.Clobbers()
	}
	result.remarks = w.locateRemarks()
	j.procs[w.index] = result
	return nil
}

func (w *worker) runPasses(first, end int) error {
	j := w.job
	for i := first; i < end; i++ {
		p := &passes[i]
		w.pass = p.name
		if j.runs[i] {
			p.run(w)
			w.trace(p)
		} else if j.Optimize && p.instead != nil {
			p.instead(w)
		}
		if err := w.show(p); err != nil {
			return err
		}
		if j.Verify && j.runs[i] {
			if err := w.verify(p); err != nil {
				return w.internalError(err)
			}
		}
	}
	return nil
}

func (w *worker) show(p *pass) error {
	j := w.job
	out := j.dumpFor(p.name)
	if out == nil {
		return nil
	}
	text := fmt.Appendf(nil, "// %s after %s\n", gas.Quote(j.symbols[w.proc.Symbol].Name), p.name)
	w.print(p, func(_ int32, line string) { text = append(append(text, line...), '\n') })
	_, err := io.WriteString(out, string(text)+"\n")
	return err
}

func (w *worker) posOf(stmt int32) ir.Pos {
	if stmt == ssa.NoStmt || w.proc.Stmts[stmt].Pos == 0 {
		return w.proc.Pos
	}
	return w.proc.Stmts[stmt].Pos
}

func (w *worker) emit() compiled {
	w.buffer.Reset()
	w.emitter.MarksSteps = w.job.Debug
	w.emitter.CheckHandler, _ = w.job.handlersOf(w.proc)
	w.emitter.Go = w.goFunction()
	if w.ssa.Frame.SavingPolls {
		w.emitter.SavingPollHandler = w.job.handlers[w.proc.Layout.SavingPollHandler]
	}
	entry := w.emitter.Emit(&w.mach)
	w.buffer.Finish(w.emitter.Backend, &w.code)
	if w.job.inGo != nil {
		return compiled{inGo: w.keepGoFunction()}
	}
	if w.job.listing {
		return compiled{bytes: w.list(entry), relocs: slices.Clone(w.code.Relocs), hidesCall: w.emitter.HidesCall()}
	}
	result := compiled{
		bytes: slices.Clone(w.code.Bytes), relocs: slices.Clone(w.code.Relocs),
		align: w.code.Align, entry: w.buffer.Offset(entry), hidesCall: w.emitter.HidesCall(),
	}
	for i, label := range w.emitter.Addressed() {
		result.addressed = append(result.addressed, addressedLabel{w.proc.Addressed[i].Symbol, w.buffer.Offset(label)})
	}
	w.describe(&result)
	return result
}
