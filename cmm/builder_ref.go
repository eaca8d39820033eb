package cmm

import (
	"reflect"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/spelling"
)

// Ref is the place of a Go value in memory: an element of a [Slice], a field of a struct, or what a pointer points to.
// Nothing is read until [Ref.Get], [Ref.Slice] or [Ref.Deref].
type Ref struct {
	f        *ProcBuilder
	base     Value
	offset   int64
	typ      reflect.Type
	access   access
	mayBeNil bool // its base is a pointer
}

// PointerParam adds a parameter of type *T, and returns what it points to. cmmc.Lookup refuses another type for it.
func PointerParam[T any](f *ProcBuilder, name string) Ref {
	f = f.enter()
	return Ref{f: f, base: f.goParam(reflect.TypeFor[*T](), name), typ: reflect.TypeFor[T](), mayBeNil: true}
}

// RefAt is the value of a Go type at an address.
func (f *ProcBuilder) RefAt(t reflect.Type, address Value) Ref {
	f = f.enter()
	f.b.require(t != nil, "RefAt needs a type")
	return Ref{f: f, base: f.word(address, "an address"), typ: t, mayBeNil: true}
}

// requireKind reports whether building can go on, which it cannot unless r has one of some kinds.
func (r Ref) requireKind(need string, kinds ...reflect.Kind) bool {
	if b := r.f.b; b.err == nil && !slices.Contains(kinds, r.typ.Kind()) {
		b.failf("%s, and not %v", need, r.typ)
	}
	return r.f.b.err == nil
}

// Field is the field of a struct that has a name, whether it is exported or not. As in Go, it may be that of an
// embedded struct, and r may be a pointer to the struct.
func (r Ref) Field(name string) Ref {
	r.f = r.f.enter()
	r = r.throughPointer()
	if !r.requireKind("Field needs a struct", reflect.Struct) {
		return r
	}
	field, found := r.typ.FieldByName(name)
	if !found {
		var names []string
		for _, visible := range reflect.VisibleFields(r.typ) {
			names = append(names, visible.Name)
		}
		r.f.b.failf("%v has no field '%s'%s", r.typ, name, spelling.DidYouMean(name, slices.Values(names)))
	}
	for _, i := range field.Index {
		r = r.throughPointer()
		step := r.typ.Field(i)
		r.offset, r.typ = r.offset+int64(step.Offset), step.Type
	}
	return r
}

func (r Ref) throughPointer() Ref {
	if r.f.b.err == nil && r.typ.Kind() == reflect.Pointer {
		return r.pointee()
	}
	return r
}

// Deref reads a pointer, and returns what it points to. Using that is a bad address if the pointer is nil.
func (r Ref) Deref() Ref {
	r.f = r.f.enter()
	if !r.requireKind("Deref needs a pointer", reflect.Pointer) {
		return r
	}
	return r.pointee()
}

func (r Ref) pointee() Ref {
	r.checkNil()
	r.base, r.offset, r.typ, r.mayBeNil = r.f.Load(I64, r.base, r.offset), 0, r.typ.Elem(), true
	return r
}

// checkNil makes a bad address of a nil pointer if r lies so far from it that memory may be there.
func (r Ref) checkNil() {
	const neverMapped = 4096
	if f := r.f; f.b.err == nil && r.mayBeNil && r.offset+int64(r.typ.Size()) > neverMapped {
		f.If(f.Op(Eq, r.base, Int(0)).Guess(Unlikely), func() {
			f.Store(I8, r.base, 0, Int(0)) // an unused load would be removed
			f.Prim("trap", Int(int64(ir.TrapUnreachable)))
		})
	}
}

// Slice reads a slice or a string, or takes all of an array.
func (r Ref) Slice() Slice {
	f := r.f.enter()
	r.f = f
	if !r.requireKind("Slice needs a slice, a string or an array", reflect.Slice, reflect.String, reflect.Array) {
		return Slice{f: f}
	}
	r.checkNil()
	var s Slice
	if r.typ.Kind() == reflect.Array {
		s = f.sliceOfType(r.typ, r.Address(), Const(I64, uint64(r.typ.Len())))
	} else {
		s = f.sliceOfType(r.typ, f.Load(I64, r.base, r.offset), f.Load(I64, r.base, r.offset+WordSize))
	}
	s.access.isUnchecked = r.access.isUnchecked
	return s
}

// Address is that of r.
func (r Ref) Address() Value {
	f := r.f.enter()
	return f.Op(Add, r.base, Int(r.offset))
}

// scalarOf returns the type with which a number, a bool or a pointer lies in memory, and for anything else Void.
func scalarOf(t reflect.Type) Type {
	switch kind := t.Kind(); {
	case kind == reflect.Float32:
		return F32
	case kind == reflect.Float64:
		return F64
	case reflect.Bool <= kind && kind <= reflect.Uintptr, isPointer(t):
		return [...]Type{1: I8, 2: I16, 4: I32, 8: I64}[t.Size()]
	}
	return Void
}

func isPointer(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer || t.Kind() == reflect.UnsafePointer
}

// scalar returns Void if building cannot go on.
func (r Ref) scalar() Type {
	if !r.f.b.require(r.typ != nil, "the zero Ref refers to nothing") {
		return Void
	}
	t := scalarOf(r.typ)
	if t == Void {
		r.f.b.failf("%v is not a number, a bool or a pointer; use Field or Slice to reach its parts", r.typ)
	}
	return t
}

// Get reads a number, a bool or a pointer. A float keeps its type. Anything else is an I64, extended as Go's type says.
func (r Ref) Get() Value {
	r.f = r.f.enter()
	t := r.scalar()
	r.checkNil()
	value := r.f.Load(t, r.base, r.offset)
	switch {
	case !isInteger(t) || t == I64:
		return value
	case reflect.Zero(r.typ).CanInt():
		return r.f.Convert(Sx, I64, value)
	}
	return r.f.Convert(Zx, I64, value)
}

// Set writes a number or a bool. A wider integer is cut, and a bool is true unless the value is 0.
func (r Ref) Set(value Value) {
	r.f = r.f.orOwnerOf(value).enter()
	f, t := r.f, r.scalar()
	switch {
	case !f.b.usable(&value, f):
	case r.access.isString:
		f.b.failf("cannot write to a string")
	case isPointer(r.typ):
		f.b.failf("cannot set a %v, since Go's collector would not see the store", r.typ)
	case r.typ.Kind() == reflect.Bool:
		value = f.Op(Ne, value, Int(0))
	case isInteger(t) && isInteger(value.Type()) && value.Type().Size() < t.Size():
		f.b.failf("cannot set %v to %s, which is narrower; convert with Sx or Zx", r.typ, value.Type())
	}
	r.checkNil()
	f.Store(t, r.base, r.offset, value)
}

// Update sets a number to the result of an operation on it and an operand, as += does with Add.
func (r Ref) Update(op Op, operand Value) {
	r.f = r.f.orOwnerOf(operand).enter()
	r.Set(r.f.Op(op, r.Get(), operand))
}
