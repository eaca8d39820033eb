package interp

import (
	"github.com/cmmc/cmmc/internal/escape"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
)

// hiddenData is the bytes from a label to the end of a section whose address the program never takes.
// The optimiser assumes that no pointer leads there.
type hiddenData struct {
	first     string // the label
	low, high uint64
}

// findHiddenData notes the hidden sections of a module that is in memory.
func (im *image) findHiddenData(m *module, whole bool) {
	m.labels = escape.Survey(m.Module, whole)
	for _, section := range [...]object.SectionID{object.Data, object.BSS} {
		var data hiddenData
		for id, label := range m.labels {
			if !label.Hidden || im.Symbols[m.ids[id]].Section != section {
				continue
			}
			address := uint64(im.memory.Address(m.ids[id]))
			if data.low == 0 || address < data.low {
				data.first, data.low = m.Symbols[id].Name, address
			}
			data.high = max(data.high, address+uint64(label.After))
		}
		if data.low < data.high {
			im.hidden = append(im.hidden, data)
		}
	}
}

// accessed evaluates the address of a load or a store, which must not stray into hidden data.
func (m *machine) accessed(address ir.ExprID, t ir.Type) uint64 {
	at, r := m.eval(address), m.routine
	for i := range m.hidden {
		data := &m.hidden[i]
		if at >= data.high || at+uint64(t.Size()) <= data.low {
			continue
		}
		label, _ := escape.ConstantAddress(r.Proc, address)
		if label == 0 || !r.module.labels[r.Exprs[label].Symbol()].Hidden {
			panic(otherFault("stray access to the section of '" + data.first + "', whose address the program never takes"))
		}
	}
	return at
}
