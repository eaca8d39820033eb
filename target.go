package cmmc

import (
	"github.com/cmmc/cmmc/amd64"
	"github.com/cmmc/cmmc/arm64"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/object"
)

var targets = map[string]func(native bool) *mach.Target{"amd64": amd64.Target, "arm64": arm64.Target}

const parseStage = "parse"

// Stages lists the stages after which [Options.Dump] can print a program, in order.
func Stages() []string { return append([]string{parseStage}, lower.Stages()...) }

// OptionalPasses lists the passes that [Options.Disable] can leave out, in order.
func OptionalPasses() []string { return lower.OptionalPasses() }

func (o *Options) backEnd() (*mach.Target, lower.Options) {
	return targets[o.Target](o.CPU == NativeCPU), lower.Options{
		Optimize: !o.Unoptimized, Disable: o.Disable, Verify: o.Verify, Debug: o.Debug, Profile: o.Profile != "",
		Dump: o.Dump, Interposable: o.interposable, Whole: o.whole, Main: o.onlyEntry,
	}
}

func (o *Options) compile(m *cmm.Module) (*object.Object, error) {
	target, options := o.backEnd()
	return lower.Compile(m, target, options)
}
