//go:build linux && (amd64 || arm64)

package gosymbols

import (
	"encoding/binary"
	"unsafe"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/wire"
)

// function is a run of code from one line. Go sees each as a function of its own that has no frame.
type function struct {
	start uint32
	place
}

type place struct {
	name, file string
	line       int32
}

func functionsOf(o *object.Object) (functions []function) {
	for _, p := range o.Procs {
		for _, row := range p.Rows {
			symbol := p.Symbol
			if row.Inlined != 0 {
				symbol = p.Inlined[row.Inlined-1].Callee
			}
			at := place{name: o.Symbols[symbol].Shown(), line: row.Line}
			if int(row.File) < len(o.Files) {
				at.file = o.Files[row.File]
			}
			if len(functions) == 0 {
				functions = append(functions, function{0, at})
			} else if functions[len(functions)-1].place != at {
				functions = append(functions, function{uint32(o.Symbols[p.Symbol].Offset) + row.Offset, at})
			}
		}
	}
	return functions
}

// tables is the first fields of a module.
type tables struct {
	_         uintptr
	names     []byte
	units     []uint32 // for each function, the offset of its file
	files     []byte
	values    []byte // what varies with the address in a function
	records   []byte
	functions []entry // in order, and then the end of the code
	buckets   *bucket
}

type entry struct{ start, recordAt uint32 }

// record is the runtime's _func.
type record struct {
	start, name       uint32
	_                 [2]uint32
	frame, file, line uint32 // offsets in values
	_                 uint32
	unit              uint32
	_                 [2]uint32
}

// A bucket says from which function to search for an address in bucketBytes of code.
type bucket struct {
	first uint32
	_     [16]byte
}

const bucketBytes = 4096

func newTables(functions []function, codeBytes uint32) tables {
	t := tables{names: []byte{0}, values: []byte{0}} // the offset 0 means none
	offsets := map[string]uint32{}
	intern := func(text string) uint32 {
		if offsets[text] == 0 {
			offsets[text] = uint32(len(t.names))
			t.names = wire.AppendString(t.names, text)
		}
		return offsets[text]
	}
	zero := t.constant(0)
	records := make([]record, len(functions))
	for i, f := range functions {
		records[i] = record{start: f.start, name: intern(f.name), frame: zero, file: zero, line: t.constant(f.line), unit: uint32(i)}
		t.units = append(t.units, intern(f.file))
		t.functions = append(t.functions, entry{f.start, uint32(i) * uint32(unsafe.Sizeof(record{}))})
	}
	t.functions = append(t.functions, entry{start: codeBytes})
	t.files, t.records = t.names, unsafe.Slice((*byte)(unsafe.Pointer(&records[0])), len(records)*int(unsafe.Sizeof(record{})))

	var buckets []bucket
	for start, first := uint32(0), uint32(0); start < codeBytes; start += bucketBytes {
		for t.functions[first+1].start <= start {
			first++
		}
		buckets = append(buckets, bucket{first: first})
	}
	t.buckets = &buckets[0]
	return t
}

// constant adds a value that holds throughout a function: its difference from -1, for how long it holds, and an end.
func (t *tables) constant(value int32) (offset uint32) {
	const longerThanAny = 1 << 29
	offset = uint32(len(t.values))
	t.values = append(binary.AppendUvarint(binary.AppendVarint(t.values, int64(value)+1), longerThanAny), 0)
	return offset
}
