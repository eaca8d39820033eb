package ssa

import (
	"math/bits"

	"github.com/cmmc/cmmc/internal/grow"
)

// GroupSize is how many variables a Liveness follows at once.
const GroupSize = 64

// Liveness finds the blocks in which a group of variables, one to a bit, are live. Its cost is in
// proportion to those blocks, not to the procedure.
type Liveness struct {
	f       *Func
	Blocks  []LiveBits // by BlockID
	touched indexSet
	pending indexSet
}

// LiveBits is what a block does with the variables of a group.
type LiveBits struct{ In, Assigned uint64 }

// indexSet is a set of places in Func.Order, all of which lie in words[low:high].
type indexSet struct {
	words     []uint64
	low, high int32
}

func (s *indexSet) reset(blocks int) {
	s.words = grow.Cleared(s.words, blocks/64+1)
	s.low, s.high = int32(len(s.words)), 0
}

func (s *indexSet) add(i int32) {
	s.words[i>>6] |= 1 << (i & 63)
	s.low, s.high = min(s.low, i>>6), max(s.high, i>>6+1)
}

// Reset prepares for the first group of an analysed procedure.
func (l *Liveness) Reset(f *Func) {
	l.f, l.Blocks = f, grow.Cleared(l.Blocks, len(f.Blocks))
	l.touched.reset(len(f.Order))
	l.pending.reset(len(f.Order))
}

// Assign notes that b assigns the variables.
func (l *Liveness) Assign(b BlockID, variables uint64) {
	l.Blocks[b].Assigned |= variables
	l.touched.add(l.f.Blocks[b].Index)
}

// Read notes that b reads the variables before it assigns them.
func (l *Liveness) Read(b BlockID, variables uint64) {
	l.Blocks[b].In |= variables
	l.pending.add(l.f.Blocks[b].Index)
}

// Solve spreads the reads backwards to the assignments, taking the last block first so that few are
// visited twice.
func (l *Liveness) Solve() {
	f, pending := l.f, &l.pending
	for pending.low < pending.high {
		word := &pending.words[pending.high-1]
		if *word == 0 {
			pending.high--
			continue
		}
		bit := int32(bits.Len64(*word) - 1)
		*word &^= 1 << bit
		index := (pending.high-1)*64 + bit
		l.touched.add(index)
		id := f.Order[index]
		live := l.Blocks[id].In
		for _, pred := range f.Blocks[id].Preds {
			if more := live &^ (l.Blocks[pred].In | l.Blocks[pred].Assigned); more != 0 {
				l.Read(pred, more)
			}
		}
	}
	pending.low, pending.high = int32(len(pending.words)), 0
}

// Touched visits, in order, the blocks in which any of the group is live or assigned.
func (l *Liveness) Touched(visit func(BlockID) bool) {
	for i := l.touched.low; i < l.touched.high; i++ {
		for word := l.touched.words[i]; word != 0; word &= word - 1 {
			if !visit(l.f.Order[int(i)*64+bits.TrailingZeros64(word)]) {
				return
			}
		}
	}
}

// NextGroup forgets the present group.
func (l *Liveness) NextGroup() {
	for id := range l.Touched {
		l.Blocks[id] = LiveBits{}
	}
	touched := &l.touched
	clear(touched.words[min(touched.low, touched.high):touched.high])
	touched.low, touched.high = int32(len(touched.words)), 0
}
