package ssa

import (
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// To the optimiser, `goto *address` is a switch on the LabelNumber of the address, which it may copy, merge
// or turn into branches like any other. Only afterwards is it settled what the address of a label is.

// LabelSpacing is the distance between the words that stand for labels whose addresses are not those of code.
const LabelSpacing = ir.WordSize

// LowerDispatch removes every LabelNumber. If only one is left, and its only use is a switch, that switch gets
// a table that is ByAddress, and the address of a label is that of the code for its case. Otherwise no one
// place could serve, so each label stands for a word in a row of them, and its number is computed.
func (f *Func) LowerDispatch() {
	if len(f.Proc.Addressed) == 0 {
		return
	}
	numbers := f.labelNumbers()
	if len(numbers) == 1 {
		if b := f.soleSwitchOn(numbers[0]); b != nil {
			table := *b.Table
			table.ByAddress = true
			// With no statement, each copy of the jump counts as part of the goto that it follows.
			b.Table, b.Control, b.Stmt = &table, f.Values[numbers[0]].Args[0], NoStmt
			in := &f.Blocks[f.Values[numbers[0]].Block]
			in.Code = slices.DeleteFunc(in.Code, func(id ID) bool { return id == numbers[0] })
			return
		}
	}
	for _, id := range numbers {
		v := f.Values[id]
		first := f.SymbolPlus(f.Proc.Addressed[0].Symbol, 0)
		offset := f.NewValue(Value{Op: ir.Sub, Type: ir.I64, Block: v.Block, Stmt: v.Stmt, Args: [3]ID{v.Args[0], first}})
		in := &f.Blocks[v.Block]
		in.Code = slices.Insert(in.Code, slices.Index(in.Code, id), offset)
		v.Op, v.Args = ir.ShrL, [3]ID{offset, f.Int(uint64(bits.TrailingZeros(LabelSpacing)))}
		f.Values[id] = v
	}
}

func (f *Func) labelNumbers() (numbers []ID) {
	for _, block := range f.Order {
		for _, id := range f.Blocks[block].Code {
			if f.Values[id].Op == LabelNumber {
				numbers = append(numbers, id)
			}
		}
	}
	return numbers
}

// soleSwitchOn returns the switch that is the only use of a value, or nil.
func (f *Func) soleSwitchOn(value ID) (sole *Block) {
	uses := func(id ID) bool { return slices.Contains(f.Args(&f.Values[id]), value) }
	for _, block := range f.Order {
		b := &f.Blocks[block]
		if slices.ContainsFunc(b.Phis, uses) || slices.ContainsFunc(b.Code, uses) {
			return nil
		}
		if b.Control != value {
			continue
		}
		if sole != nil || b.Kind != Switch {
			return nil
		}
		sole = b
	}
	return sole
}
