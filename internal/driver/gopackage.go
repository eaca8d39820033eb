package driver

import (
	"errors"
	"sync"

	"github.com/cmmc/cmmc/internal/gopackage"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/lower/mach"
)

// architecturesInGo is made once, since idle workers are kept by target.
var architecturesInGo = sync.OnceValue(func() (all []gopackage.Architecture) {
	for _, t := range targets {
		levels := []*mach.Target{t.inGo(0)}
		if len(t.levels) > 0 {
			levels = append(levels, t.inGo(isa.X86V3|isa.AES|isa.CLMUL))
		}
		all = append(all, gopackage.Architecture{Name: t.platform.Arch.Name, Levels: levels})
	}
	return all
})

// GoPackage returns the files of a Go package of the procedures that m exports to Go. Dumps and remarks are those of
// the code for the options' target and CPU.
func GoPackage(m *ir.Module, name string, options *Options) (map[string][]byte, error) {
	return guarded(options, BaselineCPU, func(o *Options) (map[string][]byte, error) {
		switch {
		case m == nil:
			return nil, errNoModule
		case o.GHC || len(o.Objects) > 0 || len(o.Libraries) > 0:
			return nil, errors.New("a Go package cannot be linked with objects, libraries or GHC's runtime")
		case o.Profile != "" || o.ProfileGenerate != "" || o.ProfileUse != "":
			return nil, errors.New("a Go package can neither generate nor use a profile")
		}
		_, lowering := o.backEnd()
		config := gopackage.Config{Name: name, Architectures: architecturesInGo(), Lowering: lowering}
		for _, a := range config.Architectures {
			if a.Name == o.Target && o.CPU.features().Has(isa.X86V3) {
				config.Shown = a.Levels[len(a.Levels)-1]
			} else if a.Name == o.Target {
				config.Shown = a.Levels[0]
			}
		}
		return gopackage.Files(m, config)
	})
}
