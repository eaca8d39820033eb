package cmmc

import (
	"errors"
	"maps"
	"slices"

	"github.com/cmmc/cmmc/internal/explain"
	"github.com/cmmc/cmmc/lower"
)

// Explain compiles a program for every target, and returns an HTML page that shows what becomes of
// each line: in each stage for [Options.Target], and in the code for all. To explain a module that
// was built, give the text that its String method prints.
func Explain(options *Options, sources ...Source) ([]byte, error) {
	return guarded(options, BaselineCPU, func(o *Options) ([]byte, error) {
		if len(sources) == 0 {
			return nil, errors.New("there is no source to explain")
		}
		var page explain.Page
		if err := o.explainOn(&page, sources); err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(targets)) {
			other := *o
			if other.Target, other.CPU, other.Dump = name, BaselineCPU, nil; name == o.Target {
				continue
			}
			if err := other.explainOn(&page, sources); err != nil {
				return nil, err
			}
		}
		return page.HTML(sources[0].Name)
	})
}

// explainOn parses anew for each target, since the preprocessor can tell them apart.
func (o *Options) explainOn(page *explain.Page, sources []Source) error {
	m, err := Parse(o, sources...)
	if err != nil {
		return err
	}
	target, options := o.backEnd()
	options.Trace = page.Tracer(o.Target, m)
	_, err = lower.Listing(m, target, options)
	return err
}
