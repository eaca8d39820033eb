package driver

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/interp"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/rts"
)

// Interpret runs a whole program without generating code, and returns its exit status.
func Interpret(m *ir.Module, options *Options, args []string) (int, error) {
	return guarded(options, BaselineCPU, func(o *Options) (int, error) {
		o.withoutLibc = hostc.Static() || o.Engine == InterpreterEngine
		status, err := o.interpret(m, args)
		if errors.Is(err, loader.ErrNoExecution) {
			o.withoutLibc = true
			return o.interpret(m, args)
		}
		return status, err
	})
}

func (o *Options) checkInterpretable() error {
	if o.isObserved() || o.ProfileGenerate != "" {
		return errors.New("the interpreter has no profile, timeline or statistics")
	}
	if len(o.Objects) != 0 {
		return errWantsSource
	}
	if o.Target != defaultTarget() {
		return fmt.Errorf("cannot run %s code on %s", o.Target, runtime.GOARCH)
	}
	return nil
}

var errWantsSource = errors.New("the interpreter needs the whole program as source")

func (o *Options) interpret(m *ir.Module, args []string) (int, error) {
	if len(o.Funcs)+len(o.Imports)+len(o.InterpretedImports) != 0 {
		return 0, errWantsSource
	}
	if err := o.checkInterpretable(); err != nil {
		return 0, err
	}
	u, main, err := o.surveyProgram(m)
	if err != nil {
		return 0, err
	}
	var libraries []string
	if o.withoutLibc {
		err = o.checkStandalone(u)
	} else {
		libraries, err = o.libraryFiles()
	}
	if err != nil {
		return 0, err
	}
	texts := []string{callingMain("interpreted.cmm", u.firstProc(), main)}
	if u.manifest.Threaded != "" {
		texts = append(texts, "#define INTERPRETED\n"+threadFeatures(u.imports())+callingMain(rts.ThreadsSource, "main", main))
	}
	modules := []*ir.Module{m}
	var runtimeProcs []loader.Proc
	for _, text := range texts {
		part, err := o.parseRuntime(text)
		if err != nil {
			return 0, err
		}
		modules, runtimeProcs = append(modules, part), append(runtimeProcs, describeRuntime(part)...)
	}
	if modules, err = o.expandForInterpreter(modules); err != nil {
		return 0, err
	}
	if modules, err = u.bindModules(o, modules, o.interpreterMachine()); err != nil {
		return 0, err
	}
	if u.manifest.Threaded != "" {
		addVariableTable(modules[0])
	}
	u.manifest.addRuntimeProcs(runtimeProcs)
	if err := u.checkUses(); err != nil {
		return 0, err
	}
	offered := func(image *object.Object) ([]object.SymbolID, error) { return o.offered(u, image) }
	config := interp.Config{
		Target: o.machine(), Standalone: o.withoutLibc, Entry: rts.Entry, Args: args, Libraries: libraries, Offered: offered, Whole: o.linksNothingElse(),
	}
	status, err := interp.Run(context.Background(), config, modules...)
	return int(uint8(status)), u.locate(err)
}
