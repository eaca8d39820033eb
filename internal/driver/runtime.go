package driver

import (
	"fmt"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/syntax"
	"github.com/cmmc/cmmc/rts"
)

// runtimePart is code that a whole program gets from package rts.
type runtimePart struct {
	object *object.Object
	procs  []loader.Proc // that the program may call
}

// runtimeParts lists what compiles each part of a unit's runtime. For a library, main is nil.
func (o *Options) runtimeParts(u *unit, main *loader.Proc, imports map[string]bool) (parts []func() (runtimePart, error)) {
	threaded, first := u.manifest.Threaded != "", u.firstProc()
	if threaded {
		parts = append(parts, func() (runtimePart, error) { return o.compileThreads(main, imports) })
	}
	if o.Profile != "" {
		parts = append(parts, o.compileProfiler)
	}
	switch {
	case main != nil:
		parts = append(parts, func() (runtimePart, error) { return o.start(first, main) })
	case threaded:
		parts = append(parts, o.compileLibraryStart)
	}
	return parts
}

func (o *Options) compileThreads(main *loader.Proc, imports map[string]bool) (runtimePart, error) {
	text := o.observeThreads() + threadFeatures(imports)
	if main != nil {
		text += callingMain(rts.ThreadsSource, "main", main)
	} else {
		text += "#define LIBRARY\n" + include(rts.ThreadsSource)
	}
	part, err := o.compileThreadsFrom(text)
	if err == nil {
		weaken(part.object, "fcloseall")
	}
	return part, err
}

func (o *Options) compileThreadsFrom(text string) (runtimePart, error) {
	options := Options{Target: o.Target, CPU: o.CPU, Debug: o.Debug, Verify: o.Verify, Profile: o.Profile}
	if o.Debug && o.Unoptimized {
		text = "#define FOR_DEBUGGER\n" + text
	}
	return options.cached(o.CacheDir, text, func() (runtimePart, error) {
		m, err := options.parseRuntime(text)
		if err != nil {
			return runtimePart{}, err
		}
		compiled, err := options.compile(m)
		return runtimePart{compiled, describeRuntime(m)}, err
	})
}

func describeRuntime(m *ir.Module) []loader.Proc { return withOptionalArguments(describe(m).Procs) }

func withOptionalArguments(procs []loader.Proc) []loader.Proc {
	for i := range procs {
		procs[i].Optional = rts.OptionalArguments(procs[i].Name)
	}
	return procs
}

// callingMain includes a file that calls main, or else first, and makes an exit status of the result.
func callingMain(file, first string, main *loader.Proc) string {
	return fmt.Sprintf("#define MAIN %s\n#define STATUS_MASK %d\n%s", first, statusMask(main), include(file))
}

func include(name string) string { return fmt.Sprintf("#include %q\n", name) }

// compileRuntime compiles text that includes files of package rts.
func (o *Options) compileRuntime(text string) (*object.Object, error) {
	m, err := o.parseRuntime(text)
	if err != nil {
		return nil, err
	}
	return o.compile(m)
}

func (o *Options) parseRuntime(text string) (*ir.Module, error) {
	parsed, err := syntax.Parse([]syntax.File{{Name: syntax.BuiltinPrefix + "runtime", Text: text}},
		syntax.Config{Predefined: o.platform().Macros(), Defines: append(rts.Defines(o.Target), o.profileDefines()...), Headers: rts.Sources})
	if err != nil {
		return nil, err
	}
	return parsed.Module, ir.Check(parsed.Module)
}
