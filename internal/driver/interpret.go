package driver

import (
	"context"
	"errors"
	"fmt"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/interp"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/primitive"
	"github.com/cmmc/cmmc/rts"
)

// Interpret runs a whole program without generating code, and returns its exit status.
func Interpret(m *ir.Module, options *Options, args []string) (int, error) {
	return runningHere(options, func(o *Options) (int, error) { return o.interpret(m, args) })
}

func (o *Options) interpret(m *ir.Module, args []string) (int, error) {
	if hostc.Static() {
		return 0, fmt.Errorf("cannot interpret a whole program: %w", hostc.ErrStatic)
	}
	if len(o.Objects)+len(o.Funcs)+len(o.Imports) != 0 {
		return 0, errors.New("the interpreter needs the whole program as source")
	}
	if o.isObserved() || o.ProfileGenerate != "" {
		return 0, errors.New("the interpreter has no profile, timeline or statistics")
	}
	libraries, err := o.libraryFiles()
	if err != nil {
		return 0, err
	}
	u, main, err := o.surveyProgram(m)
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
	host := Host()
	machine := primitive.Machine{EveryWidth: true, C: &host.Registers.C}
	for i := range modules {
		if modules[i], err = primitive.Expand(modules[i], machine); err != nil {
			return 0, err
		}
	}
	if modules, err = u.bindModules(o, modules, machine); err != nil {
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
		Target: host, Entry: rts.Entry, Args: args, Libraries: libraries, Offered: offered, Whole: o.linksNothingElse(),
	}
	status, err := interp.Run(context.Background(), config, modules...)
	return int(uint8(status)), u.locate(err)
}
