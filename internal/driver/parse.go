package driver

import (
	"io"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/syntax"
	"github.com/cmmc/cmmc/rts"
)

// Parse reads and checks a program.
func Parse(options *Options, files []syntax.File) (*ir.Module, error) {
	return guarded(options, BaselineCPU, func(o *Options) (*ir.Module, error) {
		parsed, err := syntax.Parse(files, syntax.Config{
			IncludeDirs: o.IncludeDirs, Defines: append(o.profileDefines(), o.Defines...),
			Predefined: o.platform().Macros(), GHC: o.GHC, Headers: rts.Headers(),
			InLibrary: o.inLibrary(),
		})
		if err != nil {
			return nil, err
		}
		if err := ir.Check(parsed.Module); err != nil {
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
