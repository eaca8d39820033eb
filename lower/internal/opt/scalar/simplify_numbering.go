package scalar

import (
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/ssa"
)

// The simplifier keeps the available values in a hash table, and drops each when it leaves its scope.

// maxChain is how many of a bucket's values, newest first, a search looks at. The users of one value share few buckets.
const maxChain = 8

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
	for link, n := s.inScope(head), 0; *link != 0 && n < maxChain; link, n = s.inScope(&s.values[*link].next), n+1 {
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
	if old != 0 && (s.values[old].epoch == s.memory.epoch || !memory.FollowsRounding(s.f, &s.f.Values[id])) {
		return old
	}
	s.values[id].epoch = s.memory.epoch
	s.publish(id, old, link)
	s.code = append(s.code, id)
	return id
}
