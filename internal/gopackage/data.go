package gopackage

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/round"
)

// block is a section of data, laid out.
type block struct {
	object.Section
	name       string
	isWritable bool
	isUsed     bool
}

// dataLayout has the blocks of the modules in one file. They share the source's data, and each may add constants.
type dataLayout struct {
	m      *ir.Module // the latest
	blocks []*block
	byData map[*ir.Data]*block
	labels []object.Symbol
}

func (d *dataLayout) add(m *ir.Module) {
	if d.byData == nil {
		d.byData = map[*ir.Data]*block{}
	}
	d.m, d.labels = m, make([]object.Symbol, len(m.Symbols))
	for _, data := range m.Data {
		o := &object.Object{Symbols: d.labels}
		o.AddData(data, nil)
		if d.byData[data] != nil {
			continue
		}
		name := "data"
		isNamed := func(item ir.Item) bool { return item.Kind == ir.ItemLabel && isPlainName(m.Symbols[item.Symbol].Name) }
		if first := slices.IndexFunc(data.Items, isNamed); first >= 0 {
			name = m.Symbols[data.Items[first].Symbol].Name
		}
		b := &block{Section: o.Sections[object.SectionOf(data)], name: fmt.Sprintf("%s_%d", name, len(d.blocks)), isWritable: data.Section.IsWritable()}
		b.Size = round.Up(max(b.Len(), 1), b.Align) // Go's linker aligns a symbol by its size
		d.byData[data], d.blocks = b, append(d.blocks, b)
	}
}

func (d *dataLayout) blockOf(label ir.SymbolID) *block {
	return d.byData[d.m.Data[d.m.Symbols[label].Index]]
}

func isPlainName(name string) bool {
	isOther := func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	return name != "" && !unicode.IsDigit(rune(name[0])) && !strings.ContainsFunc(name, isOther)
}

// locate marks the block of a label as used.
func (d *dataLayout) locate(label ir.SymbolID) (b *block, offset int64) {
	b = d.blockOf(label)
	b.isUsed = true
	return b, d.labels[label].Offset
}

// usedBlocks includes those whose addresses the others hold.
func (d *dataLayout) usedBlocks() (used []*block) {
	for _, b := range d.blocks {
		if b.isUsed {
			used = append(used, b)
		}
	}
	for i := 0; i < len(used); i++ {
		for _, r := range used[i].Relocs {
			if b := d.blockOf(r.Symbol); !b.isUsed {
				b.isUsed, used = true, append(used, b)
			}
		}
	}
	return used
}
