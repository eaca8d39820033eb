package driver

import (
	"errors"

	"github.com/cmmc/cmmc/internal/cheader"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/elf"
	"github.com/cmmc/cmmc/lower"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/rts"
)

// Listing compiles m to text for the GNU assembler, with the source lines as comments.
func Listing(m *ir.Module, options *Options) ([]byte, error) {
	return guarded(options, BaselineCPU, func(o *Options) ([]byte, error) {
		if m == nil {
			return nil, errNoModule
		}
		if o.ProfileGenerate != "" {
			return nil, errors.New("a listing cannot generate a profile: compile to an object or an executable")
		}
		m, err := o.withProfile(m)
		if err != nil {
			return nil, err
		}
		o.interposable = true
		target, options := o.backEnd()
		return lower.Listing(m, target, options)
	})
}

// Object compiles m to an ELF object file.
func Object(m *ir.Module, options *Options) ([]byte, error) {
	return guarded(options, BaselineCPU, func(o *Options) ([]byte, error) {
		o.interposable = true
		if o.WithRuntime {
			return o.objectWithRuntime(m)
		}
		u, err := o.gather(m)
		if err != nil {
			return nil, err
		}
		if len(u.objects) > 1 {
			u.separateCalls(u.findDefinitions(o, objectParts(u.objects), nil))
		}
		linked, err := u.link()
		if err != nil {
			return nil, err
		}
		u.hideFromGlibc(linked)
		if m != nil && o.inlines() {
			u.manifest.Excerpts = append(excerptsOf(m), u.manifest.Excerpts...)
		}
		linked.Notes = u.manifest.encode()
		return elf.Relocatable(linked), nil
	})
}

// Executable compiles a whole program to an ELF executable.
func Executable(m *ir.Module, options *Options) ([]byte, error) {
	return guarded(options, BaselineCPU, func(o *Options) ([]byte, error) {
		u, err := o.gatherProgram(m)
		if err != nil {
			return nil, err
		}
		return o.linkExecutable(u, false)
	})
}

func (o *Options) linkExecutable(u *unit, byPath bool) ([]byte, error) {
	file, err := elf.Executable(u.objects, elf.ExecutableOptions{
		Entry: rts.Entry, Libraries: o.Libraries, Path: o.libraryPath(), ByPath: byPath, CFunctions: u.cFunctions,
	})
	return file, u.locate(err)
}

// CHeader returns C declarations of the procedures that m exports to C.
func CHeader(m *ir.Module) (string, error) {
	if m == nil {
		return "", errNoModule
	}
	return cheader.Text(m)
}

const parseStage = "parse"

// Stages lists the stages after which [Options.Dump] can print a program, in order.
func Stages() []string { return append([]string{parseStage}, lower.Stages()...) }

// OptionalPasses lists the passes that [Options.Disable] can leave out, in order.
func OptionalPasses() []string { return lower.OptionalPasses() }

func (o *Options) backEnd() (*mach.Target, lower.Options) {
	return o.machine(), lower.Options{
		Optimize: !o.Unoptimized, Disable: o.Disable, Verify: o.Verify, Debug: o.Debug, Profile: o.Profile != "",
		Dump: o.Dump, Remark: o.Remark, Interposable: o.interposable, Whole: o.whole, Main: o.onlyEntry,
	}
}

func (o *Options) compile(m *ir.Module) (*object.Object, error) {
	target, options := o.backEnd()
	return lower.Compile(m, target, options)
}
