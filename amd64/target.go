// Package amd64 selects and encodes instructions for x86-64.
package amd64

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
	popcnt, sse41, avx, fma bool
	sse42, avx2, aes, clmul bool
	bmi                     bool // BMI1, BMI2 and LZCNT
}

// Target describes x86-64 with the given extensions.
func Target(allowed isa.Features) *mach.Target {
	t := describe(allowed)
	for _, level := range versions {
		if !allowed.Has(level.features) {
			t.AddVersion(level.name, featureMask(level.features), describe(allowed|level.features))
		}
	}
	return t
}

// versions are those of a multiversion procedure. Nearly every processor of the third level has AES and CLMUL.
var versions = []struct {
	name     string
	features isa.Features
}{{"v2", isa.X86V2}, {"v3", isa.X86V3 | isa.AES | isa.CLMUL}}

func featureMask(features isa.Features) (mask uint64) {
	for feature := range features.All() {
		mask |= 1 << featureBits[feature]
	}
	return mask
}

func describe(allowed isa.Features) *mach.Target {
	has := features{
		popcnt: allowed.Has(isa.POPCNT),
		sse41:  allowed.Has(isa.SSE41),
		avx:    allowed.Has(isa.AVX),
		fma:    allowed.Has(isa.AVX | isa.FMA),
		sse42:  allowed.Has(isa.SSE41 | isa.SSE42),
		avx2:   allowed.Has(isa.SSE41 | isa.SSE42 | isa.AVX | isa.AVX2),
		aes:    allowed.Has(isa.AES),
		clmul:  allowed.Has(isa.CLMUL),
		bmi:    allowed.Has(isa.BMI1 | isa.BMI2 | isa.LZCNT),
	}
	vectors := lanes.Unit{VectorBytes: has.vectorBytes(), LaneCost: has.laneCost, MovesWords: true, Masks: has.avx2}
	return &mach.Target{
		Platform:           Linux,
		Features:           allowed,
		Registers:          registers,
		Machine:            primitive.Machine{Lacks: has.lacks, C: &registers.C, Vectors: vectors},
		Addressing:         mach.Addressing{Symbols: true, IndexAndDisp: true},
		JumpsThroughMemory: true,
		PrivateEntry:       16,
		Costs:              costs,
		ProcAlign:          16,
		FetchLine:          64,
		Comment:            "#",
		OpName:             opName,
		NewChooser: func(s *mach.Selector) mach.Chooser {
			return &selector{mach.TargetSelector[form, mnemonic]{Selector: s}, has}
		},
		NewBackend: func(buf *code.Buffer) mach.Backend {
			return &backend{features: has, encoder: encoder{buf: buf}}
		},
	}
}

func (has features) vectorBytes() int {
	if has.avx2 {
		return ymmSize
	}
	return xmmSize
}

func (has features) lacks(op ir.Op, _ ir.Type) bool {
	switch op {
	case ir.Popcnt:
		return !has.popcnt
	case ir.Pdep, ir.Pext:
		return !has.bmi
	case ir.FMA:
		return !has.fma
	case ir.FFloor, ir.FCeil, ir.FTrunc, ir.FRound:
		return !has.sse41
	}
	return op == ir.Bitrev
}

type backend struct {
	features
	encoder
	flags flagState
}
