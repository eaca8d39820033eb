// Package memory says what memory holds, and so limits the moving, merging and deleting of loads and stores.
//
// A [Location] describes the bytes of an access, and is the one alias oracle. [Reserves] is the escape analysis
// of the stack, on which it rests. [SSA] links each point of a procedure to the writes that reach it. The other
// files hold the rules of the language on faults, on waiting and on the rounding mode.
package memory

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Memory has no types, so two accesses are apart only if their addresses show it:
//
//	[p + 0] and [p + 8]          the same address operand, and offsets that do not overlap
//	[table + (i & 7)] and [n]    sure to lie in different blocks of data
//	[n] and [p]                  if no pointer reaches the section of n
//	[Sp - 16] and [n]            the procedure's own frame, and data
//	[buffer + i] and [p]         if buffer is a reserve that has not escaped
//	[p + 8] and [q + 8]          within two objects that the procedure has just allocated

// Location is the bytes that a load or a store touches.
type Location struct {
	address      ssa.ID
	base         ssa.Base
	region       region
	label        ir.SymbolID // in whose block of data it is sure to lie, or 0
	offset, size int64
	span         ssa.Area // the offsets from Sp within which it is sure to lie, if that is not empty
}

// region is a part of memory that shares no byte with the others.
type region uint8

const (
	exposed      region = iota // any pointer may reach it
	hiddenData                 // see IsHidden
	privateStack               // see Reserves
	// exposedOrPrivate is for an address that is newer than the escape analysis, and may lead to a reserve.
	exposedOrPrivate
)

// locate describes an access without the escape analysis, so that all of the stack counts as exposed.
func locate(f *ssa.Func, access *ssa.Value) Location {
	at := Location{address: f.Resolve(access.Address()), base: access.Base, offset: access.Aux, size: int64(access.From.Size())}
	switch {
	case at.base == ssa.NoBase:
		at.label = labelOf(f, access)
		if IsHidden(f, access) {
			at.region = hiddenData
		}
	case at.base == ssa.BaseSp && !f.Frame.Explicit:
		at.span = ssa.Area{Low: int32(at.offset), High: int32(at.offset + at.size)}
	}
	return at
}

// IsPrivate reports whether a location is in a reserve that has not escaped, which no other code can see.
func (a *Location) IsPrivate() bool { return a.region == privateStack }

// IsInFrame reports whether a location is sure to lie in the procedure's own frame.
func (a *Location) IsInFrame() bool { return !a.span.IsEmpty() }

// Covers reports whether a has every byte of b. An address that they share must have the same value for both.
func (a *Location) Covers(b *Location) bool {
	return a.address == b.address && a.base == b.base && a.offset <= b.offset && b.offset+b.size <= a.offset+a.size
}

// Widened is a location that has all the bytes of a private one, whatever value its address has.
func (a *Location) Widened() Location {
	return Location{base: ssa.BaseSp, region: a.region, offset: int64(a.span.Low), size: int64(a.span.High - a.span.Low), span: a.span}
}

// MayAlias reports whether two locations can have a byte in common. An address that they share must have the
// same value for both.
func (a *Location) MayAlias(f *ssa.Func, b *Location) bool {
	if a.address == b.address && a.base == b.base {
		return a.offset < b.offset+b.size && b.offset < a.offset+a.size
	}
	if f.RoomOf(a.address, a.offset, a.size) != 0 && f.RoomOf(b.address, b.offset, b.size) != 0 {
		return false
	}
	return a.MayShareObject(f, b)
}

// MayShareObject is MayAlias that takes no account of how the addresses are related. Blocks of data may lie
// side by side, so a label shows nothing of an address that may have left its block.
func (a *Location) MayShareObject(f *ssa.Func, b *Location) bool {
	switch {
	case a.IsInFrame() && b.IsInFrame():
		return a.span.Overlaps(b.span)
	case a.region == exposedOrPrivate || b.region == exposedOrPrivate:
		return a.region != hiddenData && b.region != hiddenData
	case a.region != b.region:
		return false
	case a.label != 0 && b.label != 0:
		return blockOf(f, a.label) == blockOf(f, b.label)
	case a.label != 0:
		return !b.IsInFrame()
	case b.label != 0:
		return !a.IsInFrame()
	}
	return true
}

// MayAlias is [Location.MayAlias] for a pass that has no use for the escape analysis.
func MayAlias(f *ssa.Func, a, b *ssa.Value) bool {
	x, y := locate(f, a), locate(f, b)
	return x.MayAlias(f, &y)
}

// Overlap reports whether values of two types share a byte, at two offsets from one address.
func Overlap(a int64, aType ir.Type, b int64, bType ir.Type) bool {
	return uint64(a-b) < uint64(bType.Size()) || uint64(b-a) < uint64(aType.Size())
}

// IsHidden reports whether an access is to data that the program reaches only at constant addresses.
// A pass must leave such an address constant.
func IsHidden(f *ssa.Func, access *ssa.Value) bool {
	address := &f.Values[f.Resolve(access.Address())]
	return address.Op == ssa.Symbol && f.Labels[address.Symbol()].Hidden
}

// labelOf finds a label in whose block of data an access is sure to lie, or returns 0.
func labelOf(f *ssa.Func, access *ssa.Value) ir.SymbolID {
	const maxTerms = 3
	var indexes [maxTerms]ssa.ID
	address, terms := &f.Values[f.Resolve(access.Address())], 0
	for ; address.Op == ir.Add && address.Type == ir.I64 && terms < maxTerms; terms++ {
		base, index := f.Resolve(address.Args[0]), f.Resolve(address.Args[1])
		if f.Values[index].Op == ssa.Symbol {
			base, index = index, base
		}
		address, indexes[terms] = &f.Values[base], index
	}
	if address.Op != ssa.Symbol {
		return 0
	}
	var reach int64
	for _, index := range indexes[:terms] {
		bounds := ranges.OfForm(f, index, maxTerms)
		if bounds.Low < 0 || bounds.High > longestReach {
			return 0
		}
		reach += bounds.High
	}
	first := address.Aux + access.Aux
	if !f.Labels[address.Symbol()].Holds(first, first+reach+int64(access.From.Size())) {
		return 0
	}
	return address.Symbol()
}

// longestReach is larger than any block of data, and far from overflowing.
const longestReach = 1 << 48
