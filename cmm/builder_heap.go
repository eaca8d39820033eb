package cmm

import (
	"fmt"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/round"
	"github.com/cmmc/cmmc/internal/spelling"
)

// HeapObject describes something for [ProcBuilder.Allocate] to make. It has either a Type and Fields, or a Tag and Words.
type HeapObject struct {
	Pointer Value   // a GCPtr variable, which is set to the object's address plus Tag
	Tag     int64   // from 0 to 7
	Words   []Value // its contents, the info pointer first; each takes a word

	Type   *ObjectType
	Fields []Value // in the order of the type's own
}

// builtObject is an object to compare with its info table, which may be defined later.
type builtObject struct {
	words []Value
	pos   ir.Pos
}

// Allocate makes objects at Hp, after one HP_CHK_GEN. The collector may run in that check, so a word
// that points into the heap must be a GCPtr. A word that is one of the Pointers means the new object:
// for what that variable held before, give a [ProcBuilder.Copy] of it.
//
// If the module defines an object's info table, the words must agree with it. An I64 for a field that
// it calls a pointer, such as a pointer plus a tag, is then treated as a GCPtr.
func (f *ProcBuilder) Allocate(objects ...HeapObject) {
	f = f.enter()
	objects = slices.Clone(objects)
	for i, o := range objects {
		if o.Type != nil || o.Fields != nil {
			f.b.require(o.Tag == 0 && o.Words == nil, "an object with a Type has Fields, and no Tag or Words")
			objects[i].Words, objects[i].Tag = f.b.wordsOf(o.Type, o.Fields, f)
		}
	}
	if !f.validObjects(objects) {
		return
	}
	var bytes int64
	first := len(f.objects)
	for _, o := range objects {
		bytes += int64(len(o.Words)) * WordSize
		f.objects = append(f.objects, builtObject{f.holdWords(o.Words), f.b.pos})
	}
	switch {
	case bytes == 0:
	case f.p.Layout != nil && f.p.Layout.Allocator != "":
		f.Prim("CMMC_ALLOCATE", Int(bytes))
	default:
		f.Prim("HP_CHK_GEN", Int(bytes))
	}
	offset := WordSize - bytes // Hp is the last word in use
	for _, o := range objects {
		f.Set(o.Pointer, f.Op(Add, Register(Hp), Int(offset+o.Tag)))
		offset += int64(len(o.Words)) * WordSize
	}
	for n, o := range objects {
		for i, word := range f.objects[first+n].words {
			f.Store(word.Type().AtLeast(I64), o.Pointer, int64(i)*WordSize-o.Tag, word)
		}
	}
}

func (f *ProcBuilder) validObjects(objects []HeapObject) bool {
	b := f.b
	pointers := make([]ir.LocalID, len(objects))
	for i, o := range objects {
		b.require(len(o.Words) > 0, "an object needs at least its info pointer")
		b.require(0 <= o.Tag && o.Tag < WordSize, "the Tag of an object must be from 0 to 7")
		if b.usable(&o.Pointer, f) {
			b.require(o.Pointer.form.variable && o.Pointer.Type() == GCPtr,
				"the Pointer of an object must be a GCPtr variable, or the collector could not update it")
		}
		pointers[i] = o.Pointer.local()
	}
	slices.Sort(pointers)
	return b.require(len(slices.Compact(pointers)) == len(objects), "two objects have the same Pointer")
}

// holdWords gives each field that is a computed I64, or an argument register, a local of its own for
// the time of the check. That local becomes a GCPtr if the table turns out to ask for one.
func (f *ProcBuilder) holdWords(words []Value) []Value {
	held := f.b.valueLists.Keep(words...)
	for i, word := range words {
		isComputed := i > 0 && word.Type() == I64 && (word.form.kind == ir.ExprLocal || word.form.kind == ir.ExprOp)
		isArgument := word.form.kind == ir.ExprReg && Reg(word.payload).IsNumbered()
		if isComputed || isArgument {
			held[i] = f.assignNew(word.Type(), f.operand(&word))
		}
	}
	return held
}

// checkObjects compares the objects with their info tables.
func (f *ProcBuilder) checkObjects(report *ir.Reporter) {
	for _, o := range f.objects {
		if mistake := f.fitObject(o.words); mistake != "" {
			report.Errorf(o.pos, "%s", mistake)
		}
	}
}

// fitObject describes what is wrong with the words of an object, or else makes roots of its pointers.
func (f *ProcBuilder) fitObject(words []Value) (mistake string) {
	m, info, fields := f.b.m, words[0], words[1:]
	switch {
	case info.Type() != I64:
		return fmt.Sprintf("an object starts with an info pointer, and this is a %s", info.Type())
	case info.form.kind == ir.ExprConst && (info.payload == 0 || f.p.Layout.DescribesObjects()):
		return "an object starts with an info pointer, and this is a number"
	case info.form.kind != ir.ExprSymbol:
		return ""
	case info.offset() != 0 && m.Proc(info.symbol()) != nil:
		return "an object starts with an info pointer, and this has an offset"
	}
	table, mistake := m.ObjectTable(f.p, info.symbol(), uint64(len(words))*WordSize)
	switch {
	case table == nil:
		return mistake
	case table.HasFixedSize(f.p.Layout):
		return f.fitFields(fields, 0, int(table.Ptrs))
	case !f.p.Layout.DescribesObjects():
		return ""
	case len(fields) == 0:
		return "an array needs its count after the info pointer"
	}
	elements, pointersEnd := fields[0].payload, len(fields)
	if table.ClosureType == ir.ArrayOfBytes {
		elements, pointersEnd = uint64(round.Up(int64(elements), WordSize))/WordSize, 1
	}
	if fields[0].form.kind == ir.ExprConst && elements != uint64(len(fields)-1) {
		return fmt.Sprintf("the count of the array is %d, but it is given %s", fields[0].payload, spelling.Count(len(fields)-1, "word"))
	}
	return f.fitFields(fields, 1, pointersEnd)
}

// fitFields is fitObject for fields of which those from start up to end are pointers.
func (f *ProcBuilder) fitFields(fields []Value, start, end int) (mistake string) {
	for i, field := range fields {
		isPointer, t := start <= i && i < end, field.Type()
		switch {
		case !isPointer && t == GCPtr && field.form.kind != ir.ExprConst:
			return fmt.Sprintf("word %d of the object is a gcptr, but its info table has no pointer there", i+1)
		case isPointer && t.Plain() != I64:
			return fmt.Sprintf("word %d of the object is a %s, but its info table has a pointer there", i+1, t)
		case isPointer && field.form.kind == ir.ExprLocal:
			f.p.Locals[field.local()].Type = GCPtr
		}
	}
	return ""
}
