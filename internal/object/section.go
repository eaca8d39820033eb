package object

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/round"
)

// Len is the size of the section.
func (s *Section) Len() int64 { return max(s.Size, int64(len(s.Bytes))) }

// Extend adds size bytes that begin with contents, and returns their offset.
func (s *Section) Extend(contents []byte, size, align int64) int64 {
	start := round.Up(s.Len(), align)
	if len(contents) > 0 {
		s.Bytes = append(append(s.Bytes, make([]byte, start-int64(len(s.Bytes)))...), contents...)
	}
	s.Size, s.Align = start+size, max(s.Align, align)
	return start
}

// Append adds contents at the next multiple of align, and returns their offset.
func (s *Section) Append(contents []byte, align int64) int64 {
	return s.Extend(contents, int64(len(contents)), align)
}

// SectionOf puts data where it asks to be, unless the loader could not write its contents there.
func SectionOf(data *ir.Data) SectionID {
	relocated := slices.ContainsFunc(data.Items, func(item ir.Item) bool { return item.Kind == ir.ItemAddress })
	filled := relocated || slices.ContainsFunc(data.Items, func(item ir.Item) bool {
		return item.Kind == ir.ItemBytes || item.Kind == ir.ItemNumber
	})
	switch {
	case data.Section == ir.ThreadLocal:
		return ThreadData
	case data.Section == ir.BSS && !filled:
		return BSS
	case data.Section.IsWritable():
		return Data
	case relocated || data.Section == ir.RelROData:
		return RelROData
	case data.Section == ir.Text:
		return Text
	}
	return ROData
}

// AddData lays out a block of data, and defines its labels. ids gives the object's number for each
// of the module's symbols, and is nil if the numbers are the same.
func (o *Object) AddData(data *ir.Data, ids []SymbolID) {
	section := SectionOf(data)
	s := &o.Sections[section]
	start := s.Append(nil, ir.WordSize)
	var word [ir.WordSize]byte
	open := new(Symbol)
	for i := range data.Items {
		item := &data.Items[i]
		symbol := item.Symbol
		if ids != nil {
			symbol = ids[symbol]
		}
		switch item.Kind {
		case ir.ItemLabel:
			open.Size = s.Size - open.Offset
			open = &o.Symbols[symbol]
			open.Section, open.Offset = section, s.Size
		case ir.ItemNumber:
			s.Append(le.AppendUint64(word[:0], item.Value)[:item.Type.Size()], 1)
		case ir.ItemAddress:
			offset := s.Append(le.AppendUint64(word[:0], 0), 1)
			s.Relocs = append(s.Relocs, Reloc{Offset: offset, Addend: int64(item.Value), Symbol: symbol, Kind: Abs64})
		case ir.ItemBytes:
			s.Append([]byte(item.Bytes), 1)
		case ir.ItemZeros:
			s.Size += int64(item.Value)
		case ir.ItemAlign:
			s.Append(nil, int64(item.Value))
		}
	}
	open.Size = s.Size - open.Offset
	if data.Section == ir.Roots && s.Size > start {
		o.AddSymbol(Symbol{Name: rootsSymbol, Section: section, Local: true, Offset: start, Size: s.Size - start})
	}
}
