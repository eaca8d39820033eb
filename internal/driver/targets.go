package driver

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/cmmc/cmmc/amd64"
	"github.com/cmmc/cmmc/arm64"
	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/elf"
	"github.com/cmmc/cmmc/lower/mach"
)

// target is what a target's package offers.
type target struct {
	platform *object.Platform
	describe func(isa.Features) *mach.Target
	besideGo func(isa.Features) *mach.Target // for a static Go program, if the usual code would not suit one
	inGo     func(isa.Features) *mach.Target // for functions of Go assembly
	levels   []CPU                           // that it has, besides the baseline
}

// targets is the only list of them.
var targets = []target{
	{amd64.Linux, amd64.Target, nil, amd64.TargetInGo, []CPU{X86V2CPU, X86V3CPU}},
	{arm64.Linux, arm64.Target, arm64.TargetBesideGo, arm64.TargetInGo, nil},
}

// findTarget returns nil for an unknown name.
func findTarget(name string) *target {
	for i := range targets {
		if targets[i].platform.Arch.Name == name {
			return &targets[i]
		}
	}
	return nil
}

// Targets lists the values of [Options.Target].
func Targets() (names []string) {
	for _, t := range targets {
		names = append(names, t.platform.Arch.Name)
	}
	return names
}

// defaultTarget is this machine's, or else the first.
func defaultTarget() string {
	if findTarget(runtime.GOARCH) == nil {
		return Targets()[0]
	}
	return runtime.GOARCH
}

// Host describes the machine that this process runs on, without its extensions.
func Host() *mach.Target { return findTarget(runtime.GOARCH).describe(0) }

func (o *Options) platform() *object.Platform { return findTarget(o.Target).platform }

// readObject reads an object file for any of the targets.
func readObject(file []byte) (*object.Object, error) {
	var platforms []*object.Platform
	for _, t := range targets {
		platforms = append(platforms, t.platform)
	}
	return elf.Read(file, platforms...)
}

// checkTarget refuses an unknown target, and a CPU that is not one of the target's.
func (o *Options) checkTarget() error {
	t := findTarget(o.Target)
	if t == nil {
		return fmt.Errorf("unknown target %q: want %s", o.Target, strings.Join(Targets(), " or "))
	}
	switch o.CPU {
	case BaselineCPU:
	case NativeCPU:
		if o.Target != runtime.GOARCH {
			return fmt.Errorf("%s code is not native to this %s machine", o.Target, runtime.GOARCH)
		}
	case X86V2CPU, X86V3CPU:
		if !slices.Contains(t.levels, o.CPU) {
			return fmt.Errorf("%s has no levels of x86-64", o.Target)
		}
	default:
		return fmt.Errorf("unknown CPU %d", o.CPU)
	}
	return nil
}

// machines holds the *mach.Target of each machineKey, since idle workers are kept by target.
var machines sync.Map

type machineKey struct {
	target   string
	features isa.Features
	besideGo bool
}

func (o *Options) machine() *mach.Target {
	key := machineKey{o.Target, o.CPU.features(), o.besideGo}
	target, ok := machines.Load(key)
	if !ok {
		describe := findTarget(key.target).describe
		if key.besideGo {
			describe = findTarget(key.target).besideGo
		}
		target, _ = machines.LoadOrStore(key, describe(key.features))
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
