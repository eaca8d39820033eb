package scalar

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// part is a store of a value shifted right by whole bytes.
type part struct {
	store, source ssa.ID // the source is 0 for a constant
	offset, size  int64
	byte          int64
}

func partOf(f *ssa.Func, id ssa.ID) part {
	v := &f.Values[id]
	p := part{store: id, source: v.Args[0], offset: v.Aux, size: int64(v.From.Size())}
	value := &f.Values[p.source]
	switch n, isConst := f.ConstBits(value.Args[1]); {
	case value.Op == ssa.Const:
		p.source = 0
	case (value.Op == ir.ShrL || value.Op == ir.ShrA) && isConst && n%8 == 0 && int64(n/8)+p.size <= int64(value.Type.Size()):
		p.source, p.byte = value.Args[0], int64(n/8)
	}
	return p
}

func isNarrowStore(v *ssa.Value) bool { return v.Op == ssa.Store && v.From.IsSubword() }

// MergeStores makes one store of a few narrow ones in a row that write constants, or the bytes of one
// value in either order.
func MergeStores(o *opt.Optimizer) ssa.Change {
	f, changed := o.Func, false
	for _, id := range f.Order {
		changed = joinStores(o, id) || changed
	}
	return (ssa.ChangedUses | ssa.ChangedMemory).If(changed)
}

// joinStores reports whether it has changed a block.
func joinStores(o *opt.Optimizer, id ssa.BlockID) (changed bool) {
	f, stores := o.Func, 0
	for _, value := range f.Blocks[id].Code {
		if isNarrowStore(&f.Values[value]) {
			stores++
		}
	}
	if stores < 2 {
		return false
	}
	run := make([]part, 0, ir.WordSize)
	flush := func() {
		for len(run) > 0 {
			n := emitJoined(f, id, run)
			changed, run = changed || n > 1, slices.Delete(run, 0, n)
		}
	}
	for _, value := range o.TakeCode(id) {
		v := f.Values[value]
		if len(run) > 0 && !f.IsPure(&v) && (!isNarrowStore(&v) || len(run) == cap(run) || !continues(f, run[0], value)) {
			flush()
		}
		if isNarrowStore(&v) {
			run = append(run, partOf(f, value))
		} else {
			f.Blocks[id].Code = append(f.Blocks[id].Code, value)
		}
	}
	flush()
	return changed
}

func continues(f *ssa.Func, first part, next ssa.ID) bool {
	v, w := &f.Values[first.store], &f.Values[next]
	return v.Address() == w.Address() && v.Base == w.Base && partOf(f, next).source == first.source
}

// emitJoined adds one store for as many of the first parts as it can, and says how many.
func emitJoined(f *ssa.Func, b ssa.BlockID, run []part) int {
	for n := len(run); n > 1; n-- {
		parts := run[:n]
		low := slices.MinFunc(parts, func(p, q part) int { return cmp.Compare(p.offset, q.offset) })
		size, covered, constant := int64(0), uint64(0), uint64(0)
		little, big := true, low.source != 0
		for _, p := range parts {
			at, v := p.offset-low.offset, &f.Values[p.store]
			size, covered = size+p.size, covered|(1<<p.size-1)<<at
			constant |= uint64(f.Values[v.Args[0]].Aux) & v.From.Mask() << (8 * at)
			little = little && (p.source == 0 || p.byte-low.byte == at)
			big = big && p.size == 1 && low.byte-p.byte == at
		}
		if size > ir.WordSize || !ranges.IsPowerOfTwo(uint64(size)) || covered != 1<<size-1 || !little && (!big || size < 4) {
			continue
		}
		store := f.Values[low.store]
		store.From = integerOfSize(size)
		switch {
		case low.source == 0:
			store.Args[0] = f.Int(constant)
		case little:
			store.Args[0] = shiftedRight(f, b, low.source, low.byte)
		default:
			store.Args[0] = f.Emit(b, ir.Bswap, store.From, shiftedRight(f, b, low.source, low.byte+1-size), 0)
		}
		f.Append(b, store)
		return n
	}
	f.Blocks[b].Code = append(f.Blocks[b].Code, run[0].store)
	return 1
}

func shiftedRight(f *ssa.Func, b ssa.BlockID, x ssa.ID, bytes int64) ssa.ID {
	if bytes == 0 {
		return x
	}
	return f.Emit(b, ir.ShrL, ir.I64, x, f.Int(uint64(8*bytes)))
}

// integerOfSize is the widest integer type of at most so many bytes.
func integerOfSize(bytes int64) ir.Type {
	return ir.IntegerOfSize(1 << (bits.Len64(uint64(bytes)) - 1))
}
