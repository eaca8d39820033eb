package dwarf

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
)

// writeThreadData gives a type to each thread-local label. The entries have no location, so gdb takes that from the
// ELF symbol of the same name. That also serves loaded code, whose data lies in another file than its description.
func (w *infoWriter) writeThreadData() {
	for _, s := range w.object.Symbols {
		if s.Section != object.ThreadData || s.Size == 0 {
			continue
		}
		const isExternal = 1
		t := w.typeOfSize(s.Size)
		w.bytes(threadDataEntry)
		w.text(s.Name)
		w.word(t)
		w.bytes(isExternal)
	}
}

// typeOfSize returns the widest integer type that divides a size, or else writes an array of that.
func (w *infoWriter) typeOfSize(size int64) int64 {
	var element ir.Type
	for _, t := range []ir.Type{ir.I8, ir.I16, ir.I32, ir.I64} {
		if size%int64(t.Size()) == 0 {
			element = t
		}
	}
	count, elementEntry := size/int64(element.Size()), w.types[element.String()]
	if count == 1 {
		return elementEntry
	}
	entry := w.here()
	w.bytes(arrayEntry)
	w.word(elementEntry)
	w.bytes(boundsEntry)
	w.unsigned(count)
	w.bytes(endOfChildren)
	return entry
}
