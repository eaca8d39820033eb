package driver

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/cmmc/cmmc/internal/csource"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/internal/llvmir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/lower"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/portable"
	"github.com/cmmc/cmmc/rts"
)

// Language is one to which a program can be compiled for another compiler.
type Language uint8

// The languages.
const (
	C Language = iota
	LLVM
)

// emission is the compilation of a module, and of its runtime if it defines main, to one file.
type emission struct {
	*Options
	*unit
	language Language
	isWhole  bool
	main     *loader.Proc
}

// Emit compiles m to the text of a whole program, or of a part of one.
func Emit(m *ir.Module, options *Options, language Language, whole bool) ([]byte, error) {
	return guarded(options, BaselineCPU, func(o *Options) ([]byte, error) {
		e := &emission{Options: o, language: language, isWhole: whole}
		if err := e.surveySource(m); err != nil {
			return nil, err
		}
		program, err := e.lower()
		if err != nil {
			return nil, err
		}
		if language == LLVM {
			return llvmir.Print(program, o.platform().OS.Triple), nil
		}
		system, err := e.system()
		return csource.Print(program, system), err
	})
}

func (e *emission) surveySource(m *ir.Module) (err error) {
	switch {
	case m == nil:
		return errNoModule
	case e.GHC:
		return errors.New("code for GHC's runtime must be compiled to an object")
	case len(e.Objects) != 0:
		return errors.New("output as C or LLVM IR needs source files, not objects")
	case e.isObserved() || e.ProfileGenerate != "":
		return errors.New("output as C or LLVM IR has no profile, timeline or statistics")
	}
	isMain := func(s ir.Symbol) bool { return s.Name == "main" && s.Kind == ir.ProcSymbol && !s.Static }
	if e.isWhole || slices.ContainsFunc(m.Symbols, isMain) {
		e.unit, e.main, err = e.surveyProgram(m)
	} else {
		e.unit, err = e.survey(m)
	}
	if err != nil {
		return err
	}
	return e.checkThreaded()
}

// checkThreaded refuses what the threaded runtime can do only as machine code.
func (e *emission) checkThreaded() error {
	m := e.module
	first := slices.IndexFunc(m.Procs, isThreaded)
	if first < 0 {
		return nil
	}
	if !e.isWhole {
		return m.Sources.Errorf(m.Procs[first].Pos, "a program with threads must be compiled to C or LLVM IR as a whole: leave out -c")
	}
	refused := libc.SetsSignalMask | libc.Forks
	if slices.ContainsFunc(m.Procs, func(p *ir.Proc) bool { return p.Export != nil }) {
		refused |= libc.SetsSignalHandler // a raw entry can be a handler without the runtime's help
	}
	r := ir.Reporter{Sources: m.Sources}
	for _, s := range m.Symbols {
		name := s.LibraryName()
		if libc.Is(name, refused) || slices.Contains(rts.SignalHandlers.Functions, name) {
			r.Errorf(s.Pos, "output as C or LLVM IR does not support '%s' in a program with threads", name)
		}
	}
	return r.Err()
}

type portableKey struct {
	target   string
	language Language
}

func (e *emission) target() *mach.Target {
	key := portableKey{e.Target, e.language}
	target, ok := machines.Load(key)
	if !ok {
		prefix := ""
		if e.language == C {
			prefix = rts.SystemPrefix
		}
		target, _ = machines.LoadOrStore(key, lower.PortableTarget(findTarget(e.Target).describe(0), prefix))
	}
	return target.(*mach.Target)
}

func (e *emission) lower() (*portable.Program, error) {
	m, err := e.withProfile(e.module)
	if err != nil {
		return nil, err
	}
	_, options := e.backEnd()
	options.Whole = e.isWhole && e.linksNothingElse()
	if options.Whole && e.manifest.Threaded == "" {
		options.Main = e.symbol("main")
	}
	own, err := lower.Portable(m, e.target(), options)
	if err != nil {
		return nil, err
	}
	var entry *portable.Func
	if e.main != nil {
		if entry, err = e.addRuntime(own); err != nil {
			return nil, err
		}
	}

	// C has a main of its own.
	const mainOfParts = rts.Prefix + "program"
	var exports []portable.Export
	defined := own.Definitions()
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		export := portable.Export{Name: name, Symbol: defined[name]}
		if name == "main" {
			export.Name = mainOfParts
		}
		// A function with the name of one of C's would take the runtime's calls of that, as only an allocator should.
		known := libc.Lookup(name)
		if !e.isWhole || export.Symbol.Func != nil && (known == libc.Function{} || known.Is(libc.Allocator)) {
			exports = append(exports, export)
		}
	}
	if id := e.symbol("main"); id != 0 && own.Symbols[id] != nil && own.Symbols[id].IsImport() {
		own.Symbols[id].Name = mainOfParts
	}
	return portable.Link(exports, entry), nil
}

// addRuntime binds the program and its runtime to each other, and returns the function that starts them.
func (e *emission) addRuntime(own *portable.Part) (*portable.Func, error) {
	macros := "#define PORTABLE\n"
	if e.language == C {
		macros += "#define OS_POSIX\n"
	}
	if own.UsesDeepStack {
		macros += "#define DEEP_C_STACK\n"
	}
	texts := []string{macros + callingMain("portable.cmm", e.firstProc(), e.main)}
	defined := own.Definitions()
	if e.manifest.Threaded != "" {
		texts = append(texts, macros+threadFeatures(e.imports())+callingMain(rts.ThreadsSource, "main", e.main))
	}

	var modules []*ir.Module
	var names []part
	for _, text := range texts {
		m, err := e.parseRuntime(text)
		if err != nil {
			return nil, err
		}
		modules, names = append(modules, m), append(names, modulePart(m))
	}
	if err := e.separateRuntime(names, e.findDefinitions(e.Options, []part{modulePart(e.module)}, names)); err != nil {
		return nil, err
	}
	parts := []*portable.Part{own}
	for _, m := range modules {
		e.manifest.addRuntimeProcs(describeRuntime(m))
		lowered, err := lower.Portable(m, e.target(), lower.Options{Optimize: true, Verify: e.Verify})
		if err != nil {
			return nil, err
		}
		parts = append(parts, lowered)
		maps.Copy(defined, lowered.Definitions())
	}
	defined[rts.VariableTable], defined[rts.RootTable] = own.VariableTable(rts.VariableReach), own.RootTable()
	for _, p := range parts {
		p.Bind(defined)
	}
	return defined[rts.Entry].Func, e.checkUses()
}

// system is the C that asks the operating system for what the runtime needs.
func (e *emission) system() (csource.System, error) {
	files := []string{"plain.c"}
	if e.manifest.Threaded != "" {
		files = append(files, "threads.c", "poll.c")
	}
	system := csource.System{Macros: rts.SystemMacros, Prefix: rts.SystemPrefix}
	for _, file := range files {
		text, err := fs.ReadFile(rts.Sources, "os/posix/"+file)
		if err != nil {
			return system, err
		}
		system.Text += string(text)
	}
	return system, nil
}
