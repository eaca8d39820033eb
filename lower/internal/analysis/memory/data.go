package memory

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// IsReadOnly reports whether a load reads a section that never changes.
func IsReadOnly(f *ssa.Func, load *ssa.Value) bool {
	label := labelOf(f, load)
	return label != 0 && IsConstantData(f, label)
}

// IsConstantData reports whether a label is in a section that never changes.
func IsConstantData(f *ssa.Func, label ir.SymbolID) bool {
	section := blockOf(f, label).Section
	return section == ir.ROData || section == ir.RelROData
}

func blockOf(f *ssa.Func, label ir.SymbolID) *ir.Data {
	return f.Module.Data[f.Module.Symbols[label].Index]
}

// ItemAt finds the item that holds all of some bytes at a constant address, and where in it they start.
func ItemAt(f *ssa.Func, id ssa.ID, offset int64, width int) (*ir.Item, int64) {
	const maxItems = 128
	address, m := &f.Values[id], f.Module
	if address.Op != ssa.Symbol || m.Symbols[address.Symbol()].Kind != ir.DataSymbol {
		return nil, 0
	}
	items := m.Data[m.Symbols[address.Symbol()].Index].Items
	found := false
	offset += address.Aux
	for i := 0; i < min(len(items), maxItems) && offset >= 0; i++ {
		item, size := &items[i], int64(ir.WordSize)
		switch {
		case item.Kind == ir.ItemLabel:
			found = found || item.Symbol == address.Symbol()
			continue
		case !found:
			continue
		case item.Kind == ir.ItemNumber:
			size = int64(item.Type.Size())
		case item.Kind == ir.ItemZeros:
			size = int64(item.Value)
		case item.Kind == ir.ItemBytes:
			size = int64(len(item.Bytes))
		case item.Kind != ir.ItemAddress:
			return nil, 0
		}
		if offset+int64(width) <= size {
			return item, offset
		}
		offset -= size
	}
	return nil, 0
}
