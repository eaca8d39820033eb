package driver

import (
	"iter"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower"
	"github.com/cmmc/cmmc/lower/primitive"
	"github.com/cmmc/cmmc/rts"
)

// A program's names are its own. Of its definitions, only a C function can take a C call that the
// program did not write: one of the runtime, of a primitive or of a library. Such a call is kept from
// any other definition by hiding its symbol, which then only a shared library can define.

// definition says what a name of the program stands for.
type definition uint8

const (
	undefined definition = iota
	data
	procedure // of Cmm or of Go
	cCode
)

type definitions map[string]definition

// part yields the named symbols of an object, or of a module for the interpreter.
type part = iter.Seq[linkSymbol]

type linkSymbol struct {
	name    *string
	hidden  *bool
	defined bool
}

func objectPart(o *object.Object) part {
	return func(yield func(linkSymbol) bool) {
		for i := 1; i < len(o.Symbols); i++ {
			s := &o.Symbols[i]
			if !s.Dropped() && !yield(linkSymbol{&s.Name, &s.Local, s.Section != object.Undefined}) {
				return
			}
		}
	}
}

func modulePart(m *ir.Module) part {
	return func(yield func(linkSymbol) bool) {
		for i := 1; i < len(m.Symbols); i++ {
			if s := &m.Symbols[i]; !yield(linkSymbol{&s.Name, &s.Static, s.Kind != ir.External}) {
				return
			}
		}
	}
}

// findDefinitions says how the program defines each name that it leaves undefined somewhere, or that
// the runtime has. Its parts come first, then Go functions, then imported modules.
func (u *unit) findDefinitions(o *Options, program, runtime []part) definitions {
	own := definitions{}
	for i, part := range slices.Concat(program, runtime) {
		for s := range part {
			if !*s.hidden && (!s.defined || i >= len(program)) {
				own[*s.name] = o.outsideDefinition(*s.name)
			}
		}
	}
	for _, part := range program {
		for s := range part {
			if _, wanted := own[*s.name]; wanted && s.defined && !*s.hidden {
				own[*s.name] = data
			}
		}
	}
	for i := range u.manifest.Procs {
		if p := &u.manifest.Procs[i]; own[p.Name] == data {
			own[p.Name] = definitionOf(p)
		}
	}
	return own
}

func (o *Options) outsideDefinition(name string) definition {
	if _, ok := o.Funcs[name]; ok {
		return procedure
	}
	for _, imported := range o.Imports {
		if p, ok := imported.Definition(name); ok {
			return definitionOf(p)
		}
	}
	return undefined
}

func definitionOf(p *loader.Proc) definition {
	switch {
	case p == nil:
		return data
	case p.CEntry:
		return cCode
	}
	return procedure
}

// withReplaced returns a module with the names marked that the rest of the program defines.
func (u *unit) withReplaced(o *Options, module *ir.Module) *ir.Module {
	if len(u.objects)+len(o.Funcs)+len(o.Imports) == 0 {
		return module
	}
	m := *module
	m.Symbols = slices.Clone(m.Symbols)
	own := u.findDefinitions(o, append(objectParts(u.objects), modulePart(&m)), nil)
	for i := range m.Symbols {
		s := &m.Symbols[i]
		s.Replaced = s.Kind == ir.External && own[s.Name] != undefined
	}
	return &m
}

func objectParts(objects []*object.Object) (parts []part) {
	for _, o := range objects {
		parts = append(parts, objectPart(o))
	}
	return parts
}

// separateCalls keeps the C calls of each of the program's objects from what the others define.
func (u *unit) separateCalls(own definitions) {
	written := map[string]bool{} // a ccall of a procedure is a mistake, which is reported
	for _, use := range u.manifest.Uses {
		written[use.Name] = written[use.Name] || use.AsC
	}
	for _, o := range u.objects { // data among the code may be machine code
		for _, s := range o.Symbols {
			if s.Section == object.Text && !s.Local && own[s.Name] == data {
				own[s.Name] = procedure
			}
		}
	}
	for _, o := range u.objects {
		o.CallInLibrary(func(name string) bool { return own[name] == data || own[name] == procedure && !written[name] })
	}
}

// separateRuntime keeps the runtime's names from the program's.
func (u *unit) separateRuntime(runtime []part, own definitions) error {
	for _, part := range runtime {
		for s := range part {
			name := *s.name
			switch {
			case *s.hidden || own[name] == undefined || name == "main":
			case name == lower.SealedSymbol && u.symbol(name) == 0: // the compiler defined it
			case strings.HasPrefix(name, rts.Prefix):
				return u.module.Sources.Errorf(u.module.Symbols[u.symbol(name)].Pos,
					"the name '%s' belongs to the runtime, as all that start with %s do", name, rts.Prefix)
			case s.defined || !u.mayInterpose(name, own[name]):
				*s.hidden = true
			}
		}
	}
	return nil
}

