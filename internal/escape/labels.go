package escape

import "github.com/cmmc/cmmc/internal/ir"

// Label says where in its block of data a symbol stands. It is zero for any other symbol.
type Label struct {
	// Before and After count the bytes of the block on each side, less any padding.
	Before, After int64
	// Protectable says that the block is aligned to a page, so the program may well mprotect it.
	Protectable bool
	// Unshared says that the labels of the block serve only as constant addresses of loads and stores.
	Unshared bool
	// Hidden says the same of the whole section, so that no pointer reaches the block.
	Hidden bool
}

// Holds reports whether the block has all the bytes from low up to high, counted from the label.
func (l *Label) Holds(low, high int64) bool { return -l.Before <= low && high <= l.After }

func placeLabels(m *ir.Module) []Label {
	const leastPageSize = 4096
	labels := make([]Label, len(m.Symbols))
	for _, data := range m.Data {
		size, protectable := int64(0), false
		for i := range data.Items {
			switch item := &data.Items[i]; item.Kind {
			case ir.ItemLabel:
				labels[item.Symbol].Before = size
			case ir.ItemAlign:
				protectable = protectable || item.Value >= leastPageSize
			default:
				size += int64(item.MaxSize())
			}
		}
		for i := range data.Items {
			if item := &data.Items[i]; item.Kind == ir.ItemLabel {
				label := &labels[item.Symbol]
				label.After, label.Protectable = size-label.Before, protectable
			}
		}
	}
	return labels
}
