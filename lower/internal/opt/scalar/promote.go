package scalar

import (
	"cmp"
	"slices"
	"sort"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This is scalar replacement of aggregates (SROA). It cuts a `reserve` that is only reached at constant offsets
// into slices, at both ends of every access, and makes an SSA variable of each slice. An access to several
// slices takes its value apart, or puts it together:
//
//	store bits32 a [Sp - 8]
//	store bits32 b [Sp - 4]        =>      x = a & 0xffffffff | b << 32
//	x = load bits64 [Sp - 8]
//
// The variable of an integer slice has its bytes at the low end, and may have anything above them.
//
// A private reserve may also be indexed, or passed to a callee. Its slices still become variables if those
// indirect uses run less often than the direct ones. Memory is then brought up to date in front of each indirect
// use, and read again after one that writes. So the loads and stores of a loop move out of it:
//
//	loop { store (load [Sp - 8]) + 1 [Sp - 8] }    =>    loop { n = n + 1 }
//	call f (Sp - 8)                                      store n [Sp - 8]; call f (Sp - 8)

type slotPromoter struct {
	f        *ssa.Func
	updater  ssa.Updater
	accesses []stackAccess
	indirect []memory.IndirectUse // in the order of the code
	nextUse  int                  // of those, while the code is rewritten
	slices   []slice
	bounds   []int32 // of the slices of one group of accesses

	isPromoted []bool // by value
	entries    []sliceInBlock
	exits      []sliceInBlock
}

type stackAccess struct {
	ssa.Area
	id ssa.ID
}

type slice struct {
	ssa.Area
	t           ir.Type     // I64, or the float as which it is accessed
	keepsStores bool        // they run less often than its indirect uses
	block       ssa.BlockID // one more than the block in which it was last seen
	current     ssa.ID      // its contents there
}

// sliceInBlock is the contents of a slice at one end of a block.
type sliceInBlock struct {
	slice int
	block ssa.BlockID
	value ssa.ID
}

// PromoteSlots turns the cells of a `reserve` into SSA values. It works in rounds, since a cell may have held
// the address of another reserve.
func PromoteSlots(o *opt.Optimizer) ssa.Change {
	const maxRounds = 3
	s := opt.Scratch[slotPromoter](o)
	s.f = o.Func
	for round := 0; round < maxRounds && len(s.f.Frame.Reserves) > 0 && s.findSlices(o); round++ {
		s.entries, s.exits, s.nextUse = s.entries[:0], s.exits[:0], 0
		for _, id := range s.f.Order {
			s.rewriteBlock(id, o.TakeCode(id))
		}
		s.connectBlocks()
		o.Commit(ssa.ChangedValues | ssa.ChangedMemory)
	}
	return ssa.Unchanged
}

// findSlices chooses the accesses to promote, and reports whether there are any.
func (s *slotPromoter) findSlices(o *opt.Optimizer) bool {
	// Each slice may need a visit to each block and to each indirect use.
	const leastSlices, mostVisits = 64, 1 << 20
	f, mem := s.f, o.Analyses.Memory()
	s.accesses, s.indirect, s.slices = s.accesses[:0], s.indirect[:0], s.slices[:0]
	for _, id := range f.Order {
		for _, value := range mem.Accesses(&f.Blocks[id]) {
			switch v := &f.Values[value]; {
			case v.Op == ssa.Call && mem.HoldsPointers(): // a cell may hold the address in a gcptr across it, and a variable may not
				return false
			case v.Base == ssa.BaseSp && (v.Op == ssa.Load || v.Op == ssa.Store):
				s.accesses = append(s.accesses, stackAccess{areaOf(v), value})
			default:
				s.indirect = mem.AppendIndirectUses(s.indirect, value)
			}
		}
	}

	slices.SortFunc(s.accesses, func(a, b stackAccess) int { return cmp.Compare(a.Low, b.Low) })
	s.isPromoted = grow.Cleared(s.isPromoted, len(f.Values))
	budget := max(leastSlices, mostVisits/(len(f.Order)+len(s.indirect)))
	for rest := s.accesses; len(rest) > 0 && budget > 0; {
		group, span := overlappingGroup(rest)
		rest = rest[len(group):]
		if mem.IsPrivate(span) && !slices.ContainsFunc(group, s.needsMemory) {
			budget -= s.addSlices(group, span)
		}
	}
	return len(s.slices) > 0
}

func areaOf(access *ssa.Value) ssa.Area {
	return ssa.Area{Low: int32(access.Aux), High: int32(access.Aux) + int32(access.From.Size())}
}

// overlappingGroup gives the first of some sorted accesses, and all that a chain of overlaps connects with it.
func overlappingGroup(accesses []stackAccess) ([]stackAccess, ssa.Area) {
	span, count := accesses[0].Area, 1
	for ; count < len(accesses) && accesses[count].Low < span.High; count++ {
		span.High = max(span.High, accesses[count].High)
	}
	return accesses[:count], span
}

func (s *slotPromoter) needsMemory(a stackAccess) bool {
	v := &s.f.Values[a.id]
	return v.From.Size() > ir.WordSize || !s.f.HoldsOwnType(v)
}

// addSlices cuts up the bytes of a group of accesses, and promotes them if that pays. It returns their number.
func (s *slotPromoter) addSlices(group []stackAccess, span ssa.Area) int {
	s.bounds = s.bounds[:0]
	for _, a := range group {
		s.bounds = append(s.bounds, a.Low, a.High)
	}
	slices.Sort(s.bounds)
	s.bounds = slices.Compact(s.bounds)
	count := len(s.bounds) - 1
	pays, keepsStores := s.weigh(group, span, count)
	if !pays {
		return count
	}

	for i, high := range s.bounds[1:] {
		s.slices = append(s.slices, slice{Area: ssa.Area{Low: s.bounds[i], High: high}, t: ir.I64, keepsStores: keepsStores})
	}
	for _, a := range group {
		s.isPromoted[a.id] = true
		first, end := s.slicesOf(a.Area)
		if t := s.f.Values[a.id].From; t.IsFloat() && end == first+1 {
			s.slices[first].t = t
		}
	}
	return count
}

// weigh compares the accesses that promoting a group would save with those that its indirect uses would need.
func (s *slotPromoter) weigh(group []stackAccess, span ssa.Area, count int) (pays, keepsStores bool) {
	const margin, carryingCost = 1.25, 0.25
	f, isIndirect := s.f, false
	var loads, stores, reloads, spills, iterations float32
	for _, use := range s.indirect {
		if !use.Overlaps(span) {
			continue
		}
		b := &f.Blocks[f.Values[use.User].Block]
		if b.Loop != 0 {
			iterations = max(iterations, f.Blocks[f.Loops[b.Loop].Header].Frequency)
		}
		often := b.Frequency * float32(count)
		isIndirect, spills = true, spills+often
		if use.Writes {
			reloads += often
		}
	}
	if !isIndirect {
		return true, false
	}

	for i, high := range s.bounds[1:] {
		if size := high - s.bounds[i]; size&(size-1) != 0 { // no one access could move it
			return false, false
		}
	}
	for _, a := range group {
		if v := &f.Values[a.id]; v.Op == ssa.Load {
			loads += f.Blocks[v.Block].Frequency
		} else {
			stores += f.Blocks[v.Block].Frequency
		}
	}
	// A variable that is stored before an indirect use may have to be carried round that use's loop.
	if stores <= spills*margin+iterations*carryingCost {
		return loads > reloads*margin, true
	}
	return loads+stores > (reloads+spills)*margin, false
}

// slicesOf gives the range of the slices that overlap an area.
func (s *slotPromoter) slicesOf(area ssa.Area) (first, end int) {
	first = sort.Search(len(s.slices), func(i int) bool { return s.slices[i].High > area.Low })
	end = first
	for end < len(s.slices) && s.slices[end].Low < area.High {
		end++
	}
	return first, end
}

func (s *slotPromoter) rewriteBlock(b ssa.BlockID, code []ssa.ID) {
	f := s.f
	var uses []memory.IndirectUse // of the last value, whose reloads wait until its results have been listed
	for _, id := range code {
		if f.Values[id].Op != ssa.Result {
			s.reload(b, uses)
			uses = s.takeUsesBy(id)
			s.spill(b, uses)
		}
		if !s.isPromoted[id] {
			f.Blocks[b].Code = append(f.Blocks[b].Code, id)
			continue
		}

		start, firstAdded, access := len(f.Blocks[b].Code), ssa.ID(len(f.Values)), f.Values[id]
		if access.Op == ssa.Store {
			s.store(b, id)
		} else {
			f.Replace(id, s.load(b, &access))
		}
		for _, added := range f.Blocks[b].Code[start:] {
			if added >= firstAdded && f.Values[added].Op != ssa.Load {
				f.Values[added].Stmt = access.Stmt
			}
		}
	}
	s.reload(b, uses)
}

func (s *slotPromoter) takeUsesBy(id ssa.ID) []memory.IndirectUse {
	first := s.nextUse
	for s.nextUse < len(s.indirect) && s.indirect[s.nextUse].User == id {
		s.nextUse++
	}
	return s.indirect[first:s.nextUse]
}

// spill stores the slices that some uses may read, or may leave as they were.
func (s *slotPromoter) spill(b ssa.BlockID, uses []memory.IndirectUse) {
	for _, use := range uses {
		for i, end := s.slicesOf(use.Area); i < end; i++ {
			if !s.slices[i].keepsStores {
				store := s.accessTo(i, ssa.Store, use.User)
				store.Args[0] = s.contents(b, i)
				s.f.Append(b, store)
			}
		}
	}
}

// reload reads the slices that some uses may have written.
func (s *slotPromoter) reload(b ssa.BlockID, uses []memory.IndirectUse) {
	for _, use := range uses {
		for i, end := s.slicesOf(use.Area); i < end && use.Writes; i++ {
			load := s.accessTo(i, ssa.Load, use.User)
			load.Type = load.From.AtLeast(ir.I32)
			s.define(b, i, s.f.Append(b, load))
		}
	}
}

func (s *slotPromoter) accessTo(i int, op ir.Op, beside ssa.ID) ssa.Value {
	part := &s.slices[i]
	access := ssa.Value{Op: op, From: part.t, Base: ssa.BaseSp, Aux: int64(part.Low), Stmt: s.f.Values[beside].Stmt}
	if !part.t.IsFloat() {
		access.From = ir.IntegerOfSize(int(part.High - part.Low))
	}
	return access
}

func (s *slotPromoter) define(b ssa.BlockID, i int, contents ssa.ID) {
	s.slices[i].block, s.slices[i].current = b+1, contents
	s.exits = append(s.exits, sliceInBlock{i, b, contents})
}

func (s *slotPromoter) store(b ssa.BlockID, id ssa.ID) {
	f, store := s.f, s.f.Values[id]
	value := store.Args[0]
	first, end := s.slicesOf(areaOf(&store))
	if s.slices[first].keepsStores {
		f.Blocks[b].Code = append(f.Blocks[b].Code, id)
	}
	isWhole := end == first+1 && s.slices[first].t == store.From
	if !isWhole && store.From.IsFloat() {
		value = bitsOfFloat(f, b, value, store.From)
	}
	for i := first; i < end; i++ {
		part, contents := &s.slices[i], value
		if !isWhole {
			contents = shiftedRight(f, b, value, int64(part.Low)-store.Aux)
		}
		if !isWhole && part.t.IsFloat() {
			contents = floatOfBits(f, b, contents, part.t)
			contents = cmp.Or(reloadedPart(f, b, store.Args[0], int64(part.Low)-store.Aux, part.t), contents)
		}
		s.define(b, i, contents)
	}
}

func (s *slotPromoter) load(b ssa.BlockID, load *ssa.Value) ssa.ID {
	f, w := s.f, s.f.WordsAt(b)
	first, end := s.slicesOf(areaOf(load))
	if end == first+1 && s.slices[first].t == load.From {
		return s.contents(b, first)
	}

	var word ssa.ID
	for i := first; i < end; {
		low, bits := s.slices[i].Low, s.bitsOf(b, i)
		i++
		for i < end && s.continues(b, i, bits, low) {
			i++
		}
		bits = w.Op(ir.And, bits, f.Int(^uint64(0)>>(64-8*(s.slices[i-1].High-low))))
		if word == 0 {
			word = bits
		} else {
			word = w.Op(ir.Or, word, w.OpConst(ir.Shl, bits, 8*(int64(low)-load.Aux)))
		}
	}
	if load.From.IsFloat() {
		return floatOfBits(f, b, word, load.From)
	}
	return word
}

// continues reports whether a slice holds the very bytes that a value has there, if the value starts at `low`.
// That is so if one store has written both, and it keeps a copied word from being cut up and joined again.
func (s *slotPromoter) continues(b ssa.BlockID, i int, bits ssa.ID, low int32) bool {
	source, shift := unshifted(s.f, bits)
	own, ownShift := unshifted(s.f, s.contents(b, i))
	return own == source && ownShift == shift+8*uint64(s.slices[i].Low-low)
}

func unshifted(f *ssa.Func, id ssa.ID) (source ssa.ID, shift uint64) {
	if x, k, ok := f.ConstOperand(id, ir.ShrL, ir.I64); ok && k < 64 {
		return x, k
	}
	return id, 0
}

func (s *slotPromoter) bitsOf(b ssa.BlockID, i int) ssa.ID {
	if t := s.slices[i].t; t.IsFloat() {
		return bitsOfFloat(s.f, b, s.contents(b, i), t)
	}
	return s.contents(b, i)
}

// contents is what a slice holds now. What it holds at the start of the block is a copy, which connectBlocks completes.
func (s *slotPromoter) contents(b ssa.BlockID, i int) ssa.ID {
	part := &s.slices[i]
	if part.block != b+1 {
		unset := s.f.Const(part.t, 0)
		part.block, part.current = b+1, s.f.NewValue(ssa.Value{Op: ssa.Copy, Type: part.t, Block: b, Args: [3]ssa.ID{unset}})
		s.entries = append(s.entries, sliceInBlock{i, b, part.current})
	}
	return part.current
}

// connectBlocks gives each slice its contents at the start of the blocks that read it. It starts out as 0.
func (s *slotPromoter) connectBlocks() {
	f, u := s.f, &s.updater
	bySlice := func(a, b sliceInBlock) int { return cmp.Compare(a.slice, b.slice) }
	slices.SortStableFunc(s.entries, bySlice)
	slices.SortStableFunc(s.exits, bySlice)
	u.Begin(f)
	entries, exits := s.entries, s.exits
	for i, part := range s.slices {
		u.NewVariable(part.t)
		u.Define(0, f.Const(part.t, 0))
		for ; len(exits) > 0 && exits[0].slice == i; exits = exits[1:] {
			u.Define(exits[0].block, exits[0].value)
		}
		for ; len(entries) > 0 && entries[0].slice == i; entries = entries[1:] {
			if read := entries[0]; read.block != 0 {
				f.Replace(read.value, u.AtEntry(read.block))
			}
		}
		u.FinishVariable()
	}
}

func bitsOfFloat(f *ssa.Func, b ssa.BlockID, x ssa.ID, t ir.Type) ssa.ID {
	return f.Append(b, ssa.Value{Op: ir.Bitcast, Type: ir.IntegerOfSize(t.Size()), From: t, Args: [3]ssa.ID{x}})
}

func floatOfBits(f *ssa.Func, b ssa.BlockID, x ssa.ID, t ir.Type) ssa.ID {
	return f.Append(b, ssa.Value{Op: ir.Bitcast, Type: t, From: ir.IntegerOfSize(t.Size()), Args: [3]ssa.ID{x}})
}

// reloadedPart reads a float that lies within a recent load of block b, just after that load. Otherwise it gives 0.
func reloadedPart(f *ssa.Func, b ssa.BlockID, id ssa.ID, offset int64, t ir.Type) ssa.ID {
	const reach = 128
	load, code := f.Values[id], f.Blocks[b].Code
	start := max(0, len(code)-reach)
	at := slices.Index(code[start:], id)
	if load.Op != ssa.Load || at < 0 || offset+int64(t.Size()) > int64(load.From.Size()) {
		return 0
	}
	load.Type, load.From, load.Aux = t, t, load.Aux+offset
	part := f.NewValue(load)
	f.Blocks[b].Code = slices.Insert(code, start+at+1, part)
	return part
}
