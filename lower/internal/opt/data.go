package opt

import (
	"encoding/binary"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// isReadOnly reports whether a load reads a section that never changes.
func isReadOnly(f *ssa.Func, load *ssa.Value) bool {
	label := labelOf(f, load)
	return label != 0 && isConstantData(f, label)
}

func isConstantData(f *ssa.Func, label cmm.SymbolID) bool {
	section := blockOf(f, label).Section
	return section == cmm.ROData || section == cmm.RelROData
}

func blockOf(f *ssa.Func, label cmm.SymbolID) *cmm.Data {
	return f.Module.Data[f.Module.Symbols[label].Index]
}

// itemAt finds the item that holds all of some bytes at a constant address, and where in it they start.
func itemAt(f *ssa.Func, id ssa.ID, offset int64, width int) (*cmm.Item, int64) {
	const maxItems = 128
	address, m := &f.Values[id], f.Module
	if address.Op != ssa.Symbol || m.Symbols[address.Symbol()].Kind != cmm.DataSymbol {
		return nil, 0
	}
	items := m.Data[m.Symbols[address.Symbol()].Index].Items
	found := false
	offset += address.Aux
	for i := 0; i < min(len(items), maxItems) && offset >= 0; i++ {
		item, size := &items[i], int64(cmm.WordSize)
		switch {
		case item.Kind == cmm.ItemLabel:
			found = found || item.Symbol == address.Symbol()
			continue
		case !found:
			continue
		case item.Kind == cmm.ItemNumber:
			size = int64(item.Type.Size())
		case item.Kind == cmm.ItemZeros:
			size = int64(item.Value)
		case item.Kind == cmm.ItemBytes:
			size = int64(len(item.Bytes))
		case item.Kind != cmm.ItemAddress:
			return nil, 0
		}
		if offset+int64(width) <= size {
			return item, offset
		}
		offset -= size
	}
	return nil, 0
}

// constantLoaded is what a load reads from a constant address in read-only data, or 0.
func (s *simplifier) constantLoaded(v *ssa.Value) ssa.ID {
	if s.f.Values[v.Address()].Op != ssa.Symbol || v.From.Size() > cmm.WordSize || !isReadOnly(s.f, v) {
		return 0
	}
	switch item, at := itemAt(s.f, v.Address(), v.Aux, v.From.Size()); {
	case item == nil:
	case item.Kind == cmm.ItemZeros:
		return s.constant(v.From, 0)
	case item.Kind == cmm.ItemNumber:
		return s.constant(v.From, item.Value>>(8*at))
	case item.Kind == cmm.ItemBytes:
		var word [cmm.WordSize]byte
		copy(word[:], item.Bytes[at:])
		return s.constant(v.From, binary.LittleEndian.Uint64(word[:]))
	case v.From == cmm.I64 && item.Value < maxSymbolOffset:
		return s.symbol(item.Symbol, int64(item.Value))
	}
	return 0
}
