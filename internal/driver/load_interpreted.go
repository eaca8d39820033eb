package driver

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/cmmc/cmmc/internal/interp"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/lower/primitive"
	"github.com/cmmc/cmmc/rts"
)

// Engine is cmmc.Engine.
type Engine uint8

// The choices of what runs a module.
const (
	AnyEngine Engine = iota
	NativeEngine
	InterpreterEngine
)

// Loaded is a module that one of the two engines runs.
type Loaded struct {
	Native      *loader.Handle
	Interpreted *interp.Module
}

// Load readies m to be called in this process.
func Load(m *ir.Module, options *Options) (loaded Loaded, err error) {
	var o Options
	if options != nil {
		o = *options
	}
	if err := checkGoCalls(m, o.Funcs); err != nil {
		return loaded, err
	}
	switch {
	case o.Engine != AnyEngine && o.Engine != NativeEngine && o.Engine != InterpreterEngine:
		return loaded, fmt.Errorf("unknown engine %d", o.Engine)
	case o.Engine == NativeEngine && len(o.InterpretedImports) != 0:
		return loaded, errors.New("native code cannot import a module that is interpreted")
	case o.Engine != InterpreterEngine && len(o.InterpretedImports) == 0:
		loaded.Native, err = loadNative(m, options)
		if o.Engine == NativeEngine || !errors.Is(err, errors.ErrUnsupported) {
			return loaded, err
		}
	}
	loaded.Interpreted, err = guarded(options, BaselineCPU, func(o *Options) (*interp.Module, error) { return o.loadInterpreted(m) })
	return loaded, err
}

func checkGoCalls(m *ir.Module, funcs map[string]any) error {
	if m == nil {
		return nil
	}
	for _, call := range m.GoCalls {
		if target := &m.Symbols[call.Target]; target.Kind == ir.External && funcs[target.Name] != nil {
			if err := loader.CheckGoCall(call, funcs[target.Name]); err != nil {
				return m.Sources.Errorf(call.Pos, "cannot call the Go function '%s': %v", target.Name, err)
			}
		}
	}
	return nil
}

func (o *Options) loadInterpreted(m *ir.Module) (*interp.Module, error) {
	if m == nil {
		return nil, errNoModule
	}
	if len(o.Imports) != 0 {
		return nil, errors.New("a module that is interpreted cannot import native code, or one that is closed")
	}
	if slices.ContainsFunc(o.InterpretedImports, (*interp.Module).IsClosed) {
		return nil, fmt.Errorf("cannot import: %w", loader.ErrClosed)
	}
	if err := o.checkInterpretable(); err != nil {
		return nil, err
	}
	u, err := o.survey(m)
	if err != nil {
		return nil, err
	}
	if err := o.checkStandalone(u); err != nil {
		return nil, err
	}
	stubs, err := o.parseRuntime(include("host/interpreted.cmm"))
	if err != nil {
		return nil, err
	}
	modules, err := o.expandForInterpreter([]*ir.Module{m, stubs})
	if err != nil {
		return nil, err
	}
	config := interp.ModuleConfig{
		Target: o.machine(), Procs: u.manifest.Procs, Funcs: o.Funcs, Imports: o.InterpretedImports, StackBytes: o.StackSize,
	}
	loaded, err := interp.Load(config, modules[0], modules[1])
	if err == nil {
		uses := findUses(m)
		err = loader.CheckUses(uses, o.calleesOf(uses))
	}
	return loaded, u.locate(err)
}

// checkStandalone refuses what the interpreter cannot run without the process's C library.
func (o *Options) checkStandalone(u *unit) error {
	hasThreadData := slices.ContainsFunc(u.module.Symbols, func(s ir.Symbol) bool { return s.ThreadLocal })
	if u.manifest.Threaded != "" || hasThreadData || !o.linksNothingElse() {
		return fmt.Errorf("%w: here the interpreter has neither threaded code, thread-local data nor shared libraries", errors.ErrUnsupported)
	}
	return nil
}

// calleesOf describes what the uses of an interpreted module are bound to. What is nothing else is C.
func (o *Options) calleesOf(uses []loader.Use) (procs []loader.Proc) {
	for _, use := range uses {
		callee := loader.Proc{Name: use.Name, CEntry: true}
		for _, imported := range slices.Backward(o.InterpretedImports) {
			if p, _ := imported.Definition(use.Name); p != nil {
				callee = *p
			}
		}
		if function, isGo := o.Funcs[use.Name]; isGo {
			shape, _ := loader.ShapeOf(reflect.TypeOf(function), nil) // it has been bound already
			callee = shape.AsProc(use.Name)
		}
		procs = append(procs, callee)
	}
	return procs
}

func (o *Options) interpreterMachine() primitive.Machine {
	return primitive.Machine{EveryWidth: true, C: &o.machine().Registers.C}
}

func (o *Options) expandForInterpreter(modules []*ir.Module) (expanded []*ir.Module, err error) {
	machine := o.interpreterMachine()
	machine.TestsFaults = slices.ContainsFunc(modules[0].Symbols, func(s ir.Symbol) bool {
		return slices.Contains(rts.Faults.Functions, s.Name)
	})
	expanded = make([]*ir.Module, len(modules))
	for i := 0; i < len(modules) && err == nil; i++ {
		expanded[i], err = primitive.Expand(modules[i], machine)
	}
	return expanded, err
}
