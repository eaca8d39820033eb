package primitive

import "github.com/cmmc/cmmc/internal/ir"

// jumpToReplacement starts a replaceable procedure. The test is part of its body, and so of each inlined copy.
func (b *builder) jumpToReplacement() {
	slot := b.addData(b.name()+ir.ReplacementSuffix, ir.BSS, ir.WordSize, ir.Item{Kind: ir.ItemZeros, Value: ir.WordSize})
	b.m.Symbols[slot].Static = false
	replacement := b.atomic(ir.PrimAtomicLoad, ir.I64, ir.Acquire, b.symbol(slot))
	b.rarely(replacement, func() {
		var args []value
		for _, param := range b.p.Params {
			args = append(args, b.local(param))
		}
		b.emitCall(ir.Stmt{Kind: ir.StmtJump}, ir.Call{Target: replacement, Args: args})
	})
}
