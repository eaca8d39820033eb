// Package dependence says whether different iterations of a loop can touch the same memory. Where the
// evolutions of two addresses do not settle that, it emits a test that can run before the loop.
package dependence

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Access is a load or a store, and how its address moves in a loop.
type Access struct {
	ssa.Value
	scev.Evolution
	// Spread is for an access that stands for several with one address: how much greater the Aux of the last is.
	Spread int64
}

// AccessOf describes a load or a store that has an address operand.
func AccessOf(f *ssa.Func, l *loops.Loop, id ssa.ID) Access {
	return Access{Value: f.Values[id], Evolution: scev.EvolutionOf(f, l, f.Values[id].Address())}
}

// Size is the bytes that one iteration covers.
func (a *Access) Size() int64 { return a.Spread + int64(a.From.Size()) }

// Kind is what is known of two accesses.
type Kind uint8

// The kinds.
const (
	// None means that they never touch the same byte, or only read.
	None Kind = iota
	// SameIteration means that each iteration has a record of its own, unless the address wraps.
	SameIteration
	// Carried means that they have one address, from which they may reach what other iterations touch.
	Carried
	// Unknown means that only a test at run time can tell.
	Unknown
)

// Between classifies two accesses of one loop, which may be the same.
func Between(f *ssa.Func, x, y *Access) Kind {
	switch {
	case x.Op != ssa.Store && y.Op != ssa.Store:
		return None
	case x.Address() != y.Address() && memory.MayAlias(f, &x.Value, &y.Value):
		return Unknown
	case x.Address() != y.Address():
		return None
	case max(x.Aux+x.Size(), y.Aux+y.Size())-min(x.Aux, y.Aux) <= max(x.Step, -x.Step):
		return SameIteration
	}
	return Carried
}

// Extent is a run of bytes.
type Extent struct{ Low, Length ssa.ID }

// EmitExtent gives the bytes that an access covers while its address operand goes from `low` up by `travel`.
func (a *Access) EmitExtent(w ssa.Words, low, travel ssa.ID) Extent {
	return Extent{w.OpConst(ir.Add, low, a.Aux), w.OpConst(ir.Add, travel, a.Size())}
}

// EmitDisjoint computes whether two extents, which are not empty, have no byte in common.
func EmitDisjoint(w ssa.Words, x, y Extent) ssa.ID {
	distance := w.OpConst(ir.Add, w.Op(ir.Add, w.Op(ir.Sub, y.Low, x.Low), y.Length), -1)
	return w.Op(ir.GeU, distance, w.OpConst(ir.Add, w.Op(ir.Add, x.Length, y.Length), -1))
}

// EmitMisses computes whether a store misses a fixed place while its address operand goes from `low` up by `travel`.
func EmitMisses(w ssa.Words, store, place ssa.Value, low, travel ssa.ID) ssa.ID {
	moving, fixed := Access{Value: store}, Access{Value: place}
	return EmitDisjoint(w, moving.EmitExtent(w, low, travel), fixed.EmitExtent(w, place.Address(), w.Func.Int(0)))
}
