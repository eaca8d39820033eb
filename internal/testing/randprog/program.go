// Package randprog writes random Cmm programs that have exactly one right result, and shrinks them.
//
// Each program draws its own subset of features, so that a small one can still go deep into a few.
// Its procedure `checksum()` returns a hash of all that it computed, and `main` prints that.
package randprog

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// Entry names the procedure that computes a program's result, a word.
const Entry = "checksum"

type feature uint32

const (
	narrow feature = 1 << iota
	floats
	memory
	division
	intrinsics
	idioms
	branches
	loops
	tangles
	calls
	longSignatures
	lowLevel
	frames
	reserves
	foreign
	pressure
	collector
	stackSwitches
	stackCuts
	stackMoves
	preemption
	knownCalls   // many calls, and nothing that looks at the stack, so that they can use a private convention
	pointerCalls // with knownCalls: some go through pointers, which only a sealed program can make private
	pinning      // preemption by a runtime that moves nothing for it, so that loops get saving polls
	handlers     // with either kind of preemption: tries and throws
	vectors
)

// percentOf says how many programs have each feature, in the order above.
var percentOf = [...]int{65, 35, 65, 40, 35, 50, 75, 60, 25, 70, 25, 25, 25, 30, 20, 15, 15, 12, 10, 10, 8, 20, 40, 12, 60, 20}

// maxCost bounds the statements that a program executes.
const maxCost = 4000

type generator struct {
	*rand.Rand
	features feature
	ints     []ir.Type // the types in use, with repeats for weight
	types    []ir.Type

	room  int // statements left to write
	names int
	procs []*procedure // finished ones
	text  strings.Builder
}

// Generate returns the program of a seed.
func Generate(seed uint64) Program { return generate(seed, 0) }

// GeneratePlain is Generate without the features that need C, the global registers or a runtime.
func GeneratePlain(seed uint64) Program {
	return generate(seed, lowLevel|frames|foreign|collector|stackSwitches|stackCuts|stackMoves|preemption|pointerCalls|pinning)
}

func generate(seed uint64, without feature) Program {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.chooseFeatures(without)
	g.room = 8 + g.IntN(30)
	size := g.room
	if g.has(knownCalls) {
		g.room, size = 2*g.room, 4
	}
	top := g.define(&procedure{}, maxCost, size)
	g.text.WriteString(g.support(top.name))
	return Program(g.text.String())
}

func (g *generator) chooseFeatures(without feature) {
	for i, percent := range percentOf {
		if g.chance(percent) {
			g.features |= 1 << i &^ without
		}
	}
	if g.has(knownCalls) {
		g.features = g.features&(narrow|floats|memory|branches|longSignatures|pressure|loops|reserves|foreign|division|pointerCalls|vectors) | knownCalls | calls
	}
	if g.has(pinning) {
		g.features &^= preemption
	}
	if g.has(preemption | pinning) {
		g.features |= collector | loops
	}
	if !g.has(preemption|pinning) || g.has(stackCuts) {
		g.features &^= handlers
	}
	if g.has(longSignatures | lowLevel | frames | collector | stackSwitches | stackCuts | stackMoves) {
		g.features |= calls
	}
	if g.has(stackMoves) {
		g.features &^= reserves | stackCuts // both keep addresses of the stack
	}
	g.ints = []ir.Type{ir.I64}
	if g.has(narrow) {
		for range 1 + g.IntN(4) {
			g.ints = append(g.ints, pick(g, ir.I8, ir.I16, ir.I32, ir.I32))
		}
	}
	g.types = append(g.types, g.ints...)
	if g.has(floats) {
		for range 1 + g.IntN(3) {
			g.types = append(g.types, g.floatType())
		}
	}
	if g.has(collector) {
		g.types = append(g.types, ir.GCPtr, ir.GCPtr)
	}
}

func (g *generator) has(some feature) bool   { return g.features&some != 0 }
func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) intType() ir.Type   { return pick(g, g.ints...) }
func (g *generator) floatType() ir.Type { return pick(g, ir.F32, ir.F64) }

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

// addDefinitions adds procedures or data to the program, which shrinking may drop.
func (g *generator) addDefinitions(format string, args ...any) {
	g.text.WriteString(optional(fmt.Sprintf(format, args...)))
}

// support is the text that every program with these features shares.
func (g *generator) support(top string) string {
	var seeds strings.Builder
	for range seedWords {
		fmt.Fprintf(&seeds, " bits64 %#x;", g.edge(ir.I64))
	}
	fill, hash, start, more := "", "", "call "+top+"();", ""
	if g.has(floats) {
		fill, hash = optional(fillFloats), optional(hashFloats)
	}
	if g.has(collector | stackSwitches | stackCuts | stackMoves) {
		start, more = fmt.Sprintf(startElsewhere, top), stackSupport
	}
	for _, part := range []struct {
		feature
		text string
	}{
		{collector, collectorSupport}, {stackCuts, cutSupport}, {stackMoves, moveSupport}, {preemption, preemptionSupport}, {pinning, pinningSupport},
		{handlers, handlerSupport},
	} {
		if g.has(part.feature) {
			more += optional(part.text)
		}
	}
	if g.has(collector) {
		start = optional(startHeap) + start
		if g.chance(50) {
			more += optional("#define CMM_KEPT_TAG_MASK 7\n")
		}
	}
	if g.has(loops) {
		more, hash = more+optional(hiddenData), hash+optional(hashHiddenData)
	}
	if g.has(memory) {
		more += optional(constantTable) + optional(neighbourData)
	}
	return optional(more) + fmt.Sprintf(mainSupport, seeds.String(),
		optional(fmt.Sprintf(fillMemory, fill)), start, optional(fmt.Sprintf(hashMemory, hash)))
}
