// Package arm64 selects and encodes instructions for AArch64.
package arm64

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/lanes"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/primitive"
)

// features are the extensions that code may use.
type features struct {
	lse             bool // the atomic instructions of ARMv8.1
	aes, pmull, crc bool
}

// TargetBesideGo is Target for code that runs in a Go program without cgo. Go's signal handlers find their goroutine
// in x28 there, so x18 takes that register's place. Such code cannot be linked with any other.
func TargetBesideGo(allowed isa.Features) *mach.Target {
	t := Target(allowed)
	r := &t.Registers
	swap := r.SpLim.Set() | platform.Set()
	r.SpLim, r.Allocatable, r.C.Preserved = platform, r.Allocatable^swap, r.C.Preserved^swap
	t.Machine.C = &r.C
	return t
}

// Target describes ARMv8.0 with the given extensions.
func Target(allowed isa.Features) *mach.Target {
	const better = isa.LSE | isa.CRC32 | isa.AES | isa.CLMUL
	const itsBits = 1<<21 | 1<<16 | 1<<5 // of ID_AA64ISAR0_EL1, which Linux lets a program read
	t := describe(allowed)
	if !allowed.Has(better) {
		t.AddVersion("crypto", itsBits, describe(allowed|better))
	}
	return t
}

func describe(allowed isa.Features) *mach.Target {
	has := features{lse: allowed.Has(isa.LSE), aes: allowed.Has(isa.AES), pmull: allowed.Has(isa.CLMUL), crc: allowed.Has(isa.CRC32)}
	vectors := lanes.Unit{VectorBytes: ir.BlockSize, LaneCost: has.laneCost, MaskShift: 2}
	return &mach.Target{
		Platform:        Linux,
		Features:        allowed,
		Registers:       registers,
		Machine:         primitive.Machine{Lacks: lacks, C: &registers.C, Vectors: vectors},
		Addressing:      mach.Addressing{ScaleIsAccess: true, ExtendsIndex: true, Pairs: true},
		PrivateEntry:    20,
		Costs:           costs,
		AddendSplit:     1 << 12,
		ProcAlign:       16,
		FetchLine:       16,
		ListingPrologue: "\t.arch armv8-a+lse+crc+aes\n",
		Comment:         "//",
		OpName:          opName,
		NewChooser: func(s *mach.Selector) mach.Chooser {
			return &selector{mach.TargetSelector[form, mnemonic]{Selector: s}, has}
		},
		NewBackend: func(buf *code.Buffer) mach.Backend {
			return &backend{features: has, encoder: encoder{buf: buf}}
		},
	}
}

func lacks(op ir.Op, _ ir.Type) bool { return op == ir.Pdep || op == ir.Pext || op == ir.DivWide }

type backend struct {
	features
	encoder
	flags flagState
}
