package object

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/round"
)

func (s *Section) size() int64 { return max(s.Size, int64(len(s.Bytes))) }

// extend adds size bytes that begin with contents, and returns their offset.
func (s *Section) extend(contents []byte, size, align int64) int64 {
	start := round.Up(s.size(), align)
	if len(contents) > 0 {
		s.Bytes = append(append(s.Bytes, make([]byte, start-int64(len(s.Bytes)))...), contents...)
	}
	s.Size, s.Align = start+size, max(s.Align, align)
	return start
}

// Append adds contents at the next multiple of align, and returns their offset.
func (s *Section) Append(contents []byte, align int64) int64 {
	return s.extend(contents, int64(len(contents)), align)
}

// SectionOf puts data where it asks to be, unless the loader could not write its contents there.
func SectionOf(data *cmm.Data) SectionID {
	relocated := slices.ContainsFunc(data.Items, func(item cmm.Item) bool { return item.Kind == cmm.ItemAddress })
	filled := relocated || slices.ContainsFunc(data.Items, func(item cmm.Item) bool {
		return item.Kind == cmm.ItemBytes || item.Kind == cmm.ItemNumber
	})
	switch {
	case data.Section == cmm.BSS && !filled:
		return BSS
	case data.Section == cmm.BSS || data.Section == cmm.DataSection:
		return Data
	case relocated || data.Section == cmm.RelROData:
		return RelROData
	case data.Section == cmm.Text:
		return Text
	}
	return ROData
}

// AddData lays out a block of data, and defines its labels. ids gives the object's number for each
// of the module's symbols, and is nil if the numbers are the same.
func (o *Object) AddData(data *cmm.Data, ids []SymbolID) {
	section := SectionOf(data)
	s := &o.Sections[section]
	s.Append(nil, cmm.WordSize)
	var word [cmm.WordSize]byte
	open := new(Symbol)
	for i := range data.Items {
		item := &data.Items[i]
		symbol := item.Symbol
		if ids != nil {
			symbol = ids[symbol]
		}
		switch item.Kind {
		case cmm.ItemLabel:
			open.Size, open = s.Size-open.Offset, &o.Symbols[symbol]
			open.Section, open.Offset = section, s.Size
		case cmm.ItemNumber:
			s.Append(le.AppendUint64(word[:0], item.Value)[:item.Type.Size()], 1)
		case cmm.ItemAddress:
			offset := s.Append(le.AppendUint64(word[:0], 0), 1)
			s.Relocs = append(s.Relocs, Reloc{Offset: offset, Addend: int64(item.Value), Symbol: symbol, Kind: Abs64})
		case cmm.ItemBytes:
			s.Append([]byte(item.Bytes), 1)
		case cmm.ItemZeros:
			s.Size += int64(item.Value)
		case cmm.ItemAlign:
			s.Append(nil, int64(item.Value))
		}
	}
	open.Size = s.Size - open.Offset
}
