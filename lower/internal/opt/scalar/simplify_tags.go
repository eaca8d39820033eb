package scalar

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// tags follows the low bits of pointers, if the runtime's collector keeps them. A dynamic language
// then checks a value's type once, and not after every call or on every iteration of a loop.
type tags struct {
	mask uint64
	// By phi: the tags that its edges have brought in this walk, and all that they brought in the last.
	arrived, proven []tag
	loopPhis        []ssa.ID
}

// tag is the set of low bits that can be 1, and of those that can be 0. The zero tag has no values.
type tag struct{ ones, zeros uint8 }

const (
	maxTagBits      = 3
	mostTaggedEdges = 16
)

// reset starts a walk. After the first of a series, the phis still mean what they did.
func (t *tags) reset(f *ssa.Func, first bool) {
	t.mask, t.loopPhis = 0, t.loopPhis[:0]
	if f.Proc.Layout == nil || f.Proc.Layout.KeptTagMask == 0 {
		return
	}
	t.mask = uint64(f.Proc.Layout.KeptTagMask) & (ir.WordSize - 1)
	t.arrived, t.proven = t.proven, t.arrived
	if first {
		t.proven = t.proven[:0]
	}
	t.arrived = grow.Cleared(t.arrived, len(f.Values))
}

func (t *tags) of(b ranges.Bounds) ranges.Bounds {
	return ranges.WithBits(b.May|^t.mask, b.Must&t.mask)
}

func (t *tags) bounds(table []tag, phi ssa.ID) ranges.Bounds {
	if int(phi) >= len(table) || table[phi] == (tag{}) {
		return ranges.Anything
	}
	return t.of(ranges.Bounds{May: uint64(table[phi].ones), Must: uint64(^table[phi].zeros)})
}

// improved reports whether another walk would know more about a loop's variables.
func (t *tags) improved() bool {
	for _, phi := range t.loopPhis {
		if t.bounds(t.arrived, phi) != t.bounds(t.proven, phi) {
			return true
		}
	}
	return false
}

// tagOf is what is known here of the tag of a word or a pointer.
func (s *simplifier) tagOf(id ssa.ID) ranges.Bounds {
	known := s.tags.of(s.values[id].Bounds)
	if v := &s.f.Values[id]; v.Op == ssa.ToPtr {
		return known.Intersect(s.tags.of(s.values[s.f.Resolve(v.Args[0])].Bounds))
	}
	return known
}

// sendTags notes the tags that the present block gives to the phis after it.
func (s *simplifier) sendTags() {
	f, from, facts := s.f, &s.f.Blocks[s.block], len(s.facts)
	for _, succ := range from.Succs {
		to := &f.Blocks[succ]
		if len(to.Phis) == 0 || len(to.Preds) > mostTaggedEdges {
			continue
		}
		if from.Kind == ssa.If && from.Succs[0] != from.Succs[1] {
			s.learn(from.Control, from.Succs[0] == succ, 2)
		}
		for i, pred := range to.Preds {
			for _, phi := range to.Phis {
				if v := &f.Values[phi]; pred == s.block && v.Op == ssa.Phi && !v.Type.IsFloatOrVector() && f.Resolve(f.Args(v)[i]) != phi {
					known := s.tagOf(f.Resolve(f.Args(v)[i]))
					s.tags.arrived[phi].ones |= uint8(known.May)
					s.tags.arrived[phi].zeros |= uint8(^known.Must)
				}
			}
		}
		s.keepFacts(facts)
	}
}

// receiveTag narrows a phi to the tag that all its edges bring.
func (s *simplifier) receiveTag(phi ssa.ID) {
	table := s.tags.arrived
	for _, pred := range s.f.Blocks[s.block].Preds {
		if !s.blocks[pred].visited {
			table, s.tags.loopPhis = s.tags.proven, append(s.tags.loopPhis, phi)
			break
		}
	}
	s.narrow(phi, s.tags.bounds(table, phi))
}

// learnBits takes note that the bits of a word under a mask are those of k.
func (s *simplifier) learnBits(id ssa.ID, mask, k uint64) {
	known := ranges.WithBits(k|^mask, k&mask)
	s.record(fact{subject: id}, known)
	if x, offset, ok := s.f.ConstOperand(id, ir.Add, ir.I64); ok && ranges.IsPowerOfTwo(mask+1) {
		id, known = x, ranges.WithBits((k-offset)|^mask, (k-offset)&mask)
		s.record(fact{subject: id}, known)
	}
	if v := &s.f.Values[id]; v.Op == ssa.ToWord {
		s.record(fact{subject: v.Args[0]}, s.tags.of(known))
	}
}
