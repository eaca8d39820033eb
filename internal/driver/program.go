package driver

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/sharedlib"
	"github.com/cmmc/cmmc/rts"
)

// Exec compiles a whole program and hands this process over to it.
func Exec(m *ir.Module, options *Options, args []string) error {
	_, err := runningHere(options, func(o *Options) (struct{}, error) { return struct{}{}, o.exec(m, args) })
	return err
}

func (o *Options) exec(m *ir.Module, args []string) error {
	if hostc.Static() {
		return fmt.Errorf("cannot hand the process over: %w", hostc.ErrStatic)
	}
	if len(o.Funcs)+len(o.Imports) != 0 {
		return errors.New("a whole program can use neither Go functions nor loaded modules")
	}
	u, err := o.gatherProgram(m)
	if err != nil {
		return err
	}
	if o.libraryPath().Interposes(o.platform(), u.cFunctions, o.Libraries) {
		// This process's C library is bound already, so only a new one can use the replacements.
		file, err := o.linkExecutable(u, true)
		if err != nil {
			return err
		}
		if err := loader.ExecFile(file, args); !errors.Is(err, syscall.ENOEXEC) { // as under an emulator
			return err
		}
	}
	if err := o.addDestructors(u); err != nil {
		return err
	}
	linked, err := u.linkWithRows()
	if err != nil {
		return err
	}
	linkage, err := o.linkage(u, linked)
	if err != nil {
		return err
	}
	return u.locate(loader.Exec(linked, rts.Entry, linkage, args))
}

// addDestructors adds the code that runs the destructors of libraries, if the program may have any.
func (o *Options) addDestructors(u *unit) error {
	opens := func(part *object.Object) bool { return part.Lookup("dlopen") != 0 }
	if len(o.Libraries) == 0 && os.Getenv("LD_PRELOAD") == "" && !slices.ContainsFunc(u.objects, opens) {
		return nil
	}
	return u.addSupport(o, include("os/linux/destructors.cmm"))
}

var errGHC = errors.New("code for GHC's runtime runs only inside a Haskell program: compile it to an object")

// surveyProgram checks that m and the object files make a whole program, and finds its main.
func (o *Options) surveyProgram(m *ir.Module) (*unit, *loader.Proc, error) {
	if o.GHC {
		return nil, nil, errGHC
	}
	u, err := o.survey(m)
	if err != nil {
		return nil, nil, err
	}
	main, err := u.findMain()
	if err != nil {
		return nil, nil, err
	}
	return u, main, u.checkComplete(o)
}

// checkComplete checks what can be known only when no more Cmm will join the unit.
func (u *unit) checkComplete(o *Options) error {
	if errno := u.module.Symbols[u.symbol("errno")]; errno.Name != "" && errno.Kind == ir.External && !errno.ThreadLocal && len(o.Objects) == 0 {
		return u.locate(&object.ThreadLocalError{Name: "errno", IsThreadLocal: true}) // even without the target's libc
	}
	if o.observeThreads() != "" && u.manifest.Threaded == "" {
		return errors.New("a timeline and statistics come from the threaded runtime, but the program does not include Threads.h")
	}
	return u.checkThreads()
}

// gatherProgram compiles a whole program and its runtime.
func (o *Options) gatherProgram(m *ir.Module) (*unit, error) {
	u, main, err := o.surveyProgram(m)
	if err != nil {
		return nil, err
	}
	program := *o
	program.whole = o.linksNothingElse() && !o.forCLinker
	if program.whole && u.manifest.Threaded == "" {
		program.onlyEntry = u.symbol("main")
	}
	return u, u.compileWithRuntime(&program, main)
}

// compileWithRuntime compiles the module and, meanwhile, its runtime. For a library, main is nil.
func (u *unit) compileWithRuntime(o *Options, main *loader.Proc) error {
	threaded := u.manifest.Threaded != ""
	var imports map[string]bool
	if threaded {
		imports = u.imports()
		if len(o.Libraries) != 0 || main == nil || o.forCLinker {
			imports["dlopen"] = true // in effect, since unknown code may do anything
		}
	}
	var (
		parts   = o.runtimeParts(u, main, imports)
		runtime = make([]runtimePart, len(parts))
		errs    = make([]error, len(parts))
		group   sync.WaitGroup
	)
	for i, compile := range parts {
		group.Go(func() {
			runtime[i], errs[i] = guarded(o, BaselineCPU, func(*Options) (runtimePart, error) { return compile() })
		})
	}
	err := u.compile(o)
	group.Wait()
	if err = cmp.Or(err, cmp.Or(errs...)); err != nil {
		return err
	}
	var objects []*object.Object
	for _, part := range runtime {
		objects = append(objects, part.object)
	}
	own, err := u.separateNames(o, objects)
	if err != nil {
		return err
	}
	if threaded {
		u.fitToThreads(imports)
	}
	for _, part := range objects {
		u.prepend("the runtime", part)
	}
	for _, part := range runtime {
		u.manifest.addRuntimeProcs(part.procs)
	}
	if err := u.addNonshared(o, own); err != nil {
		return err
	}
	return cmp.Or(u.checkUses(), u.checkCalleesAreCmm(o))
}

func (u *unit) findMain() (*loader.Proc, error) {
	i := slices.IndexFunc(u.manifest.Procs, func(p loader.Proc) bool { return p.Name == "main" })
	if i < 0 {
		definesMain := func(s ir.Symbol) bool { return s.Name == "main" && s.Kind != ir.External }
		if j := slices.IndexFunc(u.module.Symbols, definesMain); j >= 0 {
			return nil, u.module.Sources.Errorf(u.module.Symbols[j].Pos, "'main' must be a procedure that is not static")
		}
		return nil, u.module.Sources.Errorf(0, "the program defines no procedure 'main'")
	}
	main := &u.manifest.Procs[i]
	isInt := func(t ir.Type) bool { return !t.IsFloatOrVector() }
	takesArgs := len(main.Params) == 2 && isInt(main.Params[0]) && main.Params[1].Size() == ir.WordSize && isInt(main.Params[1])
	pos := u.module.Symbols[u.symbol("main")].Pos
	switch {
	case main.CEntry || len(main.Params) != 0 && !takesArgs:
		return nil, u.module.Sources.Errorf(pos, "a program starts at main() or main(W_ argc, W_ argv)")
	case len(main.Results) > 1 || len(main.Results) == 1 && !isInt(main.Results[0]):
		return nil, u.module.Sources.Errorf(pos, "main must return one integer, the exit status, or nothing")
	}
	return main, nil
}

// checkThreads refuses a threaded program that has code with no checks, which would overrun the
// runtime's small stacks.
func (u *unit) checkThreads() error {
	threaded, plain := u.manifest.Threaded, u.manifest.Plain
	if threaded == "" || plain == "" {
		return nil
	}
	var pos ir.Pos
	if i := slices.IndexFunc(u.module.Procs, isPlain); i >= 0 {
		pos = u.module.Procs[i].Pos
	}
	return u.module.Sources.Errorf(pos,
		"%s has no stack checks, but %s uses threads: include the threads header in every file", plain, threaded)
}

// linksNothingElse reports whether a program has no code but its own, the runtime and the C library.
func (o *Options) linksNothingElse() bool {
	return len(o.Objects) == 0 && len(sharedlib.WithoutStandard(o.Libraries)) == 0
}
