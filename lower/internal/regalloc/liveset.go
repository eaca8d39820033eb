package regalloc

import (
	"math/bits"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// valueSet holds values that outlive their block, a group to a word, in the order of the groups.
// Neighbouring blocks have nearly the same ones live, so each pass visits only the difference.
type valueSet []valueWord

type valueWord struct {
	members uint64
	first   int // the group's place in Allocator.grouped
}

// findLiveSets finds the values that are live on entry to each block.
func (a *Allocator) findLiveSets() {
	grouped, n := grow.Emptied(a.grouped, len(a.values))[:len(a.values)], 0
	for v := range a.values {
		state := &a.values[v]
		grouped[n] = mach.VReg(v)
		n += int(state.outlivesBlock & one(state.defBlock != ssa.NoBlock))
	}
	a.grouped = grouped[:n]
	a.liveness.Reset(a.ssa)
	for first := 0; first < n; first += ssa.GroupSize {
		for i, v := range grouped[first:min(n, first+ssa.GroupSize)] {
			state := &a.values[v]
			a.liveness.Assign(state.defBlock, 1<<i)
			for _, u := range a.uses[state.useStart : state.useEnd+state.keeps] {
				if u.block != state.defBlock {
					a.liveness.Read(u.block, 1<<i)
				}
			}
		}
		a.addGroup(first)
	}
}

// one turns a condition into a number. The loops over every operand use it in place of branches,
// which would be hard to predict.
func one(b bool) (n uint8) {
	if b {
		n = 1
	}
	return n
}

func (a *Allocator) addGroup(first int) {
	a.liveness.Solve()
	for id := range a.liveness.Touched {
		if live := a.liveness.Blocks[id].In; live != 0 {
			a.blocks[id].liveIn = append(a.blocks[id].liveIn, valueWord{live, first})
		}
	}
	a.liveness.NextGroup()
}

// without visits the values of set that are not in other.
func (a *Allocator) without(set, other valueSet, visit func(mach.VReg)) {
	for _, word := range set {
		for ; len(other) > 0 && other[0].first <= word.first; other = other[1:] {
			if other[0].first == word.first {
				word.members &^= other[0].members
			}
		}
		for ; word.members != 0; word.members &= word.members - 1 {
			visit(a.grouped[word.first+bits.TrailingZeros64(word.members)])
		}
	}
}

// markLiveIn sets `live` in just the values that are live on entry to a block.
func (a *Allocator) markLiveIn(id ssa.BlockID) {
	set := a.blocks[id].liveIn
	a.without(a.marked, set, func(v mach.VReg) { a.values[v].live = false })
	a.without(set, a.marked, func(v mach.VReg) { a.values[v].live = true })
	a.marked = set
}
