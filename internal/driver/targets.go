package driver

import (
	"runtime"
	"sync"

	"github.com/cmmc/cmmc/amd64"
	"github.com/cmmc/cmmc/arm64"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/elf"
	"github.com/cmmc/cmmc/lower"
	"github.com/cmmc/cmmc/lower/mach"
)

var targets = map[string]func(isa.Features) *mach.Target{"amd64": amd64.Target, "arm64": arm64.Target}

// Host describes the machine that this process runs on, without its extensions.
func Host() *mach.Target { return targets[runtime.GOARCH](0) }

func (o *Options) platform() *object.Platform { return o.machine().Platform }

// readObject reads an object file for any of the targets.
func readObject(file []byte) (*object.Object, error) { return elf.Read(file, amd64.Linux, arm64.Linux) }

// machines holds the *mach.Target of each machineKey, since idle workers are kept by target.
var machines sync.Map

type machineKey struct {
	target   string
	features isa.Features
}

func (o *Options) machine() *mach.Target {
	key := machineKey{o.Target, o.CPU.features()}
	target, ok := machines.Load(key)
	if !ok {
		target, _ = machines.LoadOrStore(key, targets[key.target](key.features))
	}
	return target.(*mach.Target)
}

func (c CPU) features() isa.Features {
	switch c {
	case NativeCPU:
		return isa.Host()
	case X86V2CPU:
		return isa.X86V2
	case X86V3CPU:
		return isa.X86V3
	}
	return 0
}

const parseStage = "parse"

// Stages lists the stages after which [Options.Dump] can print a program, in order.
func Stages() []string { return append([]string{parseStage}, lower.Stages()...) }

// OptionalPasses lists the passes that [Options.Disable] can leave out, in order.
func OptionalPasses() []string { return lower.OptionalPasses() }

func (o *Options) backEnd() (*mach.Target, lower.Options) {
	return o.machine(), lower.Options{
		Optimize: !o.Unoptimized, Disable: o.Disable, Verify: o.Verify, Debug: o.Debug, Profile: o.Profile != "",
		Dump: o.Dump, Interposable: o.interposable, Whole: o.whole, Main: o.onlyEntry,
	}
}

func (o *Options) compile(m *ir.Module) (*object.Object, error) {
	target, options := o.backEnd()
	return lower.Compile(m, target, options)
}
