package object

import (
	"math/bits"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/wire"
)

// rowTableSymbol names the read-only table from which a program finds its own procedures and lines.
// An executable that refers to it gets one, and rts/report/rows.cmm reads it.
//
// There is a row for nearly every instruction, so the table codes each as its difference from the one
// before, in about two bytes. Offsets count from the table's start.
//
//	header     int32 offset of the code (Text), int32 number of procedures
//	index      for each procedure, in address order: int32 start within Text, int32 offset of its record
//	names      of files and procedures, each with a NUL; a name or a file is given by its offset
//	then, for each procedure, as codes in a stream of bits:
//	calls      callee, file and line, as differences from the call before; how many calls back the
//	           enclosing one is, or 0
//	record     at a whole byte: size, name, how many bytes before it the calls start
//	rows       distance from the row before; a mask of the fields that change; the difference in each
//	           of those; the difference in line, less 1
//	end        the distance from the last row to the end of the procedure
//
// A code is exponential-Golomb, of the order that suits its field: see [bitWriter.unsigned].
const rowTableSymbol = "cmmc_rows"

const (
	rowTableHeaderSize = 8
	rowTableEntrySize  = 8
)

// The orders of the codes. rows.cmm has the same.
const (
	smallOrder    = 0 // a mask, a call's file and parent, and a line in the same inlined call
	changeOrder   = 2 // a field of the mask
	distanceOrder = 3
	largeOrder    = 7 // everything else
)

// DefineRowTable adds the table of o's procedures to o, if o refers to "cmmc_rows" and does
// not define it. It is for the result of [Link].
func (o *Object) DefineRowTable() {
	id := o.Lookup(rowTableSymbol)
	if id == 0 || o.Symbols[id].Section != Undefined {
		return
	}
	o.defineRowTable(id)
}

// AddRowTable adds that table to o in any case, under a symbol that has no name.
func (o *Object) AddRowTable() SymbolID {
	o.Symbols = append(o.Symbols, Symbol{Local: true})
	id := SymbolID(len(o.Symbols) - 1)
	o.defineRowTable(id)
	return id
}

func (o *Object) defineRowTable(id SymbolID) {
	table, s := o.rowTable(), &o.Symbols[id]
	section := &o.Sections[ROData]
	start := section.Append(table, 8)
	*s = Symbol{Name: s.Name, Local: s.Name == "", Section: ROData, Offset: start, Size: int64(len(table))}
	if len(o.Procs) > 0 {
		first := o.Procs[0].Symbol
		section.Relocs = append(section.Relocs, Reloc{Offset: start, Symbol: first, Addend: -o.Symbols[first].Offset, Kind: PC32})
	}
}

func (o *Object) rowTable() []byte {
	head := rowTableHeaderSize + rowTableEntrySize*len(o.Procs)
	w := &rowWriter{object: o}
	w.bytes = make([]byte, head, 4*head+3*o.RowCount())
	le.PutUint32(w.bytes[4:], uint32(len(o.Procs)))
	w.addNames()
	for i := range o.Procs {
		p := &o.Procs[i]
		record := w.addProc(p)
		entry := w.bytes[rowTableHeaderSize+rowTableEntrySize*i:]
		le.PutUint32(entry, uint32(o.Symbols[p.Symbol].Offset))
		le.PutUint32(entry[4:], uint32(record))
	}
	return wire.Append64(w.bytes, 0) // the reader loads whole words
}

type rowWriter struct {
	bitWriter
	object *Object
	files  []int64 // the offset of each name
	names  []int64 // by symbol
}

func (w *rowWriter) addNames() {
	o := w.object
	add := func(name string) int64 {
		offset := int64(len(w.bytes))
		w.bytes = wire.AppendString(w.bytes, name)
		return offset
	}
	w.files = make([]int64, max(len(o.Files), 1))
	for i := range w.files {
		w.files[i] = add(o.FileName(int32(i)))
	}
	w.names = make([]int64, len(o.Symbols))
	addSymbol := func(id SymbolID) {
		if w.names[id] == 0 {
			w.names[id] = add(o.Symbols[id].Shown())
		}
	}
	for i := range o.Procs {
		addSymbol(o.Procs[i].Symbol)
		for _, call := range o.Procs[i].Inlined {
			addSymbol(call.Callee)
		}
	}
}

