package frame_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
)

func TestTableLayouts(t *testing.T) {
	const all = ^uint64(0)
	big := make([]bool, 66)
	big[1], big[64] = true, true
	for name, c := range map[string]struct {
		got  []byte
		want []uint64
	}{
		"plain":    {frame.InfoTable(&ir.InfoTable{Ptrs: 1, NPtrs: 2, ClosureType: 15}), []uint64{2<<32 | 1, 15}},
		"selector": {frame.InfoTable(&ir.InfoTable{Kind: ir.InfoSelector, Offset: 3, ClosureType: 22}), []uint64{3, 22}},
		"function": {frame.InfoTable(&ir.InfoTable{Kind: ir.InfoFun, FunType: 5, Arity: 1, ClosureType: 8}), []uint64{1<<32 | 5, 0, 8}},
		"constructor": {
			frame.InfoTable(&ir.InfoTable{Kind: ir.InfoConstr, Ptrs: 1, Tag: 7, ClosureType: 1, Description: "AAAAAAAA"}),
			[]uint64{0x4141414141414141, 0, all - 39, 1, 7<<32 | 1},
		},
		"frame": {
			frame.InfoTable(&ir.InfoTable{Kind: ir.InfoRet, ClosureType: 34, Frame: []ir.Type{ir.I64, ir.GCPtr, ir.F32}}),
			[]uint64{0b101<<6 | 3, 34},
		},
		"largest small frame": {frame.AppendTable(nil, make([]bool, 58), 9, nil), []uint64{all&^63 | 58, 9<<32 | 30}},
		"big frame with a word": {
			frame.AppendTable(make([]byte, 8), big, 0, []byte{42, 7: 0}),
			[]uint64{0, 66, all &^ 2, 0b10, 42, all - 47, 31},
		},
	} {
		var got []uint64
		for word := range slices.Chunk(c.got, 8) {
			got = append(got, binary.LittleEndian.Uint64(word))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %#x, want %#x", name, got, c.want)
		}
	}
}
