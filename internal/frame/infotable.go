package frame

import "github.com/cmmc/cmmc/internal/ir"

// standardTableSize is that of the layout word, the closure type and the tag, which end every table.
const standardTableSize = -LayoutAt

// InfoTable returns all that lies in front of a procedure's entry, in GHC's layout. It refers to
// nothing outside itself, and its length is a multiple of 8.
func InfoTable(t *ir.InfoTable) []byte {
	var table []byte
	layout, tag := halves(t.Ptrs, t.NPtrs), uint32(0)
	switch t.Kind {
	case ir.InfoRet:
		pointers := make([]bool, len(t.Frame))
		for i, field := range t.Frame {
			pointers[i] = field == ir.GCPtr
		}
		return appendTable(nil, pointers, t.ClosureType, 0, nil)
	case ir.InfoConstr:
		table = append([]byte(t.Description), make([]byte, ir.WordSize-len(t.Description)%ir.WordSize)...)
		table = le.AppendUint64(table, offsetBack(len(table)+ir.WordSize+standardTableSize))
		tag = t.Tag
	case ir.InfoFun:
		table = le.AppendUint64(table, halves(t.FunType, t.Arity))
	case ir.InfoSelector:
		layout = t.Offset
	}
	return le.AppendUint64(le.AppendUint64(table, layout), halves(t.ClosureType, tag))
}

// offsetBack is a field that points n bytes before the entry, whether read as 32 bits or as 64.
func offsetBack(n int) uint64 { return uint64(-n) }

func halves(low, high uint32) uint64 { return uint64(low) | uint64(high)<<32 }