// addProc returns the offset of the record.
func (w *rowWriter) addProc(p *Proc) int {
	calls := len(w.bytes)
	w.addCalls(p.Inlined)
	w.flush()
	record, size := len(w.bytes), w.object.Symbols[p.Symbol].Size
	w.unsigned(size, largeOrder)
	w.unsigned(w.names[p.Symbol], largeOrder)
	w.unsigned(int64(record-calls), smallOrder)
	if len(p.Rows) == 0 {
		w.addRows([]Row{{Frame: frame.Unknown}}, size)
	} else {
		w.addRows(p.Rows, size)
	}
	w.flush()
	return record
}

func (w *rowWriter) addCalls(calls []InlinedCall) {
	var callee, file, line int64
	for i, call := range calls {
		w.signed(w.names[call.Callee]-callee, largeOrder)
		w.signed(w.files[call.File]-file, smallOrder)
		w.signed(int64(call.Line)-line, largeOrder)
		callee, file, line = w.names[call.Callee], w.files[call.File], int64(call.Line)
		var back int64
		if call.Parent != 0 {
			back = int64(i+1) - int64(call.Parent)
		}
		w.unsigned(back, smallOrder)
	}
}

// TrapCode is Trap and Catchable, as tables and files hold them.
func (r *Row) TrapCode() uint8 {
	if r.Catchable {
		return uint8(r.Trap) | frame.Catchable
	}
	return uint8(r.Trap)
}

func (w *rowWriter) addRows(rows []Row, size int64) {
	var offset, line int64
	var last [4]int64
	for i := range rows {
		r := &rows[i]
		w.unsigned(int64(r.Offset)-offset, distanceOrder)
		offset = int64(r.Offset)

		// The fields that change most often have the shortest masks.
		fields := [...]int64{int64(r.Inlined), int64(r.Frame), w.files[r.File], int64(r.TrapCode())}
		var mask int64
		for k := range fields {
			if fields[k] != last[k] {
				mask |= 1 << k
			}
		}
		w.unsigned(mask, smallOrder)
		for k := range fields {
			if fields[k] != last[k] {
				w.signed(fields[k]-last[k], changeOrder)
			}
		}

		lineOrder := smallOrder
		if fields[0] != last[0] {
			lineOrder = largeOrder
		}
		w.signed(int64(r.Line)-line-1, lineOrder)
		line, last = int64(r.Line), fields
	}
	w.unsigned(max(size-offset, 0), distanceOrder)
}

// bitWriter appends bits to bytes, from the low end of each.
type bitWriter struct {
	bytes   []byte
	pending uint64
	count   int // of the pending bits, which is below 8 between calls
}

// put appends a value of at most 56 bits.
func (w *bitWriter) put(value uint64, width int) {
	w.pending |= value << w.count
	w.count += width
	for w.count >= 8 {
		w.bytes = append(w.bytes, byte(w.pending))
		w.pending >>= 8
		w.count -= 8
	}
}

// flush pads to a whole byte.
func (w *bitWriter) flush() { w.put(0, -w.count&7) }

// unsigned codes a value by the sum value + 2^order, whose top bit is bit order + n. It appends n zeros,
// a one, and the bits of the sum below that top bit.
func (w *bitWriter) unsigned(value int64, order int) {
	sum := uint64(value) + 1<<order
	top := bits.Len64(sum) - 1
	w.put(1<<(top-order), top-order+1)
	w.put(sum&^(1<<top), top)
}

// signed codes 0, -1, 1, -2 and so on as 0, 1, 2, 3.
func (w *bitWriter) signed(value int64, order int) { w.unsigned(value<<1^value>>63, order) }
