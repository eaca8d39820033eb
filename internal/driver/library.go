package driver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/elf"
	"github.com/cmmc/cmmc/internal/object/sharedlib"
	"github.com/cmmc/cmmc/lower/primitive"
	"github.com/cmmc/cmmc/rts"
)

// This file makes the outputs that hold their runtime, and that C links or loads.

// SharedLibrary compiles m to an ELF shared library.
func SharedLibrary(m *ir.Module, options *Options) ([]byte, error) {
	return guarded(options, BaselineCPU, func(o *Options) ([]byte, error) {
		u, err := o.gatherLibrary(m)
		if err != nil {
			return nil, err
		}
		if err := u.addDestructor(o); err != nil {
			return nil, err
		}
		linked, err := u.linkWithRows()
		if err != nil {
			return nil, err
		}
		cmmCallees := u.cmmCallees()
		file, err := elf.SharedLibrary(linked, elf.LibraryOptions{
			Path: o.libraryPath(), Destructor: linked.Lookup(rts.Unload),
			Needs: sharedlib.Needs{
				Libraries: o.Libraries, CFunctions: u.cFunctions,
				FromHost: func(name string) bool { return !cmmCallees[name] },
			},
			// The runtime has OS threads, and C keeps the handlers that are given to atexit and its kin.
			Permanent: u.manifest.Threaded != "" || linked.Lookup(rts.DSOHandle) != 0,
		})
		return file, u.locate(err)
	})
}

// addDestructor adds the function that frees the idle stacks of exported procedures, if they have any.
func (u *unit) addDestructor(o *Options) error {
	var pools []string
	for _, part := range u.objects {
		for i := range part.Symbols {
			if s := &part.Symbols[i]; s.Name == primitive.StackPoolName && s.Section == object.BSS {
				s.Name, s.Local = fmt.Sprint(s.Name, len(pools)), false
				pools = append(pools, "apply("+s.Name+")")
			}
		}
	}
	if pools == nil {
		return nil
	}
	destructor, err := (&Options{Target: o.Target}).compileRuntime(
		primitive.PoolMacros() + "#define EACH_POOL(apply) " + strings.Join(pools, " ") + "\n" + include(rts.UnloadSource))
	if err == nil {
		u.prepend("the runtime", destructor)
	}
	return err
}

// gatherLibrary compiles m and its runtime, for a process that another program owns.
func (o *Options) gatherLibrary(m *ir.Module) (*unit, error) {
	if o.GHC {
		return nil, errGHC
	}
	if o.isObserved() {
		return nil, errors.New("only a whole program has a profile, a timeline or statistics: for a library, use perf")
	}
	u, err := o.survey(m)
	if err != nil {
		return nil, err
	}
	if len(u.manifest.cFunctions()) == 0 {
		return nil, u.module.Sources.Errorf(0, `the library has no function that C can call: mark some procedures export "C"`)
	}
	if err := u.checkComplete(o); err != nil {
		return nil, err
	}
	return u, u.compileWithRuntime(o, nil)
}

// objectWithRuntime compiles m to an object that shows only C functions, so that any number of
// them can be linked together.
func (o *Options) objectWithRuntime(m *ir.Module) ([]byte, error) {
	o.forCLinker = true
	surveyed, err := o.survey(m)
	if err != nil {
		return nil, err
	}
	gather := o.gatherLibrary
	isProgram := slices.ContainsFunc(surveyed.manifest.Procs, func(p loader.Proc) bool { return p.Name == "main" && !p.CEntry })
	if isProgram {
		gather = o.gatherProgram
	}
	u, err := gather(m)
	if err != nil {
		return nil, err
	}
	linked, err := u.linkWithRows()
	if err != nil {
		return nil, err
	}
	if err := u.checkCalleesDefined(linked); err != nil {
		return nil, err
	}
	entry := linked.Lookup(rts.Entry)
	for i := range linked.Symbols {
		s := &linked.Symbols[i]
		s.Local = s.Local || s.Section != object.Undefined && !slices.Contains(u.cFunctions, s.Name)
	}
	if isProgram {
		linked.Symbols[entry].Name, linked.Symbols[entry].Local = "main", false
	}
	linked.Notes = u.manifest.seenFromC(u.cFunctions).encode()
	return elf.Relocatable(linked), nil
}

// seenFromC describes a unit that shows only the given C functions.
func (d *manifest) seenFromC(cFunctions []string) *manifest {
	seen := &manifest{CalledByC: true}
	for _, p := range d.Procs {
		if p.CEntry && slices.Contains(cFunctions, p.Name) {
			seen.Procs = append(seen.Procs, p)
		}
	}
	return seen
}

// cmmCallees holds the names that the unit calls or jumps to as Cmm, which no C program can supply.
func (u *unit) cmmCallees() map[string]bool {
	callees := map[string]bool{}
	for _, use := range u.uses() {
		callees[use.Name] = callees[use.Name] || !use.AsC
	}
	return callees
}

func (u *unit) checkCalleesDefined(linked *object.Object) error {
	var missing []string
	callees := u.cmmCallees()
	for _, s := range linked.Symbols {
		if s.Section == object.Undefined && !s.Local && callees[s.Name] {
			missing = append(missing, s.Name)
		}
	}
	if missing == nil {
		return nil
	}
	return u.locate(&object.UndefinedError{Names: missing})
}
