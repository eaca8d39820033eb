package portable

import (
	"encoding/binary"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/round"
)

func (o *Object) addBytes(bytes []byte) {
	last := len(o.Pieces) - 1
	switch {
	case len(bytes) == 0:
	case last >= 0 && o.Pieces[last].Symbol == nil && o.Pieces[last].End() == o.Size:
		o.Pieces[last].Bytes = append(o.Pieces[last].Bytes, bytes...)
	default:
		o.Pieces = append(o.Pieces, Piece{Offset: o.Size, Bytes: append([]byte(nil), bytes...)})
	}
	o.Size += int64(len(bytes))
}

func (o *Object) addNumber(n uint64, size int) {
	o.addBytes(binary.LittleEndian.AppendUint64(nil, n)[:size])
}

func (o *Object) addAddress(s *Symbol, addend int64) {
	o.Pieces = append(o.Pieces, Piece{Offset: o.Size, Symbol: s, Addend: addend})
	o.Size += ir.WordSize
}

// addZeros writes out a short gap, so that strings and their padding make one piece.
func (o *Object) addZeros(count int64) {
	if count < ir.WordSize && len(o.Pieces) > 0 {
		o.addBytes(make([]byte, count))
	} else {
		o.Size += count
	}
}

func (o *Object) alignTo(align int64) {
	o.Align = max(o.Align, align)
	o.addZeros(round.Up(o.Size, align) - o.Size)
}

// newTable starts one whose rows are an address and a number.
func newTable(name string) *Object { return &Object{Name: name, Align: ir.WordSize} }

func (o *Object) addRow(s *Symbol, number int64) {
	o.addAddress(s, 0)
	o.addNumber(uint64(number), ir.WordSize)
}

// endTable adds a row of zeros.
func (o *Object) endTable() *Symbol {
	o.addZeros(2 * ir.WordSize)
	return &Symbol{Object: o}
}

// RootTable has a row for each block of roots, with its number of words.
func (p *Part) RootTable() *Symbol {
	table := newTable("roots")
	for _, b := range p.blocks {
		if b.data.Section == ir.Roots && b.size > 0 {
			table.addRow(b.start, b.size/ir.WordSize)
		}
	}
	return table.endTable()
}

// VariableTable has a row for each label of writable data, with the number of bytes that follow it, up to a limit.
func (p *Part) VariableTable(reach int64) *Symbol {
	table := newTable("variables")
	for _, b := range p.blocks {
		o := b.start.Object
		for _, item := range b.data.Items {
			if item.Kind == ir.ItemLabel && o.Writable && !o.ThreadLocal {
				table.addRow(p.Symbols[item.Symbol], min(reach, o.Size-p.Symbols[item.Symbol].Offset))
			}
		}
	}
	return table.endTable()
}

// dataBlock says where a block of data lies.
type dataBlock struct {
	data  *ir.Data
	start *Symbol
	size  int64
}

// layOutData makes one object of each section, since a program may step from a block into its neighbour.
func (u *unit) layOutData() (blocks []dataBlock) {
	for _, data := range u.Data {
		for _, item := range data.Items {
			if item.Kind == ir.ItemLabel {
				u.symbols[item.Symbol] = new(Symbol)
			}
		}
	}
	var sections [object.NumSections]*Object
	for _, data := range u.Data {
		id := object.SectionOf(data)
		if sections[id] == nil {
			sections[id] = &Object{Name: "section", Writable: data.Section.IsWritable(), ThreadLocal: id == object.ThreadData}
		}
		o := sections[id]
		o.alignTo(ir.WordSize)
		start := &Symbol{Object: o, Offset: o.Size}
		for i := range data.Items {
			u.addItem(o, &data.Items[i])
		}
		blocks = append(blocks, dataBlock{data, start, o.Size - start.Offset})
	}
	return blocks
}

func (u *unit) addItem(o *Object, item *ir.Item) {
	switch item.Kind {
	case ir.ItemLabel:
		*u.symbols[item.Symbol] = Symbol{Object: o, Offset: o.Size}
	case ir.ItemNumber:
		o.addNumber(item.Value, item.Type.Size())
	case ir.ItemAddress:
		o.addAddress(u.symbols[item.Symbol], int64(item.Value))
	case ir.ItemBytes:
		o.addBytes([]byte(item.Bytes))
	case ir.ItemZeros:
		o.addZeros(int64(item.Value))
	case ir.ItemAlign:
		o.alignTo(int64(item.Value))
	}
}
