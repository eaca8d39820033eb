package cmmc

import (
	"io"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/syntax"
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
