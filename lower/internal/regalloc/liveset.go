package regalloc

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A set of live values is a sparse bit set. Neighbouring blocks have nearly the same values live, so each
// walk visits only the difference between two sets. For the same reason a procedure with very many values
// cuts its sets into pages, which neighbours share: otherwise they would take values times blocks of memory.

// pageSize is how many values a page covers.
const pageSize = 16 * ssa.GroupSize

// valueSet holds values that outlive their block.
type valueSet struct {
	pages []span      // in liveSets.words, in order; none is empty
	last  []valueWord // the last page, which is the only one in most procedures
}

// valueWord is the members of a set among one group of values.
type valueWord struct {
	members uint64
	first   int32 // the group's place in liveSets.grouped
}

type liveSets struct {
	solver  ssa.Liveness
	grouped []mach.VReg // the values that a valueSet can hold
	words   []valueWord
	filled  []ssa.BlockID // the blocks whose sets have words in the page being built

	marked *valueSet             // the values whose `live` is set
	count  [abi.NumClasses]int32 // of those, once allocation has begun
}

var noValues valueSet

// findLiveSets finds the values that are live on entry to each block.
func (a *Allocator) findLiveSets() {
	l := &a.live
	l.grouped = grow.Emptied(l.grouped, len(a.values))
	for v := range a.values {
		if state := &a.values[v]; state.outlivesBlock && state.defBlock != ssa.NoBlock {
			l.grouped = append(l.grouped, mach.VReg(v))
		}
	}
	l.words, l.filled = l.words[:0], l.filled[:0]
	l.solver.Reset(a.ssa)
	for first := 0; first < len(l.grouped); first += ssa.GroupSize {
		if first > 0 && first%pageSize == 0 {
			a.closePage()
		}
		a.addGroup(first)
	}
}

func (a *Allocator) addGroup(first int) {
	l := &a.live
	for i, v := range l.grouped[first:min(len(l.grouped), first+ssa.GroupSize)] {
		state := &a.values[v]
		l.solver.Assign(state.defBlock, 1<<i)
		for _, u := range a.uses[state.useStart : state.useEnd+state.keeps] {
			if u.block != state.defBlock {
				l.solver.Read(u.block, 1<<i)
			}
		}
	}
	l.solver.Solve()
	for id := range l.solver.Touched {
		if members := l.solver.Blocks[id].In; members != 0 {
			set := &a.blocks[id].liveIn
			if len(set.last) == 0 {
				l.filled = append(l.filled, id)
			}
			set.last = append(set.last, valueWord{members, int32(first)})
		}
	}
	l.solver.NextGroup()
}

// closePage moves the last page of every set among its shared ones.
func (a *Allocator) closePage() {
	l := &a.live
	var page span
	for _, id := range l.filled {
		set := &a.blocks[id].liveIn
		if !slices.Equal(set.last, l.wordsOf(page)) {
			page = span{int32(len(l.words)), int32(len(l.words) + len(set.last))}
			l.words = append(l.words, set.last...)
		}
		set.pages = append(set.pages, page)
		set.last = set.last[:0]
	}
	l.filled = l.filled[:0]
}

func (l *liveSets) wordsOf(page span) []valueWord { return l.words[page.start:page.end] }

func (l *liveSets) numberOf(page span) int32 { return l.words[page.start].first / pageSize }

// has reports whether v is in a set.
func (l *liveSets) has(set *valueSet, v mach.VReg) bool {
	place, isGrouped := slices.BinarySearch(l.grouped, v)
	if !isGrouped {
		return false
	}
	words := set.last
	page, isShared := slices.BinarySearchFunc(set.pages, int32(place/pageSize), func(page span, number int32) int {
		return cmp.Compare(l.numberOf(page), number)
	})
	if isShared {
		words = l.wordsOf(set.pages[page])
	}
	bit := place % ssa.GroupSize
	return slices.ContainsFunc(words, func(word valueWord) bool {
		return int(word.first) == place-bit && word.members&(1<<bit) != 0
	})
}

// without visits the values of set that are not in other.
func (l *liveSets) without(set, other *valueSet, visit func(mach.VReg)) {
	others := other.pages
	for _, page := range set.pages {
		var counterpart span
		for len(others) > 0 && l.numberOf(others[0]) <= l.numberOf(page) {
			counterpart, others = others[0], others[1:]
		}
		if counterpart != page {
			l.wordsWithout(l.wordsOf(page), l.wordsOf(counterpart), visit)
		}
	}
	l.wordsWithout(set.last, other.last, visit)
}

func (l *liveSets) wordsWithout(words, others []valueWord, visit func(mach.VReg)) {
	for _, word := range words {
		for ; len(others) > 0 && others[0].first <= word.first; others = others[1:] {
			if others[0].first == word.first {
				word.members &^= others[0].members
			}
		}
		for ; word.members != 0; word.members &= word.members - 1 {
			visit(l.grouped[int(word.first)+bits.TrailingZeros64(word.members)])
		}
	}
}

// markLiveIn sets `live` in just the values that are live on entry to a block.
func (a *Allocator) markLiveIn(id ssa.BlockID) {
	l, set := &a.live, &a.blocks[id].liveIn
	if l.marked == set {
		return
	}
	l.without(l.marked, set, func(v mach.VReg) {
		a.values[v].live = false
		l.count[a.values[v].class]--
	})
	l.without(set, l.marked, func(v mach.VReg) {
		a.values[v].live = true
		l.count[a.values[v].class]++
	})
	l.marked = set
}