// mayInterpose reports whether the runtime may call the program's function in place of C's. The
// threaded runtime cannot call an export, which would enter that runtime again. An allocator must
// serve all callers, though, and checkAllocator sees that it is made of raw entries.
func (u *unit) mayInterpose(name string, d definition) bool {
	return d == cCode && (u.manifest.Threaded == "" || libc.Is(name, libc.CoreAllocator))
}

func checkAllocator(m *ir.Module) error {
	for _, p := range m.Procs {
		if s := &m.Symbols[p.Symbol]; p.Export != nil && !s.Static && isThreaded(p) && libc.Is(s.Name, libc.CoreAllocator) {
			return m.Sources.Errorf(p.Pos, `this replaces C's %s, which the threaded runtime needs before it can run an export; `+
				`make it a raw entry, foreign "C" %[1]s(...), or make it static`, s.Name)
		}
	}
	return nil
}

// cFunctions lists the program's procedures that C can call.
func (d *manifest) cFunctions() (names []string) {
	for i := range d.Procs {
		if p := &d.Procs[i]; p.CEntry {
			names = append(names, p.Name)
		}
	}
	return names
}

// separateNames keeps apart the names of the program's objects, and of those that the runtime will add.
func (u *unit) separateNames(o *Options, runtime []*object.Object) (definitions, error) {
	// The module also has the definitions that the optimiser has dropped.
	own := u.findDefinitions(o, append(objectParts(u.objects), modulePart(u.module)), objectParts(runtime))
	u.cFunctions = u.manifest.cFunctions()
	if len(u.objects)+len(o.Funcs)+len(o.Imports) > 1 {
		u.separateCalls(own)
	}
	return own, u.separateRuntime(objectParts(runtime), own)
}

// addNonshared adds what the objects use of the C library, and its shared files lack.
func (u *unit) addNonshared(o *Options, own definitions) error {
	if o.forCLinker || o.withoutLibc {
		return nil
	}
	if source := o.supplyNonshared(objectParts(u.objects), own); source != "" {
		return u.addSupport(o, source)
	}
	return nil
}

// addSupport adds a part of the runtime that uses nothing but the C library.
func (u *unit) addSupport(o *Options, source string) error {
	support, err := (&Options{Target: o.Target, Verify: o.Verify}).compileRuntime(source)
	if err != nil {
		return err
	}
	u.hideUses(objectPart(support))
	u.objects, u.names = append(u.objects, support), append(u.names, "the runtime")
	return nil
}

// bindModules is separateNames and addNonshared for modules, of which the first is the program's.
func (u *unit) bindModules(o *Options, modules []*ir.Module, machine primitive.Machine) ([]*ir.Module, error) {
	var parts []part
	for _, m := range modules {
		m.Symbols = slices.Clone(m.Symbols) // the caller's module stays as it is
		parts = append(parts, modulePart(m))
	}
	own := u.findDefinitions(o, parts[:1], parts[1:])
	u.cFunctions = u.manifest.cFunctions()
	if err := u.separateRuntime(parts[1:], own); err != nil {
		return nil, err
	}
	if o.withoutLibc {
		return modules, nil
	}
	source := o.supplyNonshared(parts, own)
	if source == "" {
		return modules, nil
	}
	support, err := o.parseRuntime(source)
	if err != nil {
		return nil, err
	}
	u.hideUses(modulePart(support))
	support, err = primitive.Expand(support, machine)
	return append(modules, support), err
}

// hideUses keeps what a part uses from the program's definitions, but for those that interpose.
func (u *unit) hideUses(p part) {
	for s := range p {
		interposed := slices.Contains(u.cFunctions, *s.name) && u.mayInterpose(*s.name, cCode)
		*s.hidden = *s.hidden || !s.defined && !interposed
	}
}

// hideFromGlibc keeps a C linker from offering glibc a procedure or data in place of its own.
func (u *unit) hideFromGlibc(linked *object.Object) {
	cFunctions := u.manifest.cFunctions()
	for i := range linked.Symbols {
		s := &linked.Symbols[i]
		s.Hidden = s.Section != object.Undefined && !s.Local &&
			libc.Is(s.Name, libc.BoundVariable|libc.CoreAllocator) && !slices.Contains(cFunctions, s.Name)
	}
}
