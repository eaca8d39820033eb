package object

import "github.com/cmmc/cmmc/internal/wire"

// rowTableSymbol names the read-only table from which a program finds its own procedures and
// lines. An executable that refers to it gets one. All offsets count from the table's start.
//
//	header     int32 offset of the code (Text), int32 number of procedures
//	procedure  five int32, in address order: start within Text, size, offset of its name, offset
//	           of its first row, number of rows
//	row        six signed LEB128: distance from the row before, offset of the file's name, line,
//	           Frame, Trap, offset of the inlined call or 0
//	call       four signed LEB128: offset of the callee's name, offset of the file's name, line,
//	           offset of the enclosing call or 0
//
// Names end with a NUL.
const rowTableSymbol = "cmmc_rows"

const (
	rowTableHeaderSize = 8
	rowTableProcSize   = 20
)

// DefineRowTable adds the table of o's procedures to o, if o refers to "cmmc_rows" and does
// not define it. It is for the result of [Link].
func (o *Object) DefineRowTable() {
	id := o.Lookup(rowTableSymbol)
	if id == 0 || o.Symbols[id].Section != Undefined {
		return
	}
	table := o.rowTable()
	section := &o.Sections[ROData]
	start := section.Append(table, 8)
	o.Symbols[id] = Symbol{Name: rowTableSymbol, Section: ROData, Offset: start, Size: int64(len(table))}
	if len(o.Procs) > 0 {
		first := o.Procs[0].Symbol
		section.Relocs = append(section.Relocs, Reloc{Offset: start, Symbol: first, Addend: -o.Symbols[first].Offset, Kind: PC32})
	}
}

func (o *Object) rowTable() []byte {
	head := rowTableHeaderSize + rowTableProcSize*len(o.Procs)
	table := make([]byte, head, 2*head+10*o.RowCount())
	le.PutUint32(table[4:], uint32(len(o.Procs)))
	addName := func(name string) int64 {
		table = wire.AppendString(table, name)
		return int64(len(table) - len(name) - 1)
	}
	files := make([]int64, max(len(o.Files), 1))
	for i := range files {
		files[i] = addName(o.FileName(int32(i)))
	}
	names := make([]int64, len(o.Symbols))
	nameOf := func(id SymbolID) int64 {
		if names[id] == 0 {
			names[id] = addName(o.Symbols[id].Name)
		}
		return names[id]
	}
	var calls []int64
	for i := range o.Procs {
		p := &o.Procs[i]
		calls = append(calls[:0], 0)
		for _, c := range p.Inlined {
			callee := nameOf(c.Callee)
			calls = append(calls, int64(len(table)))
			table = wire.AppendSigned(table, callee, files[c.File], int64(c.Line), calls[c.Parent])
		}
		name, s := nameOf(p.Symbol), &o.Symbols[p.Symbol]
		for k, field := range [...]int64{s.Offset, s.Size, name, int64(len(table)), int64(len(p.Rows))} {
			le.PutUint32(table[rowTableHeaderSize+rowTableProcSize*i+4*k:], uint32(field))
		}
		var offset uint32
		for _, r := range p.Rows {
			table = wire.AppendSigned(table, int64(r.Offset-offset), files[r.File], int64(r.Line),
				int64(r.Frame), int64(r.Trap), calls[r.Inlined])
			offset = r.Offset
		}
	}
	return table
}
