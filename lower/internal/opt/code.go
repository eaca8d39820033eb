package opt

import "github.com/cmmc/cmmc/lower/ssa"

// TakeCode empties a block, for the caller to fill again, and returns what it held.
func (o *Optimizer) TakeCode(id ssa.BlockID) []ssa.ID {
	b := &o.Func.Blocks[id]
	o.code, b.Code = append(o.code[:0], b.Code...), b.Code[:0]
	return o.code
}

// ExpandIn replaces the values of a block that suit by what expand computes at its end. That may split
// it, and returns the block that goes on.
func (o *Optimizer) ExpandIn(at ssa.BlockID, suits func(ssa.ID) bool, expand func(*ssa.Func, ssa.BlockID, ssa.Value) (ssa.BlockID, ssa.ID)) {
	for _, id := range o.TakeCode(at) {
		if !suits(id) {
			o.Func.MoveCode([]ssa.ID{id}, at)
			continue
		}
		var result ssa.ID
		at, result = expand(o.Func, at, o.Func.Values[id])
		o.Func.Replace(id, result)
	}
}

// MaxSymbolOffset bounds the constants that are folded into a symbol or an address.
const MaxSymbolOffset = 1 << 24
