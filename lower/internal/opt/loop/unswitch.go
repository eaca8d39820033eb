package loop

import (
	"slices"

	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

const maxUnswitchedSize = 64

// unswitch gives each side of a branch that goes the same way on every iteration a loop of its own.
func unswitch(o *opt.Optimizer, l *loops.Loop) {
	f := o.Func
	at := slices.IndexFunc(l.Blocks(f), func(id ssa.BlockID) bool {
		b := &f.Blocks[id]
		return b.Kind == ssa.If && !l.Varies(f, b.Control) && b.Frequency >= f.Blocks[l.Header].Frequency/2
	})
	if at < 0 {
		return
	}
	o.Did(l, "unswitched", "made a copy of the loop for each side of a branch that always goes the same way")
	id := l.Blocks(f)[at]
	test, bias := f.Blocks[id].Control, f.Blocks[id].Bias
	f.Blocks[id].Control = f.Int(0)
	g := guardClone(o, l, f.Blocks[id].Stmt)
	f.Blocks[id].Control = f.Int(1)
	g.bias = bias
	g.Require(test)
	enterLoop(f, l, g.Block)
}
