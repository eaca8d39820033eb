package dwarf

import (
	"encoding/binary"
	"slices"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/wire"
)

// blockWriter writes an entry for each unbroken run of a block's code, with all the locals of that block.
type blockWriter struct {
	*infoWriter
	proc   *object.Proc
	symbol *object.Symbol
	view   object.View
	locals [][]int // by block
	lists  []int64 // by local: one more than the offset of its location list, once that is written
	open   []openRun
}

type openRun struct {
	block                  int32
	start, entry, children int64
}

func (w *infoWriter) writeBlocks(p *object.Proc, s *object.Symbol) {
	b := &blockWriter{infoWriter: w, proc: p, symbol: s, view: viewOf(p), lists: make([]int64, len(p.Locals))}
	b.locals = make([][]int, 1+len(b.view.Blocks))
	for i, l := range p.Locals {
		b.locals[l.Block] = append(b.locals[l.Block], i)
	}
	b.writeLocals(0)
	depths := make([]int, 1+len(b.view.Blocks))
	for i, block := range b.view.Blocks {
		depths[i+1] = depths[block.Parent] + 1
	}
	var opening []int32
	for _, run := range b.view.BlockRuns {
		block := run.Block
		opening = opening[:0]
		for ; block != 0 && (depths[block] > len(b.open) || b.open[depths[block]-1].block != block); block = b.view.Blocks[block-1].Parent {
			opening = append(opening, block)
		}
		b.closeTo(depths[block], int64(run.Offset))
		for _, block := range slices.Backward(opening) {
			b.openBlock(block, int64(run.Offset))
		}
	}
	b.closeTo(0, s.Size)
}

// viewOf makes blocks of the inlined calls, for a procedure that was compiled for no debugger.
func viewOf(p *object.Proc) object.View {
	view := p.View
	if len(view.Blocks) > 0 {
		return view
	}
	view.BlockRuns = nil
	for i, call := range p.Inlined {
		view.Blocks = append(view.Blocks, object.Block{Parent: call.Parent, Inlined: int32(i + 1)})
	}
	for _, row := range p.Rows {
		view.BlockRuns = append(view.BlockRuns, object.BlockRun{Offset: row.Offset, Block: row.Inlined})
	}
	return view
}

func (b *blockWriter) openBlock(block int32, offset int64) {
	entry := b.here()
	if inlined := b.view.Blocks[block-1].Inlined; inlined == 0 {
		b.bytes(scopeEntry)
	} else {
		call := &b.proc.Inlined[inlined-1]
		b.bytes(inlinedEntry)
		b.word(b.callees[call.Callee])
		b.place(call.File, call.Line)
	}
	b.address(b.symbol.Offset + offset)
	b.word(0) // the size, once it is known
	b.open = append(b.open, openRun{block, offset, entry, b.here()})
	b.writeLocals(block)
}

func (b *blockWriter) closeTo(depth int, end int64) {
	for _, r := range slices.Backward(b.open[depth:]) {
		le.PutUint32(b.data[r.children-4:], uint32(end-r.start))
		b.endChildren(r.entry, r.children)
	}
	b.open = b.open[:depth]
}

func (b *blockWriter) writeLocals(block int32) {
	for _, index := range b.locals[block] {
		l := &b.proc.Locals[index]
		fixed, moving := byte(localEntry), byte(movingLocalEntry)
		if l.Param {
			fixed, moving = paramEntry, movingParamEntry
		}
		if len(l.Places) == 0 || l.Places[0].Start == 0 && int64(l.Places[0].End) >= b.symbol.Size {
			var location []byte // an empty one says that it is nowhere
			for _, place := range l.Places {
				location = b.location(place)
			}
			b.writeVariable(fixed, l)
			b.bytes(byte(len(location)))
			b.bytes(location...)
			continue
		}
		if b.lists[index] == 0 {
			b.lists[index] = 1 + b.addLocationList(l.Places)
		}
		b.writeVariable(moving, l)
		b.offsetIn(locationSection, b.lists[index]-1)
	}
}

func (b *blockWriter) writeVariable(entry byte, l *object.Local) {
	b.bytes(entry)
	b.text(l.Name)
	b.word(b.typeOf(l.SourceType, l.Type))
}

// addLocationList returns its offset. Its addresses count from the start of the unit's code.
func (b *blockWriter) addLocationList(places []object.Place) int64 {
	lists, start := *b.locations, b.symbol.Offset
	offset := int64(len(lists))
	for _, place := range places {
		location := b.location(place)
		lists = wire.Append64(lists, start+int64(place.Start), start+int64(place.End))
		lists = append(wire.Append16(lists, uint16(len(location))), location...)
	}
	*b.locations = wire.Append64(lists, 0, 0)
	return offset
}

func (b *blockWriter) location(p object.Place) []byte {
	arch := b.arch
	switch p.Kind {
	case object.InRegister:
		return binary.AppendUvarint([]byte{opRegister}, uint64(arch.DWARF.Number(int(p.Where))))
	case object.IsConstant:
		return append(wire.AppendSigned([]byte{opSigned}, p.Where), opStackValue)
	case object.OnCStack:
		// This gives the procedure's own C stack pointer, during a C call too.
		location := wire.AppendSigned([]byte{opRegisterBased + arch.DWARF.CStack}, -arch.CStackBias)
		location = append(location, opLiteral+byte(arch.CStackBias), opOr, opSigned)
		return append(wire.AppendSigned(location, p.Where), opPlus)
	}
	return wire.AppendSigned([]byte{opFrameBased}, p.Where-frameBias)
}
