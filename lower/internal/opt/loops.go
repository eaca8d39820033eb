package opt

import (
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Loops yields the loops that may be worth the work, inner ones first. It starts with PrepareLoops. The
// caller may add values and blocks, and must not commit or invalidate before the walk is over.
func (o *Optimizer) Loops(yield func(*loops.Loop) bool) {
	f := o.Func
	o.PrepareLoops()
	o.Waits.Reset()
	forest := o.Analyses.Loops()
	for id := len(forest) - 1; id > 0; id-- {
		header := &f.Blocks[forest[id].Header]
		if reason := whyLeftAlone(&forest[id], header); reason != "" {
			o.Missed(&forest[id], "optimised", reason)
			continue
		}

		o.current = forest[id]
		o.current.FindLatch(f) // work on an inner loop may have split it, or added another
		if !yield(&o.current) {
			return
		}
	}
}

func whyLeftAlone(l *loops.Loop, header *ssa.Block) string {
	switch {
	case l.Height >= loops.MaxHeight:
		return "the loop has too many levels of others inside it"
	case header.Cold:
		return "the loop is on a path that rarely runs"
	case len(header.Preds) > ssa.MaxJoin:
		return "too many branches lead back to the top of the loop"
	}
	return ""
}

// PrepareLoops gives each loop a preheader, and sees that no dead code is left.
func (o *Optimizer) PrepareLoops() {
	f := o.Func
	blocks := len(f.Blocks)
	for i := 1; i < len(f.Loops); i++ {
		l := &f.Loops[i]
		above := &f.Blocks[f.Blocks[l.Header].Idom]
		if above.Kind != ssa.Goto || above.Succs[0] != l.Header {
			f.InsertPreheader(l)
		}
	}

	if len(f.Blocks) > blocks {
		o.Invalidate(ssa.ChangedGraph)
		o.pending |= ssa.ChangedGraph
	}

	o.removeAnyDead()
}

// RunsBriefly reports whether a loop makes no more than `most` iterations, by a profile of its latch or by
// the evident bounds of its ends.
func (o *Optimizer) RunsBriefly(c *scev.CountedLoop, most int64) bool {
	const depth = 3
	if c.Measured != 0 && c.Measured <= float32(most) {
		return true
	}
	span := ranges.Evident(o.Func, c.Start, depth).Union(ranges.Evident(o.Func, c.Limit, depth))
	return uint64(span.High-span.Low) <= uint64(most*max(c.Stride, -c.Stride))
}
