package scalar

import (
	"encoding/binary"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// memoryHistory is the history of writes, as a tree of states. A load can reuse the last access to its
// address if no store between their two states may overlap it.
type memoryHistory struct {
	states []memoryState
	state  int32
	epoch  int32 // the same at two points if no barrier lies between them
	loops  []memory.LoopWrites
}

// memoryState follows `before` by one store that may have run. Without a store it has no past.
type memoryState struct {
	store  ssa.ID
	before int32
}

func (m *memoryHistory) reset(f *ssa.Func) {
	m.states = append(m.states[:0], memoryState{})
	m.loops = memory.FindLoopWrites(f, m.loops)
}

func (m *memoryHistory) write(store ssa.ID) {
	m.states = append(m.states, memoryState{store, m.state})
	m.state = int32(len(m.states) - 1)
}

func (m *memoryHistory) forget() { m.write(0) }

func (m *memoryHistory) barrier() {
	m.forget()
	m.epoch = m.state
}

// mergeMemory sets the state on entry to a block, given how many edges enter it and one of them.
func (s *simplifier) mergeMemory(edges int, last ssa.BlockID) {
	f, m := s.f, &s.memory
	if edges == 0 || !s.blocks[last].visited {
		m.barrier()
		return
	}
	b := &f.Blocks[s.block]
	m.state, m.epoch = s.blocks[last].state, s.blocks[last].epoch
	if edges > 1 {
		s.joinMemory(b)
	}
	if !f.IsHeader(s.block) {
		return
	}
	switch writes := &m.loops[b.Loop]; {
	case writes.HasBarrier:
		m.barrier()
	case !writes.IsListed() || writes.Height >= loops.MaxHeight:
		m.forget()
	default:
		s.waits.Survey(f, loops.At(f, s.block))
		for _, store := range writes.Stores[:writes.Count] {
			m.write(store)
		}
	}
}

// joinMemory replays the stores of every path from the dominator.
func (s *simplifier) joinMemory(b *ssa.Block) {
	m := &s.memory
	common, budget := s.blocks[b.Idom].state, memory.MaxStoresTracked
	m.state = common
	for _, pred := range b.Preds {
		from := &s.blocks[pred]
		if !s.mayComeFrom(pred) || s.f.Dominates(s.block, pred) {
			continue
		}
		if !from.visited || from.epoch != m.epoch {
			m.barrier()
			return
		}
		for at := from.state; at != common && budget >= 0; at = m.states[at].before {
			if budget--; m.states[at].store == 0 {
				budget = -1
			}
			m.write(m.states[at].store)
		}
	}
	if budget < 0 {
		m.forget()
	}
}

// unchangedSince reports whether the bytes of an access are as they were in an earlier state.
func (s *simplifier) unchangedSince(state int32, access *ssa.Value) bool {
	at := s.memory.state
	for range 2 * memory.MaxStoresTracked {
		if at == state {
			return true
		}
		step := s.memory.states[at]
		if step.store == 0 || memory.MayAlias(s.f, &s.f.Values[step.store], access) {
			break
		}
		at = step.before
	}
	return false
}

// lastAccess finds the latest load or store in scope with the address of v, and its place in the table.
func (s *simplifier) lastAccess(v *ssa.Value) (ssa.ID, *ssa.ID) {
	head := s.bucket(v.Address(), 0, uint64(v.Aux)<<8+uint64(v.Base))
	for link, n := s.inScope(head), 0; *link != 0 && n < maxChain; link, n = s.inScope(&s.values[*link].next), n+1 {
		old := &s.f.Values[*link]
		if (old.Op == ssa.Load || old.Op == ssa.Store) && old.Address() == v.Address() && old.Aux == v.Aux && old.Base == v.Base {
			return *link, link
		}
	}
	return 0, head
}

// recordAccess adds a load or a store to the code, as the latest with its address.
func (s *simplifier) recordAccess(id ssa.ID) {
	old, link := s.lastAccess(&s.f.Values[id])
	s.publish(id, old, link)
	s.values[id].state = s.memory.state
	s.code = append(s.code, id)
}

func (s *simplifier) visitLoad(id ssa.ID) ssa.ID {
	f := s.f
	s.splitAddress(id, 0)
	v := &f.Values[id]
	if known := s.constantLoaded(v); known != 0 {
		return known
	}
	if old, _ := s.lastAccess(v); old != 0 && f.Values[old].From.Size() >= v.From.Size() {
		if s.unchangedSince(s.values[old].state, v) && !s.mustReread(id, old) || v.From != ir.V128 && f.Values[old].From != ir.V128 && memory.IsReadOnly(f, v) {
			if known := s.reinterpret(f.Contents(old), f.Values[old].From, v.From); known != 0 {
				return known
			}
		}
	}
	if !v.From.IsFloatOrVector() {
		s.values[id].Bounds = ranges.Anything.ZeroExtended(v.From)
	}
	s.recordAccess(id)
	return id
}

// mustReread reports whether a loop may be waiting for a load to differ from an older access.
func (s *simplifier) mustReread(load, old ssa.ID) bool {
	f := s.f
	wait := s.waits.On(f, load)
	if int(load) >= s.firstNew { // no survey has told what it stands for
		wait = memory.Awaited{Loop: f.Blocks[s.block].Loop}
	}
	from := &f.Values[old]
	return wait.Loop != 0 && !f.Loops[wait.Loop].Contains(&f.Blocks[from.Block]) ||
		wait.IsTested && from.Op == ssa.Store && from.Block != s.block
}

// reinterpret is what a load of type `to` finds where a value was stored as type `from`, or 0.
func (s *simplifier) reinterpret(value ssa.ID, from, to ir.Type) ssa.ID {
	switch {
	case !from.IsFloatOrVector() && !to.IsFloatOrVector():
		return s.truncate(to, value)
	case from == to && s.f.Values[value].Type == to:
		return value
	case from != to && from.Size() == to.Size():
		return s.build(ssa.Value{Op: ir.Bitcast, Type: to, From: from, Args: [3]ssa.ID{value}})
	}
	return 0
}

func (s *simplifier) visitStore(id ssa.ID) {
	f := s.f
	s.splitAddress(id, 1)
	v := &f.Values[id]
	v.Args[0] = s.lowBits(v.Args[0], v.From.Bits())
	if old, _ := s.lastAccess(v); old != 0 && v.Base != ssa.BaseLocals {
		last := &f.Values[old]
		// After a load, a store of the same value may still fault. In a loop it may answer another writer.
		isIdle := last.From == v.From && f.Contents(old) == v.Args[0] && (last.Op == ssa.Store || !memory.MayFault(f, v)) &&
			f.Blocks[last.Block].Loop == f.Blocks[s.block].Loop
		if isIdle && s.unchangedSince(s.values[old].state, v) {
			return
		}
		covers := last.From.Size() == v.From.Size() || last.From.Size() < v.From.Size() && !memory.MayFault(f, v)
		if last.Op == ssa.Store && last.Block == s.block && covers {
			s.dropIfUnread(old)
		}
	}
	s.memory.write(id)
	s.recordAccess(id)
}

// dropIfUnread removes a store of this block that is about to be overwritten.
func (s *simplifier) dropIfUnread(store ssa.ID) {
	const reach = 48
	f := s.f
	for i := len(s.code) - 1; i >= max(0, len(s.code)-reach); i-- {
		if s.code[i] == store {
			s.code = slices.Delete(s.code, i, i+1)
			return
		}
		if v := &f.Values[s.code[i]]; v.IsBarrier() || memory.MayFault(f, v) || v.Op == ssa.Load && memory.MayAlias(f, v, &f.Values[store]) {
			return
		}
	}
}

// splitAddress moves the constant part of the address, which is the given operand, into Aux.
func (s *simplifier) splitAddress(id ssa.ID, operand int) {
	f := s.f
	address := f.Values[id].Args[operand]
	if address == 0 {
		return
	}
	base, offset := ssa.NoBase, f.Values[id].Aux
	address, k := s.withoutOffset(address, 4)
	offset += k
	if v := &f.Values[address]; v.Op == ssa.BaseAddress && (s.values[address].state == s.memory.epoch || isReserve(f, v)) {
		address, base, offset = 0, v.Base, offset+v.Aux
	}
	if v := &f.Values[id]; -1<<30 < offset && offset < 1<<30 {
		v.Args[operand], v.Base, v.Aux = address, base, offset
	}
}

// withoutOffset writes a word as another plus a small constant.
func (s *simplifier) withoutOffset(id ssa.ID, depth int) (ssa.ID, int64) {
	v := &s.f.Values[id]
	if offset := v.Aux; v.Op == ssa.Symbol && offset != 0 {
		return s.symbol(v.Symbol(), 0), offset
	}
	if depth == 0 || v.Type != ir.I64 || v.Op != ir.Add && v.Op != ir.Shl && v.Op != ir.Mul {
		return id, 0
	}
	op, a, b := v.Op, v.Args[0], v.Args[1]
	k, isConst := s.f.ConstBits(b)
	if isConst && k+opt.MaxSymbolOffset >= 2*opt.MaxSymbolOffset || !isConst && op != ir.Add || op == ir.Shl && k > 16 {
		return id, 0
	}
	if op == ir.Add && isConst {
		rest, offset := s.withoutOffset(a, depth)
		return rest, offset + int64(k)
	}
	x, offset := s.withoutOffset(a, depth-1)
	y, second := s.withoutOffset(b, depth-1)
	switch {
	case x == a && y == b:
		return id, 0
	case op == ir.Add:
		offset += second
	case op == ir.Shl:
		offset <<= k
	default:
		offset *= int64(k)
	}
	return s.op(op, ir.I64, x, y), offset
}

// constantLoaded is what a load reads from a constant address in read-only data, or 0.
func (s *simplifier) constantLoaded(v *ssa.Value) ssa.ID {
	if s.f.Values[v.Address()].Op != ssa.Symbol || v.From.Size() > ir.WordSize || !memory.IsReadOnly(s.f, v) {
		return 0
	}
	switch item, at := memory.ItemAt(s.f, v.Address(), v.Aux, v.From.Size()); {
	case item == nil:
	case item.Kind == ir.ItemZeros:
		return s.constant(v.From, 0)
	case item.Kind == ir.ItemNumber:
		return s.constant(v.From, item.Value>>(8*at))
	case item.Kind == ir.ItemBytes:
		var word [ir.WordSize]byte
		copy(word[:], item.Bytes[at:])
		return s.constant(v.From, binary.LittleEndian.Uint64(word[:]))
	case v.From == ir.I64 && item.Value < opt.MaxSymbolOffset:
		return s.symbol(item.Symbol, int64(item.Value))
	}
	return 0
}
