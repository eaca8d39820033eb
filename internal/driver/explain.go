package driver

import (
	"errors"

	"github.com/cmmc/cmmc/internal/explain"
	"github.com/cmmc/cmmc/internal/syntax"
	"github.com/cmmc/cmmc/lower"
)

// Explain returns a page that shows what becomes of each line, in each stage and on every target.
func Explain(options *Options, sources []syntax.File) ([]byte, error) {
	return guarded(options, BaselineCPU, func(o *Options) ([]byte, error) {
		if len(sources) == 0 {
			return nil, errors.New("there is no source to explain")
		}
		var page explain.Page
		if err := o.explainOn(&page, sources); err != nil {
			return nil, err
		}
		for _, name := range Targets() {
			if name == o.Target {
				continue
			}
			other := *o
			other.Target, other.CPU, other.Dump, other.Remark = name, BaselineCPU, nil, nil
			if err := other.explainOn(&page, sources); err != nil {
				return nil, err
			}
		}
		return page.HTML(sources[0].Name)
	})
}

// explainOn parses anew for each target, since the preprocessor can tell them apart.
func (o *Options) explainOn(page *explain.Page, sources []syntax.File) error {
	m, err := Parse(o, sources)
	if err != nil {
		return err
	}
	if m, err = o.withProfile(m); err != nil {
		return err
	}
	target, options := o.backEnd()
	options.Trace = page.Tracer(o.Target, m)
	_, err = lower.Listing(m, target, options)
	return err
}
