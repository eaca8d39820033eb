package scalar

import (
	"encoding/binary"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// The simplifier reuses a load, or forwards a store, if it finds an access to the same address that dominates
// the present one, and memory SSA shows that no write between them may touch it.

// memoryCursor is what the simplifier knows of memory at the present value.
type memoryCursor struct {
	memory.SSA
	state memory.State
	epoch int32 // the same at two points if no barrier lies between them
	last  int32 // of all epochs so far

	waits    memory.Waits
	surveyed []bool // by loop: waits knows it
}

func (m *memoryCursor) reset(f *ssa.Func) {
	m.Begin(f)
	m.waits.Reset()
	m.surveyed, m.last = grow.Cleared(m.surveyed, len(f.Loops)), 0
}

func (m *memoryCursor) newEpoch() {
	m.last++
	m.epoch = m.last
}

// enterMemory sets the state and the epoch at the start of a block, given the predecessors that lead to it.
func (s *simplifier) enterMemory(preds []ssa.BlockID) {
	f, m := s.f, &s.memory
	m.state = m.Enter(s.block, preds)
	if len(preds) == 0 || f.IsHeader(s.block) && m.Loop(f.Blocks[s.block].Loop).HasBarrier {
		m.newEpoch()
		return
	}
	m.epoch = s.blocks[preds[0]].epoch
	if slices.ContainsFunc(preds, func(pred ssa.BlockID) bool { return !s.blocks[pred].visited || s.blocks[pred].epoch != m.epoch }) {
		m.newEpoch()
	}
}

// isUnchangedSince reports whether the bytes of an access are as an older access left them.
func (s *simplifier) isUnchangedSince(old ssa.ID, access *ssa.Value) bool {
	if s.values[old].state == s.memory.state {
		return true
	}
	at := s.memory.Locate(access)
	return s.memory.IsUnchanged(&at, s.values[old].state, s.memory.state)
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
	s.values[id].state, s.values[id].epoch = s.memory.state, s.memory.epoch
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
		if s.isUnchangedSince(old, v) && !s.mustReread(id, old) || !v.From.IsVector() && !f.Values[old].From.IsVector() && memory.IsReadOnly(f, v) {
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
	f, m := s.f, &s.memory
	from, loop := &f.Values[old], f.Blocks[s.block].Loop
	isInside := func(loop ssa.LoopID) bool { return f.Loops[loop].Contains(&f.Blocks[from.Block]) }
	followsCall := s.values[old].epoch != m.epoch
	isDistantStore := from.Op == ssa.Store && (followsCall || from.Block != s.block && !m.Loop(loop).HasBarrier)
	if loop == 0 || isInside(loop) && !isDistantStore {
		return false
	}
	if at := m.Locate(&f.Values[load]); at.IsPrivate() {
		return false
	}
	if int(load) >= s.firstNew { // no survey can tell what it stands for
		return !isInside(loop)
	}

	unsurveyed := s.surveyWaits(loop)
	wait := m.waits.On(f, load)
	return unsurveyed != 0 && !isInside(unsurveyed) || wait.Loop != 0 && !isInside(wait.Loop) || wait.IsTested && isDistantStore
}

// surveyWaits surveys a loop and those around it, from the outside in. It returns the innermost one that is too
// deep a nest for that, or 0.
func (s *simplifier) surveyWaits(loop ssa.LoopID) (unsurveyed ssa.LoopID) {
	f, m := s.f, &s.memory
	if loop == 0 || s.f.Loops[loop].Height >= loops.MaxHeight {
		return loop
	}
	unsurveyed = s.surveyWaits(f.Loops[loop].Parent)
	if !m.surveyed[loop] {
		m.surveyed[loop] = true
		m.waits.Survey(f, loops.At(f, f.Loops[loop].Header))
	}
	return unsurveyed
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
	if s.storeFloats(*v) {
		return
	}
	if old, _ := s.lastAccess(v); old != 0 && v.Base != ssa.BaseLocals {
		last := &f.Values[old]
		// After a load, a store of the same value may still fault. In a loop it may answer another writer.
		// After a call, it may be the first store since a reserve was closed and opened again.
		isIdle := last.From == v.From && f.Contents(old) == v.Args[0] && (last.Op == ssa.Store || !memory.MayFault(f, v)) &&
			f.Blocks[last.Block].Loop == f.Blocks[s.block].Loop
		if isIdle && s.values[old].epoch == s.memory.epoch && s.isUnchangedSince(old, v) {
			return
		}
		covers := last.From.Size() == v.From.Size() || last.From.Size() < v.From.Size() && !memory.MayFault(f, v)
		if last.Op == ssa.Store && last.Block == s.block && covers {
			s.dropIfUnread(old)
		}
	}
	s.memory.state = s.memory.Define(s.memory.state, id)
	s.recordAccess(id)
}

// storeFloats replaces a store of the bits of one float32, or of a pair, by stores of the floats themselves. It reports
// whether it has. Copies of records have that form once their source has become variables.
func (s *simplifier) storeFloats(store ssa.Value) bool {
	f, bits := s.f, store.Args[0]
	if v := &f.Values[bits]; v.Op == ir.Bitcast && v.Type == ir.F64 && store.From == ir.F64 {
		bits, store.From = v.Args[0], ir.I64
	}
	var floats [2]ssa.ID
	switch v := &f.Values[bits]; {
	case store.From == ir.I32:
		floats[0] = s.floatIn(bits)
	case store.From == ir.I64 && v.Op == ir.Or && v.Type == ir.I64:
		for i, arg := range v.Args[:2] {
			if high, count, ok := f.ConstOperand(arg, ir.Shl, ir.I64); ok && count == 32 && s.floatIn(high) != 0 {
				floats = [2]ssa.ID{s.floatIn(v.Args[1-i]), s.floatIn(high)}
			}
		}
	}
	if floats[0] == 0 || store.Base == ssa.BaseLocals {
		return false
	}
	store.From = ir.F32
	for _, float := range floats {
		if float != 0 {
			store.Args[0] = float
			s.build(store)
			store.Aux += int64(ir.F32.Size())
		}
	}
	return true
}

// floatIn is the float32 whose bits a word holds, or 0.
func (s *simplifier) floatIn(id ssa.ID) ssa.ID {
	v := &s.f.Values[id]
	if v.Op != ir.Bitcast || v.From != ir.F32 || s.f.Values[v.Args[0]].Type != ir.F32 {
		return 0
	}
	return v.Args[0]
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
	address, k := s.withoutOffset(address, 6)
	offset += k
	if v := &f.Values[address]; v.Op == ssa.BaseAddress && (s.values[address].epoch == s.memory.epoch || memory.IsReserveAddress(f, v)) {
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
	if depth == 0 {
		return id, 0
	}
	if word := s.inWords(*v); word != 0 {
		return s.withoutOffset(word, depth-1)
	}
	if v.Type != ir.I64 || v.Op != ir.Add && v.Op != ir.Shl && v.Op != ir.Mul {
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

// inWords gives a 64-bit form of an index that is stepped or scaled at 32 bits and cannot wrap, or 0. An
// access can do that arithmetic for nothing.
func (s *simplifier) inWords(v ssa.Value) ssa.ID {
	const greatestScale = 3
	isExtended := v.Op == ir.Sx && v.From == ir.I32 && v.Type == ir.I64
	if isExtended {
		v = s.f.Values[v.Args[0]]
	}
	if v.Type != ir.I32 || v.Op != ir.Add && v.Op != ir.Shl || !s.phase.HasWidened() {
		return 0
	}
	x := v.Args[0]
	k, isConst := s.f.ConstBits(v.Args[1])
	if !isConst || v.Op == ir.Shl && k > greatestScale || s.isStep(x, k) {
		return 0
	}
	k, v.Type = uint64(ir.I32.Signed(k)), ir.I64
	operand, amount := s.values[x].Bounds, ranges.Exactly(k)
	switch result := ranges.OfOperation(&v, &operand, &amount, nil); {
	case isExtended && result.Fits(ir.I32), !isExtended && result.May <= ir.I32.Mask():
		return s.withConst(v.Op, ir.I64, x, k)
	}
	return 0
}

// isStep reports whether adding k to x may give the next value of a counter, which is at hand anyway.
func (s *simplifier) isStep(x ssa.ID, k uint64) bool {
	v := &s.f.Values[x]
	return v.Op == ssa.Phi && len(s.f.Args(v)) <= 2 && slices.ContainsFunc(s.f.Args(v), func(arg ssa.ID) bool {
		from, step, isSum := s.f.ConstOperand(arg, ir.Add, ir.I32)
		return isSum && from == x && step == k
	})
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
