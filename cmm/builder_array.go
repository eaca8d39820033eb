package cmm

import "github.com/cmmc/cmmc/internal/ir"

// An array is an info pointer, a count and the elements.
const (
	countOffset    = WordSize
	elementsOffset = 2 * WordSize
)

// ArrayType declares a kind of array of GCPtrs, for the runtime of Threads.h. The layout has no Fields.
// [ProcBuilder.New], [ProcBuilder.Allocate] and [DataBuilder.Object] take any number of elements in their place:
//
//	vector := b.ArrayType(cmm.ObjectLayout{Name: "Vector", PointerTag: 4})
//	v := f.New(vector, x, y, z)
//	f.StoreElement(v, vector, cmm.Int(0), f.LoadElement(v, vector, cmm.Int(2)))
func (b *Builder) ArrayType(layout ObjectLayout) *ObjectType {
	b = b.enter()
	b.require(len(layout.Fields) == 0, "an array has elements, and no Fields")
	b.require(b.m.Layout.IsThreads(), `an array needs a builder that extends the text #include "Threads.h"`)
	t := b.ObjectType(layout)
	t.isArray, t.code.p.Info.ClosureType = true, ir.ArrayOfPointers
	return t
}

func (t *ObjectType) arrayWords(elements []Value, f *ProcBuilder) []Value {
	for i := range elements {
		t.b.requireElement(elements[i], f)
	}
	return append([]Value{t.Info(), Const(I64, uint64(len(elements)))}, elements...)
}

func (b *Builder) requireElement(v Value, f *ProcBuilder) {
	if b.usable(&v, f) && v.Type().Plain() != I64 {
		b.failf("an element of an array is a gcptr, and this is a %s", v.Type())
	}
}

func (b *Builder) requireArrayType(t *ObjectType) bool {
	if b.requireObjectType(t) && !t.isArray {
		b.failf("'%s' is not a type of array", t.layout.Name)
	}
	return b.err == nil
}

// NewArray allocates an array whose length may be known only at run time, and fills it with one element.
func (f *ProcBuilder) NewArray(t *ObjectType, length, element Value) Value {
	f = f.enter()
	if !f.b.requireArrayType(t) {
		return Value{}
	}
	array := f.variable(GCPtr, "")
	f.Set(array, f.Op(Add, f.Runtime().NewArray(t.Info(), length, element), Int(int64(t.layout.PointerTag))))
	return f.Copy(array)
}

// LengthOf is the number of elements in an array, which must be of that type.
func (f *ProcBuilder) LengthOf(array Value, t *ObjectType) Value {
	f = f.enter()
	if !f.b.requireArrayType(t) || !f.requireObject(array) {
		return Value{}
	}
	return f.Load(I64, array, int64(countOffset-t.layout.PointerTag))
}

// LoadElement reads an element of an array. It does not check the index, which counts from 0.
func (f *ProcBuilder) LoadElement(array Value, t *ObjectType, index Value) Value {
	f = f.enter()
	return f.Load(GCPtr, f.Op(Add, array, f.elementOffset(array, t, index)), 0)
}

// StoreElement changes an element of an array, and tells the collector. It does not check the index.
func (f *ProcBuilder) StoreElement(array Value, t *ObjectType, index, value Value) {
	f = f.enter()
	f.b.requireElement(value, f)
	f.StorePointer(array, f.elementOffset(array, t, index), value)
}

// elementOffset is the distance in bytes from a pointer to the array, with its tag.
func (f *ProcBuilder) elementOffset(array Value, t *ObjectType, index Value) Value {
	b := f.b
	if !b.requireArrayType(t) || !f.requireObject(array) || !b.usable(&index, f) {
		return Value{}
	}
	if index.Type() != I64 {
		b.failf("an index is a plain word, and this is a %s", index.Type())
	}
	return f.Op(Add, f.Op(Mul, index, Int(WordSize)), Int(int64(elementsOffset-t.layout.PointerTag)))
}
