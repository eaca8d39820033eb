package memory

import (
	"cmp"
	"slices"
	"sort"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Reserves is a flow-insensitive escape analysis of the stack. It follows the address of each `reserve`
// through sums, phis and selections. The reserve is private as long as these are only compared, used as the
// places of loads and stores, or passed to callees that do not capture them. Then no other pointer reaches
// it, no other call touches it, and no handler of a fault can see it:
//
//	reserve 8 = buffer {
//	  x = W_[p];
//	  bits8[buffer + i] = 0;        // leaves x as it was
//	  ccall strlen(buffer);         // reads the buffer, and keeps no pointer to it
//	}
//
// Reserves that are never open together may have the same offsets, so those that overlap count as one object.
type Reserves struct {
	f       *ssa.Func
	areas   []ssa.Area // the union of all reserves, in order; empty if the stack has other uses as well
	objects []object   // those whose address is computed, in order
	origins []origin   // by value
	lows    []int32    // the offsets whose address is computed
	sorted  []ssa.Area
}

type object struct {
	ssa.Area
	escapes bool
}

// origin is one more than the index of the object that an address leads into.
type origin int32

const (
	noOrigin      origin = 0
	unknownOrigin origin = -1
)

// IsReserveAddress reports whether v is the address of a `reserve` in a frame that stays put.
func IsReserveAddress(f *ssa.Func, v *ssa.Value) bool {
	return v.Op == ssa.BaseAddress && v.Base == ssa.BaseSp && !f.Frame.Explicit
}

// sharesStack reports whether the memory of a reserve may at other times hold words for a caller or a callee,
// or be seen after a call has returned a second time.
func sharesStack(f *ssa.Func) bool {
	return f.Frame.Explicit || f.Frame.ReturnAddress != 0 || slices.ContainsFunc(f.Calls, func(site ssa.CallSite) bool {
		return site.FrameEnd != 0 || site.NewSp != 0 || site.ReturnsTwice
	})
}

// compute analyses f, given the values that are the addresses of its reserves.
func (r *Reserves) compute(f *ssa.Func, addresses []ssa.ID) {
	r.f, r.areas, r.objects = f, r.areas[:0], r.objects[:0]
	if len(f.Frame.Reserves) == 0 || sharesStack(f) {
		return
	}

	r.findObjects(addresses)
	if len(r.objects) == 0 {
		return
	}

	r.origins = grow.Cleared(r.origins, len(f.Values))
	for _, id := range f.Order {
		r.followBlock(&f.Blocks[id])
	}
	for _, id := range f.Order {
		for _, phi := range f.Blocks[id].Phis {
			r.requireOrigin(r.origins[phi], f.Args(&f.Values[phi]))
		}
	}
}

func (r *Reserves) findObjects(addresses []ssa.ID) {
	r.lows = r.lows[:0]
	for _, id := range addresses {
		r.lows = append(r.lows, int32(r.f.Values[id].Aux))
	}
	slices.Sort(r.lows)

	r.sorted = append(r.sorted[:0], r.f.Frame.Reserves...)
	slices.SortFunc(r.sorted, func(a, b ssa.Area) int { return cmp.Compare(a.Low, b.Low) })
	for _, area := range r.sorted {
		if last := len(r.areas) - 1; last >= 0 && area.Low <= r.areas[last].High {
			r.areas[last].High = max(r.areas[last].High, area.High)
		} else {
			r.areas = append(r.areas, area)
		}

		if _, isAddressed := slices.BinarySearch(r.lows, area.Low); !isAddressed || area.IsEmpty() {
			continue
		}
		if last := len(r.objects) - 1; last >= 0 && area.Low < r.objects[last].High {
			r.objects[last].High = max(r.objects[last].High, area.High)
		} else {
			r.objects = append(r.objects, object{Area: area})
		}
	}
}

// objectsIn gives the index of the first object that overlaps a span, and all that do.
func (r *Reserves) objectsIn(span ssa.Area) (int, []object) {
	first := sort.Search(len(r.objects), func(i int) bool { return r.objects[i].High > span.Low })
	end := first
	for end < len(r.objects) && r.objects[end].Low < span.High {
		end++
	}
	return first, r.objects[first:end]
}

func (r *Reserves) followBlock(b *ssa.Block) {
	f := r.f
	for _, phi := range b.Phis {
		for _, arg := range f.Args(&f.Values[phi]) {
			r.origins[phi] = max(r.origins[phi], r.known(arg))
		}
	}
	for _, id := range b.Code {
		r.origins[id] = r.follow(&f.Values[id])
	}
}

func (r *Reserves) known(id ssa.ID) origin { return r.origins[r.f.Resolve(id)] }

// follow gives the origin of v, and notes the objects that escape by it.
func (r *Reserves) follow(v *ssa.Value) origin {
	switch {
	case v.Op == ssa.Load, v.Op == ssa.Prefetch, v.Op == ssa.Keep, v.Op == ssa.Copy, v.Op.IsComparison():
	case v.Op == ssa.Store:
		r.escape(r.known(v.Args[0]))
	case v.Op == ssa.BaseAddress:
		return r.originOfAddress(v)
	case v.Op == ssa.Result:
		r.followResult(v)
	case v.Op == ssa.Call || v.Op == ssa.CCall:
		r.followCall(v)
	case v.Type == ir.I64 && (v.Op == ir.Add || v.Op == ir.Sub):
		return r.followSum(v)
	case v.Type == ir.I64 && v.Op == ir.Select:
		chosen := r.known(v.Args[1])
		r.requireOrigin(chosen, v.Args[1:])
		return chosen
	default:
		for _, arg := range r.f.Args(v) {
			r.escape(r.known(arg))
		}
	}
	return noOrigin
}

func (r *Reserves) originOfAddress(v *ssa.Value) origin {
	first, found := r.objectsIn(ssa.Area{Low: int32(v.Aux), High: int32(v.Aux) + 1})
	if v.Base != ssa.BaseSp || len(found) == 0 {
		return noOrigin
	}
	return origin(first + 1)
}

// followSum rests on this: an offset that does not depend on where an object lies cannot lead out of it.
func (r *Reserves) followSum(v *ssa.Value) origin {
	x, y := r.known(v.Args[0]), r.known(v.Args[1])
	switch {
	case y == noOrigin:
		return x
	case v.Op == ir.Add && x == noOrigin:
		return y
	case v.Op == ir.Add || x != y: // else it is a distance within one object
		r.escape(x)
		r.escape(y)
	}
	return noOrigin
}

func (r *Reserves) followCall(call *ssa.Value) {
	for i, arg := range r.f.Args(call) {
		passed := r.known(arg)
		if passed == noOrigin {
			continue
		}
		number, isArgument := r.f.ArgumentNumber(call, i)
		if !isArgument || r.f.SummaryOf(call).Captured.Has(number) {
			r.escape(passed)
		}
	}
}

// followResult gives up on an object whose address a callee may have returned.
func (r *Reserves) followResult(result *ssa.Value) {
	call := &r.f.Values[result.Args[0]]
	if !call.HasCallSite() || !abi.Port(result.Aux).IsNumbered() {
		return
	}
	for i, arg := range r.f.Args(call) {
		passed := r.known(arg)
		number, _ := r.f.ArgumentNumber(call, i)
		if passed != noOrigin && r.f.SummaryOf(call).Returned.Has(number) {
			r.escape(passed)
		}
	}
}

// requireOrigin gives up on the objects of a phi or a selection that may also yield another address.
func (r *Reserves) requireOrigin(want origin, choices []ssa.ID) {
	for _, choice := range choices {
		if other := r.known(choice); other != want {
			r.escape(other)
			r.escape(want)
		}
	}
}

func (r *Reserves) escape(from origin) {
	if from != noOrigin {
		r.objects[from-1].escapes = true
	}
}

// originDepth is how far the origin of a new value is looked for.
const originDepth = 4

// originOf names only private objects. It also serves for a value that a pass has made since the analysis.
func (r *Reserves) originOf(id ssa.ID, depth int) origin {
	id = r.f.Resolve(id)
	v, found := &r.f.Values[id], noOrigin
	switch {
	case int(id) < len(r.origins):
		found = r.origins[id]
	case v.IsConstant(), v.Op == ssa.Load, v.Op.IsComparison():
	case v.Op == ssa.BaseAddress:
		found = r.originOfAddress(v)
	case depth == 0 || !v.Op.IsLanguageOp():
		return unknownOrigin
	default:
		for _, arg := range r.f.Args(v) {
			switch from := r.originOf(arg, depth-1); {
			case from == noOrigin:
			case v.Op == ir.Add && found == noOrigin:
				found = from
			default:
				return unknownOrigin
			}
		}
	}
	if found > noOrigin && r.objects[found-1].escapes {
		return noOrigin
	}
	return found
}

// Locate describes a load or a store.
func (r *Reserves) Locate(access *ssa.Value) Location {
	at := locate(r.f, access)
	switch {
	case len(r.areas) == 0:
	case at.IsInFrame():
		if r.IsPrivate(at.span) {
			at.region = privateStack
		}
	case at.base == ssa.NoBase && at.region == exposed && at.label == 0:
		r.placeAddress(&at)
	}
	return at
}

// placeAddress says where a location may lie, whatever is added to its address.
func (r *Reserves) placeAddress(at *Location) {
	if len(r.objects) == 0 {
		return
	}
	switch from := r.originOf(at.address, originDepth); from {
	case noOrigin:
	case unknownOrigin:
		at.region = exposedOrPrivate
	default:
		at.region, at.span = privateStack, r.objects[from-1].Area
	}
}

// holds reports whether all of a span is reserved.
func (r *Reserves) holds(span ssa.Area) bool {
	at := sort.Search(len(r.areas), func(i int) bool { return r.areas[i].High > span.Low })
	return at < len(r.areas) && r.areas[at].Low <= span.Low && span.High <= r.areas[at].High
}

// IsReserved reports whether a location is sure to lie in reserves, and so ends with the frame.
func (r *Reserves) IsReserved(at *Location) bool { return at.IsInFrame() && r.holds(at.span) }

// IsPrivate reports whether all of a span lies in reserves that have not escaped.
func (r *Reserves) IsPrivate(span ssa.Area) bool {
	_, objects := r.objectsIn(span)
	return r.holds(span) && !slices.ContainsFunc(objects, func(o object) bool { return o.escapes })
}
