// Package scalar has the passes that need no loop: the simplifier, constant propagation, promotion of
// stack slots, jump threading, if-conversion, reassociation, merging of stores and sinking.
// A pass is in one file, and its parts in files that start with that name.
package scalar

import (
	"math/bits"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/opt"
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

	firstNew int // the first value that this walk has made

	phase opt.Phase

	facts  []fact
	scopes []scope
	memory memoryCursor
	tags   tags
	preds  []ssa.BlockID // that lead forward to the present block
}

type valueInfo struct {
	ranges.Bounds
	uses  int32 // an estimate, good only for choosing between forms
	fact  int32 // the newest about this value, counted from 1
	next  ssa.ID
	state memory.State // after a Load or a Store
	epoch int32
}

type blockInfo struct {
	visited, reached bool
	only             ssa.BlockID // the successor that a folded branch takes, or NoBlock
	epoch            int32       // at its end
	nextChild        int32
}

// Walk is as [opt.Simplifier] says.
func (s *simplifier) Walk(f *ssa.Func, uses []int32, phase opt.Phase, isFirst bool) (folded int, learnt bool) {
	s.phase = phase
	s.tags.reset(f, isFirst)
	s.f, s.values = f, grow.Emptied(s.values, len(f.Values))
	s.describeNewValues()
	live := 0
	for id, n := range uses {
		s.values[id].uses = n
		live += int(min(n, 1))
	}
	s.table = grow.Cleared(s.table, 2<<bits.Len(uint(live+8)))
	s.facts, s.scopes = s.facts[:0], s.scopes[:0]
	s.memory.reset(f)
	s.firstNew = len(f.Values)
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
	return folded, s.tags.improved()
}

func (s *simplifier) describeNewValues() {
	for id := len(s.values); id < len(s.f.Values); id++ {
		grow.Extend(&s.values).Bounds = ranges.OfLeaf(s.f, &s.f.Values[id])
	}
}

// narrow adds to what is known of a value everywhere.
func (s *simplifier) narrow(id ssa.ID, known ranges.Bounds) {
	s.values[id].Bounds = s.values[id].Intersect(known)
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
	s.preds = s.preds[:0]
	for _, pred := range f.Blocks[s.block].Preds {
		if s.mayComeFrom(pred) && !f.Dominates(s.block, pred) {
			s.preds = append(s.preds, pred)
		}
	}
	if len(s.preds) == 0 && s.block != 0 {
		return false
	}
	s.openScope()
	if len(s.preds) == 1 && s.blocks[s.preds[0]].visited {
		s.learnFromEdge(&f.Blocks[s.preds[0]])
	}
	s.enterMemory(s.preds)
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
	info.reached, info.only = true, f.OnlySuccessor(b)
	info.epoch = s.memory.epoch
	s.memory.Leave(s.block, s.memory.state)
}

func (s *simplifier) replace(id, by ssa.ID) {
	s.values[by].uses += s.values[id].uses
	s.f.Replace(id, by)
}

// current is the simplest name that an operand has here.
func (s *simplifier) current(id ssa.ID) ssa.ID {
	id = s.f.Resolve(id)
	if known := &s.values[id]; known.fact != 0 && known.Low == known.High {
		return s.int(uint64(known.Low))
	}
	return id
}

// visit returns the value to use in place of id. If that is id itself, it joins the block's code.
func (s *simplifier) visit(id ssa.ID) ssa.ID {
	switch v := &s.f.Values[id]; {
	case v.Op.IsLanguageOp():
		return s.visitOperation(id)
	case v.Op == ssa.Lanes:
		return s.visitLanes(id)
	case v.Op == ssa.Load:
		return s.visitLoad(id)
	case v.Op == ssa.Store:
		s.visitStore(id)
		return id
	case v.Op == ssa.ToPtr, v.Op == ssa.ToWord, v.Op == ssa.BaseAddress:
		return s.visitCast(id)
	case v.IsBarrier():
		if result := s.visitCCall(id); result != 0 {
			return result
		}
		s.memory.state = s.memory.Define(s.memory.state, id)
		if !s.f.IsWriteBarrier(&s.f.Values[id]) {
			s.memory.newEpoch()
		}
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
	known := ranges.OfOperation(v, &s.values[v.Args[0]].Bounds, &s.values[v.Args[1]].Bounds, &s.values[v.Args[2]].Bounds)
	if known.Low == known.High && !s.f.MayTrap(v) {
		return s.int(uint64(known.Low))
	}
	if s.depth < maxRuleDepth {
		s.depth++
		better := s.rewrite(v)
		s.depth--
		if better != 0 {
			if s.f.Values[better].Op.IsLanguageOp() && better > id && s.f.Values[better].Block == s.block {
				s.narrow(better, known)
			}
			return better
		}
	}
	s.values[id].Bounds = known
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
	if k, ok := s.f.Fold(v.Op, v.Type, v.OperandType(), operands[0], operands[1], operands[2]); ok {
		return s.constant(v.Type, k)
	}
	return 0
}

// visitCast merges the values that depend on where the collector or a base has left things.
func (s *simplifier) visitCast(id ssa.ID) ssa.ID {
	v, epoch := &s.f.Values[id], s.memory.epoch
	if v.Op != ssa.BaseAddress {
		from := &s.f.Values[v.Args[0]]
		if v.Op == ssa.ToWord && from.IsConstant() {
			return v.Args[0]
		}
		if (from.Op == ssa.ToPtr || from.Op == ssa.ToWord) && s.values[v.Args[0]].epoch == epoch {
			return from.Args[0]
		}
	}
	old, link := s.find(v)
	if old != 0 && s.values[old].epoch == epoch {
		return old
	}
	s.values[id].epoch = epoch
	if v.Op == ssa.ToWord && s.tags.mask != 0 {
		s.values[id].Bounds = s.tagOf(v.Args[0])
	}
	s.publish(id, old, link)
	s.code = append(s.code, id)
	return id
}

func (s *simplifier) isBoolean(id ssa.ID) bool { return s.values[id].May <= 1 }

// usedOnce says that taking a value apart is likely to leave it dead.
func (s *simplifier) usedOnce(id ssa.ID) bool { return s.values[id].uses <= 1 }

// SimplifierOf gives the simplifier, for the pass manager to clean up with.
func SimplifierOf(o *opt.Optimizer) opt.Simplifier { return opt.Scratch[simplifier](o) }
