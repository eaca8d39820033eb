package lower

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/internal/emit"
	"github.com/cmmc/cmmc/lower/mach"
)

// The Go functions that the code calls.
const (
	GoPanic = emit.GoPanic // takes the message of a trap, a string
	GoYield = emit.GoYield // gives the scheduler a turn
)

// GoOptions describes the procedures of a module to GoAssembly.
type GoOptions struct {
	Signatures  []mach.GoSignature // by index in the module
	TrapMessage func(ir.Trap, ir.Pos) string
}

// GoFunction is the code of a procedure, for Go's assembler.
type GoFunction struct {
	Items     []code.Item
	Positions []ir.Pos // by item; 0 for code that belongs to no statement
	Bytes     []byte   // which Item.At indexes
	FrameSize int
}

// GoAssembly compiles each procedure of m for a target that has a GoSyntax. They must be in the core of Cmm for that
// target, be high-level, have a layout, call nothing, name no global register, and test their own divisors.
func GoAssembly(m *ir.Module, target *mach.Target, options Options, inGo GoOptions) ([]GoFunction, error) {
	options.Disable = append(slices.Clip(options.Disable), passes[inlinePass].name)
	j := &job{Options: options, target: target, listing: true, inGo: &inGo}
	if err := j.run(m); err != nil {
		return nil, err
	}
	functions := make([]GoFunction, len(j.procs))
	for i := range j.procs {
		functions[i] = *j.procs[i].inGo
	}
	j.dropUnused() // which gives the remarks
	return functions, nil
}

// goFunction is what the emitter needs to know, or nil if the code is not for Go.
func (w *worker) goFunction() *emit.GoFunction {
	inGo := w.job.inGo
	if inGo == nil {
		return nil
	}
	return &emit.GoFunction{
		GoSignature: inGo.Signatures[w.index],
		TrapMessage: func(trap ir.Trap, stmt int32) string { return inGo.TrapMessage(trap, w.posOf(stmt)) },
	}
}

func (w *worker) keepGoFunction() *GoFunction {
	f := &GoFunction{Items: slices.Clone(w.buffer.Items()), Bytes: slices.Clone(w.buffer.Bytes), FrameSize: int(w.emitter.Go.FrameSize)}
	f.Positions = make([]ir.Pos, len(f.Items))
	for i, item := range f.Items {
		if item.Stmt >= 0 {
			f.Positions[i] = w.posOf(item.Stmt)
		}
	}
	return f
}
