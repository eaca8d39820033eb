package primitive

import "github.com/cmmc/cmmc/internal/ir"

// jumpToReplacement starts a replaceable procedure. The test is part of its body, and so of each inlined copy.
func (b *builder) jumpToReplacement() {
	slot := b.addData(b.name()+ir.ReplacementSuffix, ir.BSS, ir.WordSize, ir.Item{Kind: ir.ItemZeros, Value: ir.WordSize})
	b.m.Symbols[slot].Static = false
	replacement := b.atomic(ir.PrimAtomicLoad, ir.I64, ir.Acquire, b.symbol(slot))
	b.rarely(replacement, func() { b.jumpWithParams(replacement) })
}
