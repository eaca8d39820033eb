// Package isa names the optional processor features that generated code may use.
package isa

import (
	"fmt"
	"iter"
	"strings"
	"sync"

	"golang.org/x/sys/cpu"
)

// Features is a set of extensions to x86-64 or to ARMv8.0. Object files keep these values.
type Features uint32

// The features.
const (
	POPCNT Features = 1 << iota
	SSE41
	AVX // with the operating system's support
	FMA
	BMI1
	BMI2
	LZCNT
	LSE   // the atomic instructions of ARMv8.1
	SSE42 // with SSSE3
	AVX2
	AES   // of either architecture, as is the next
	CLMUL // carry-less multiplication of words
	CRC32 // of ARMv8
	end
)

// What generated code uses of each level of the x86-64 psABI.
const (
	X86V2 = POPCNT | SSE41 | SSE42
	X86V3 = X86V2 | AVX | AVX2 | FMA | BMI1 | BMI2 | LZCNT
)

// Known holds every feature.
const Known = end - 1

var names = map[Features]string{
	POPCNT: "POPCNT", SSE41: "SSE4.1", AVX: "AVX", FMA: "FMA", BMI1: "BMI1", BMI2: "BMI2", LZCNT: "LZCNT", LSE: "LSE",
	SSE42: "SSE4.2", AVX2: "AVX2", AES: "AES", CLMUL: "CLMUL", CRC32: "CRC32",
}

// Host returns the features of this machine.
var Host = sync.OnceValue(func() Features {
	when := func(present bool, feature Features) Features {
		if present {
			return feature
		}
		return 0
	}
	x86 := &cpu.X86
	return when(x86.HasPOPCNT, POPCNT) | when(x86.HasSSE41, SSE41) | when(x86.HasAVX, AVX) |
		when(x86.HasAVX && x86.HasFMA, FMA) | when(x86.HasBMI1, BMI1) | when(x86.HasBMI2, BMI2) |
		when(hasLZCNT(), LZCNT) | when(cpu.ARM64.HasATOMICS, LSE) | when(x86.HasSSE42, SSE42) | when(x86.HasAVX2, AVX2) |
		when(x86.HasAES || cpu.ARM64.HasAES, AES) | when(x86.HasPCLMULQDQ || cpu.ARM64.HasPMULL, CLMUL) | when(cpu.ARM64.HasCRC32, CRC32)
})

// Has reports whether f holds all of the others.
func (f Features) Has(others Features) bool { return f&others == others }

// All yields each feature of f.
func (f Features) All() iter.Seq[Features] {
	return func(yield func(Features) bool) {
		for feature := Features(1); feature < end; feature <<= 1 {
			if f.Has(feature) && !yield(feature) {
				return
			}
		}
	}
}

func (f Features) String() string {
	var list []string
	for feature := range f.All() {
		list = append(list, names[feature])
	}
	return strings.Join(list, " ")
}

// Refusal comes before the names of the features that a machine lacks.
const Refusal = "the code was compiled for CPU features that this machine lacks:"

// CheckHost returns an error that names those of f that this machine lacks.
func (f Features) CheckHost() error {
	if missing := f &^ Host(); missing != 0 {
		return fmt.Errorf("%s %s", Refusal, missing)
	}
	return nil
}
