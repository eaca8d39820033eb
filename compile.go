package cmmc

import (
	"fmt"
	"io"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/cmm/syntax"
	"github.com/cmmc/cmmc/internal/cheader"
	"github.com/cmmc/cmmc/lower"
	"github.com/cmmc/cmmc/object"
	"github.com/cmmc/cmmc/rts"
)

// Source is a file of Cmm.
type Source struct {
	Name string // appears in messages, and locates the headers beside the file
	Text string
}

// Parse reads and checks a program. The error for a wrong one is a [cmm.Diagnostics].
func Parse(options *Options, sources ...Source) (*cmm.Module, error) {
	return guarded(options, BaselineCPU, func(o *Options) (*cmm.Module, error) {
		files := make([]syntax.File, len(sources))
		for i, source := range sources {
			files[i] = syntax.File(source)
		}
		parsed, err := syntax.Parse(files, syntax.Config{
			IncludeDirs: o.IncludeDirs, Defines: append(o.profileDefines(), o.Defines...),
			Target: o.Target, GHC: o.GHC, Headers: rts.Headers(),
			InLibrary: o.inLibrary(),
		})
		if err != nil {
			return nil, err
		}
		if err := cmm.Check(parsed.Module); err != nil {
			return nil, err
		}
		if o.Included != nil {
			for _, path := range parsed.Files {
				o.Included(path)
			}
		}
		if o.Dump != nil {
			if out := o.Dump(parseStage); out != nil {
				_, err = io.WriteString(out, parsed.Module.String())
			}
		}
		return parsed.Module, err
	})
}

// Listing compiles m to text for the GNU assembler, with the source lines as comments.
func Listing(m *cmm.Module, options *Options) ([]byte, error) {
	return guarded(options, BaselineCPU, func(o *Options) ([]byte, error) {
		if m == nil {
			return nil, errNoModule
		}
		o.interposable = true
		target, options := o.backEnd()
		return lower.Listing(m, target, options)
	})
}

// Object compiles m to an ELF object file, for a system linker, [Options.Objects] or [LoadObject].
func Object(m *cmm.Module, options *Options) ([]byte, error) {
	return guarded(options, BaselineCPU, func(o *Options) ([]byte, error) {
		o.interposable = true
		u, err := o.gather(m)
		if err != nil {
			return nil, err
		}
		linked, err := u.link()
		if err != nil {
			return nil, err
		}
		linked.Notes = u.manifest.encode()
		return linked.Relocatable(), nil
	})
}

// Executable compiles m, which defines main, to an ELF program. The program is static if it uses
// no C. If [Options.Objects] holds all of the program, m may be nil.
func Executable(m *cmm.Module, options *Options) ([]byte, error) {
	return guarded(options, BaselineCPU, func(o *Options) ([]byte, error) {
		u, err := o.gatherProgram(m)
		if err != nil {
			return nil, err
		}
		file, err := object.Executable(u.objects, object.ExecutableOptions{
			Entry: rts.Entry, Libraries: o.Libraries, Path: o.libraryPath(),
		})
		return file, u.locate(err)
	})
}

// CHeader returns C declarations of the procedures that m exports to C.
func CHeader(m *cmm.Module) (string, error) {
	if m == nil {
		return "", errNoModule
	}
	return cheader.Text(m)
}

// guarded runs one of the package's jobs, and turns a fault of the compiler's into an error.
func guarded[T any](options *Options, cpu CPU, job func(*Options) (T, error)) (result T, err error) {
	o, err := options.complete(cpu)
	if err != nil {
		return result, err
	}
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v", fault)
		}
	}()
	return job(o)
}
