package opt

import (
	"math/bits"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

// simplifier rewrites a function in one walk down its dominator tree. Each value has its operands
// simplified already. It is folded by the rules, given bounds, and looked up among the values that
// dominate it. A rule makes new values through op, which puts them through the same steps.
type simplifier struct {
	f      *ssa.Func
	values []valueInfo
	blocks []blockInfo
	order  []ssa.BlockID
	table  []ssa.ID // of available values, by hash; a newcomer evicts one that is out of scope

	block ssa.BlockID
	code  []ssa.ID // of the block so far
	stmt  int32
	depth int // of rules within rules

	// boundsCounters is set once Widen has run, which looks for extensions that it would remove.
	boundsCounters bool
	allocates      bool // it has seen a call of C's allocator

	facts     []fact
	scopes    []scope
	memory    memory
	remainder remainder
	tags      tags
}

type valueInfo struct {
	bounds
	uses  int32 // an estimate, good only for choosing between forms
	fact  int32 // the newest about this value, counted from 1
	next  ssa.ID
	state int32 // of memory, after a Load or a Store; the epoch of a cast or a BaseAddress
}

type blockInfo struct {
	visited, reached bool
	only             ssa.BlockID // the successor that a folded branch takes, or NoBlock
	state, epoch     int32       // at its end
	nextChild        int32
}

// run returns the number of branches whose control it made constant.
func (s *simplifier) run(f *ssa.Func, uses []int32) (folded int) {
	s.f, s.values = f, grow.Emptied(s.values, len(f.Values))
	s.describeNewValues()
	live := 0
	for id, n := range uses {
		s.values[id].uses = n
		live += int(min(n, 1))
	}
	s.table = grow.Cleared(s.table, 2<<bits.Len(uint(live+8)))
	s.facts, s.scopes, s.remainder = s.facts[:0], s.scopes[:0], remainder{}
	s.memory.reset(f)
	s.orderBlocks()
	for _, id := range s.order {
		s.block = id
		if s.enterBlock() {
			s.visitBlock()
			if s.blocks[id].only != ssa.NoBlock {
				folded++
			}
		}
		s.blocks[id].visited = true
	}
	return folded
}

func (s *simplifier) describeNewValues() {
	for id := len(s.values); id < len(s.f.Values); id++ {
		switch v, info := &s.f.Values[id], grow.Extend(&s.values); {
		case v.Op == ssa.Const:
			info.bounds = exactly(uint64(v.Aux))
		case v.Op == ssa.Symbol && v.Aux == 0:
			info.bounds = symbolBounds(s.f.Module.Symbols[v.Symbol()].Kind)
		default:
			info.bounds = anything
		}
	}
}

// orderBlocks lists the dominator tree in a preorder that also has every forward edge go forward.
func (s *simplifier) orderBlocks() {
	f := s.f
	s.blocks, s.order = grow.Cleared(s.blocks, len(f.Blocks)), grow.Cleared(s.order, len(f.Order))
	s.blocks[0].nextChild = 1
	for _, id := range f.Order[1:] {
		b := &f.Blocks[id]
		first, last := b.DominatorSpan()
		next := &s.blocks[b.Idom].nextChild
		s.order[*next], s.blocks[id].nextChild = id, *next+1
		*next += last - first + 1
	}
}

// mayComeFrom reports whether the edge from pred to the present block is not known to be dead.
func (s *simplifier) mayComeFrom(pred ssa.BlockID) bool {
	from := &s.blocks[pred]
	return !from.visited || from.reached && (from.only == ssa.NoBlock || from.only == s.block)
}

// enterBlock sets up what is known on entry to the block, and reports whether it can be reached.
func (s *simplifier) enterBlock() bool {
	f := s.f
	ways, way := 0, ssa.NoBlock
	for _, pred := range f.Blocks[s.block].Preds {
		if s.mayComeFrom(pred) && !f.Dominates(s.block, pred) {
			ways, way = ways+1, pred
		}
	}
	if ways == 0 && s.block != 0 {
		return false
	}
	s.openScope()
	if ways == 1 && s.blocks[way].visited {
		s.learnFromEdge(&f.Blocks[way])
	}
	s.mergeMemory(ways, way)
	return true
}

func (s *simplifier) visitBlock() {
	f := s.f
	b := &f.Blocks[s.block]
	s.code = s.code[:0]
	for i, id := range b.Phis {
		s.visitPhi(id, b.Phis[:i])
	}
	for _, id := range b.Code {
		v := &f.Values[id]
		if v.Op == ssa.Result && f.Values[v.Args[0]].Op == ssa.Copy {
			s.replace(id, s.resultOf(v))
			continue
		}
		if v.Op == ssa.Copy {
			continue
		}
		s.stmt = v.Stmt
		for i, arg := range f.Args(v) {
			if now := s.current(arg); now != arg {
				f.Args(&f.Values[id])[i] = now
			}
		}
		if same := s.visit(id); same != id {
			s.replace(id, same)
		}
	}
	if b.Control != 0 {
		s.stmt = b.Stmt
		s.visitBranch(b)
	}
	b.Code = append(b.Code[:0], s.code...)
	if s.tags.mask != 0 {
		s.sendTags()
	}
	info := &s.blocks[s.block]
	info.reached, info.only, info.state, info.epoch = true, onlySuccessor(f, b), s.memory.state, s.memory.epoch
}

func (s *simplifier) replace(id, by ssa.ID) {
	s.values[by].uses += s.values[id].uses
	replace(s.f, id, by)
}

// current is the simplest name that an operand has here.
func (s *simplifier) current(id ssa.ID) ssa.ID {
	id = resolve(s.f, id)
	if known := &s.values[id]; known.fact != 0 && known.low == known.high {
		return s.int(uint64(known.low))
	}
	return id
}

// visit returns the value to use in place of id. If that is id itself, it joins the block's code.
func (s *simplifier) visit(id ssa.ID) ssa.ID {
	switch v := &s.f.Values[id]; {
	case v.Op < cmm.NumOps:
		return s.visitOperation(id)
	case v.Op == ssa.Load:
		return s.visitLoad(id)
	case v.Op == ssa.Store:
		s.visitStore(id)
		return id
	case v.Op == ssa.ToPtr, v.Op == ssa.ToWord, v.Op == ssa.BaseAddress:
		return s.visitCast(id)
	case isBarrier(v):
		if result := s.visitCCall(id); result != 0 {
			return result
		}
		s.memory.barrier()
	}
	s.code = append(s.code, id)
	return id
}

const maxRuleDepth = 10

func (s *simplifier) visitOperation(id ssa.ID) ssa.ID {
	v := &s.f.Values[id]
	s.normalise(v)
	if folded := s.evaluate(v); folded != 0 {
		return folded
	}
	known := s.boundsOf(v)
	if known.low == known.high && !s.f.MayTrap(v) {
		return s.int(uint64(known.low))
	}
	if s.depth < maxRuleDepth {
		s.depth++
		better := s.rewrite(v)
		s.depth--
		if better != 0 {
			if s.f.Values[better].Op < cmm.NumOps && better > id && s.f.Values[better].Block == s.block {
				s.narrow(better, known)
			}
			return better
		}
	}
	s.values[id].bounds = known
	return s.number(id)
}

// evaluate computes an operation whose operands are all constants.
func (s *simplifier) evaluate(v *ssa.Value) ssa.ID {
	var operands [3]uint64
	for i, arg := range &v.Args {
		if arg == 0 {
			break
		}
		k, ok := s.f.ConstBits(arg)
		if !ok {
			return 0
		}
		operands[i] = k
	}
	if k, ok := v.Op.Eval(v.Type, operandType(v), operands[0], operands[1], operands[2]); ok {
		return s.constant(v.Type, k)
	}
	return 0
}

func (s *simplifier) bucket(a, b ssa.ID, rest uint64) *ssa.ID {
	// The buckets in use follow the newer operand, so that those of a huge procedure stay in the cache.
	// A constant says nothing of where a value is, and its many users would crowd one window.
	const golden, windowBits = 0x9e3779b97f4a7c15, 10
	newer, older := max(a, b), min(a, b)
	if s.f.Values[newer].IsConstant() {
		newer, older = older, newer
	}
	hash := (uint64(older)*golden + rest) * golden
	if newer == 0 || s.f.Values[newer].IsConstant() {
		return &s.table[(hash>>32+uint64(newer))&uint64(len(s.table)-1)]
	}
	return &s.table[(hash>>(64-windowBits)+uint64(newer))&uint64(len(s.table)-1)]
}

// find returns the available value that computes the same as v, or 0, and the bucket for either.
func (s *simplifier) find(v *ssa.Value) (ssa.ID, *ssa.ID) {
	head := s.bucket(v.Args[0], v.Args[1], uint64(v.Op)+uint64(v.Aux)<<8+uint64(v.Args[2])<<24)
	for link := s.inScope(head); *link != 0; link = s.inScope(&s.values[*link].next) {
		old := &s.f.Values[*link]
		if old.Op != v.Op || old.Type != v.Type || old.From != v.From || old.Aux != v.Aux || old.Base != v.Base {
			continue
		}
		if old.Args == v.Args || old.Args[0] == v.Args[1] && old.Args[1] == v.Args[0] && v.Op.Commutes() {
			return *link, link
		}
	}
	return 0, head
}

// inScope unlinks the values at link that do not dominate this block, and so no later one.
func (s *simplifier) inScope(link *ssa.ID) *ssa.ID {
	for *link != 0 && !s.f.Dominates(s.f.Values[*link].Block, s.block) {
		*link = s.values[*link].next
	}
	return link
}

// publish puts id in the table at link, before old if that is not 0. An old value of another block
// stays, for the blocks that this one does not dominate.
func (s *simplifier) publish(id, old ssa.ID, link *ssa.ID) {
	s.values[id].next = *link
	if old != 0 && s.f.Values[old].Block == s.block {
		s.values[id].next = s.values[old].next
	}
	*link = id
}

func (s *simplifier) number(id ssa.ID) ssa.ID {
	old, link := s.find(&s.f.Values[id])
	if old != 0 {
		return old
	}
	s.publish(id, 0, link)
	s.code = append(s.code, id)
	return id
}

// visitCast merges the values that depend on where the collector or a base has left things.
func (s *simplifier) visitCast(id ssa.ID) ssa.ID {
	v, epoch := &s.f.Values[id], s.memory.epoch
	if v.Op != ssa.BaseAddress {
		from := &s.f.Values[v.Args[0]]
		if v.Op == ssa.ToWord && from.IsConstant() {
			return v.Args[0]
		}
		if (from.Op == ssa.ToPtr || from.Op == ssa.ToWord) && s.values[v.Args[0]].state == epoch {
			return from.Args[0]
		}
	}
	old, link := s.find(v)
	if old != 0 && s.values[old].state == epoch {
		return old
	}
	if s.values[id].state = epoch; v.Op == ssa.ToWord && s.tags.mask != 0 {
		s.values[id].bounds = s.tagOf(v.Args[0])
	}
	s.publish(id, old, link)
	s.code = append(s.code, id)
	return id
}

func (s *simplifier) visitPhi(id ssa.ID, earlier []ssa.ID) {
	f := s.f
	v := &f.Values[id]
	if v.Op != ssa.Phi {
		return
	}
	args, preds := f.Args(v), f.Blocks[s.block].Preds
	only, several := ssa.ID(0), false
	for i := range args {
		args[i] = resolve(f, args[i])
		if args[i] != id && args[i] != only && s.mayComeFrom(preds[i]) {
			only, several = args[i], only != 0
		}
	}
	if only != 0 && !several {
		s.replace(id, only)
		return
	}
	const neighbours = 8
	for _, other := range earlier[max(0, len(earlier)-neighbours):] {
		if s.samePhi(id, other) {
			s.replace(id, other)
			return
		}
	}
	if v.Type == cmm.I32 || v.Type == cmm.I64 {
		s.values[id].bounds = s.phiBounds(id)
		if tested := s.testedBounds(id); tested != anything {
			s.narrow(id, tested)
		}
	}
	if s.tags.mask != 0 && (v.Type == cmm.I64 || v.Type == cmm.GCPtr) {
		s.receiveTag(id)
	}
}

// samePhi also recognises two counters that start and step alike.
func (s *simplifier) samePhi(id, other ssa.ID) bool {
	f := s.f
	v, w := &f.Values[id], &f.Values[other]
	if w.Op != ssa.Phi || v.Type != w.Type {
		return false
	}
	theirs := f.Args(w)
	for i, arg := range f.Args(v) {
		if arg == resolve(f, theirs[i]) {
			continue
		}
		a, b := &f.Values[arg], &f.Values[theirs[i]]
		if a.Op != cmm.Add || b.Op != cmm.Add || a.Type != b.Type || a.Args[0] != id ||
			b.Args[0] != other || resolve(f, a.Args[1]) != resolve(f, b.Args[1]) {
			return false
		}
	}
	return true
}

func (s *simplifier) visitBranch(b *ssa.Block) {
	b.Control = s.current(b.Control)
	if b.Kind == ssa.Switch {
		s.visitSwitch(b)
		return
	}
	b.Control = s.truth(b.Control)
	if x, k, ok := constOperand(s.f, b.Control, cmm.Xor, cmm.I64); ok && k == 1 && s.isBoolean(x) {
		b.Control, b.Likely = s.truth(x), -b.Likely
		b.Succs[0], b.Succs[1] = b.Succs[1], b.Succs[0]
	}
}

// visitSwitch narrows the range of a switch, and makes a test of one with a single case or run of cases.
func (s *simplifier) visitSwitch(b *ssa.Block) {
	low, high := s.values[b.Control].unsigned()
	table := b.Table
	if len(table.Cases) == 0 || low == high {
		return
	}
	first, last := table.Cases[0], table.Cases[len(table.Cases)-1]
	if (low > table.Low || high < table.High) && low <= first.Value && last.Value <= high {
		narrowed := *table
		narrowed.Low, narrowed.High = max(low, table.Low), min(high, table.High)
		b.Table = &narrowed
	}
	if len(b.Succs) != 2 {
		return
	}
	inside := first.Succ
	if table.Default >= 0 {
		inside = 1 - table.Default
	}
	count := uint64(0)
	for _, c := range table.Cases {
		if c.Succ == inside {
			if count++; count == 1 {
				first = c
			}
			last = c
		}
	}
	if count == 0 || last.Value-first.Value != count-1 {
		return
	}
	b.Control = s.compare(cmm.LeU, cmm.I64, s.withConst(cmm.Add, cmm.I64, b.Control, -first.Value), s.int(count-1))
	b.Kind, b.Table, b.Likely = ssa.If, nil, cmm.NoGuess
	b.Succs[0], b.Succs[1] = b.Succs[inside], b.Succs[1-inside]
}

func (s *simplifier) constant(t cmm.Type, k uint64) ssa.ID {
	id := s.f.Const(t, k)
	s.describeNewValues()
	return id
}

func (s *simplifier) int(k uint64) ssa.ID { return s.constant(cmm.I64, k) }

// build returns a value that computes v here.
func (s *simplifier) build(v ssa.Value) ssa.ID {
	v.Block, v.Stmt = s.block, s.stmt
	id := s.f.NewValue(v)
	s.describeNewValues()
	return s.visit(id)
}

func (s *simplifier) op(op cmm.Op, t cmm.Type, a, b ssa.ID) ssa.ID {
	return s.build(ssa.Value{Op: op, Type: t, Args: [3]ssa.ID{a, b}})
}

func (s *simplifier) withConst(op cmm.Op, t cmm.Type, a ssa.ID, k uint64) ssa.ID {
	return s.op(op, t, a, s.constant(t, k))
}

func (s *simplifier) compare(op cmm.Op, t cmm.Type, a, b ssa.ID) ssa.ID {
	return s.build(ssa.Value{Op: op, Type: cmm.I64, From: t, Args: [3]ssa.ID{a, b}})
}

func (s *simplifier) signExtend(t, from cmm.Type, a ssa.ID) ssa.ID {
	return s.build(ssa.Value{Op: cmm.Sx, Type: t, From: from, Args: [3]ssa.ID{a}})
}

// truncate is a as the result of an operation of type t: with the bits above t cleared.
func (s *simplifier) truncate(t cmm.Type, a ssa.ID) ssa.ID {
	if s.values[a].may&^t.Mask() == 0 {
		return a
	}
	return s.withConst(cmm.And, cmm.I64, a, t.Mask())
}

// truth is 1 if a is not 0.
func (s *simplifier) truth(a ssa.ID) ssa.ID {
	if s.f.Values[a].Op.IsCondition() {
		return a
	}
	return s.compare(cmm.Ne, cmm.I64, a, s.int(0))
}

func (s *simplifier) isBoolean(id ssa.ID) bool { return s.values[id].may <= 1 }

// usedOnce says that taking a value apart is likely to leave it dead.
func (s *simplifier) usedOnce(id ssa.ID) bool { return s.values[id].uses <= 1 }
