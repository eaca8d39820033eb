package opt

import (
	"slices"

	"github.com/cmmc/cmmc/lower/ssa"
)

const maxUnswitchedSize = 64

// unswitch gives each side of a branch that goes the same way on every trip a loop of its own.
func (o *Optimizer) unswitch(l *loop) {
	f := o.f
	at := slices.IndexFunc(l.blocks(f), func(id ssa.BlockID) bool {
		b := &f.Blocks[id]
		return b.Kind == ssa.If && !l.varies(f, b.Control) && b.Frequency >= f.Blocks[l.Header].Frequency/2
	})
	if at < 0 {
		return
	}
	id := l.blocks(f)[at]
	test, likely := f.Blocks[id].Control, f.Blocks[id].Likely
	f.Blocks[id].Control = f.Int(0)
	yes, no := f.NewBlock(), f.NewBlock()
	o.enterCopy(l, no)
	f.Blocks[id].Control = f.Int(1)
	makeGoto(&f.Blocks[yes], l.Header)
	renamePred(f, l.Header, l.preheader, yes)
	branch(f, l.preheader, test, yes, no)
	f.Blocks[l.preheader].Likely = likely
	for _, way := range [...]ssa.BlockID{yes, no} {
		b := &f.Blocks[way]
		b.Stmt, b.Preds = f.Blocks[id].Stmt, append(b.Preds, l.preheader)
	}
}
