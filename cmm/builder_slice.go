package cmm

import (
	"reflect"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// Slice is a Go slice or string in a procedure: an address, a length and the type of the elements.
//
// An index outside it is a fault of the kind cmmc.IndexOutOfRange. A loop up to the slice's length needs no check, and
// the optimiser moves most others of a counted loop in front of it.
type Slice struct {
	f            *ProcBuilder
	data, length Value
	element      reflect.Type
	access       access
	isVariable   bool
}

// access is how the memory of a Slice or a Ref may be used. What is reached through one inherits it.
type access struct {
	isString, isUnchecked bool
}

var byteType = reflect.TypeFor[byte]()

// SliceParam adds a parameter of type []T, which is two words. cmmc.Lookup refuses another type for it.
func SliceParam[T any](f *ProcBuilder, name string) Slice {
	f = f.enter()
	return f.sliceParam(reflect.TypeFor[[]T](), name)
}

// StringParam adds a parameter that is a string, or a []byte that the procedure only reads.
func (f *ProcBuilder) StringParam(name string) Slice {
	f = f.enter()
	return f.sliceParam(reflect.TypeFor[string](), name)
}

func (f *ProcBuilder) sliceParam(t reflect.Type, name string) Slice {
	s := f.sliceOfType(t, f.goParam(t, name), f.Param(I64, name+"_len"))
	s.isVariable = true
	return s
}

// goParam adds a parameter for the address in a Go value.
func (f *ProcBuilder) goParam(t reflect.Type, name string) Value {
	f.p.GoParams = append(grow.Padded(f.p.GoParams, len(f.p.Params)), t)
	return f.Param(I64, name)
}

func (f *ProcBuilder) sliceOfType(t reflect.Type, data, length Value) Slice {
	if t.Kind() == reflect.String {
		return Slice{f: f, data: data, length: length, element: byteType, access: access{isString: true}}
	}
	return Slice{f: f, data: data, length: length, element: t.Elem()}
}

// SliceResult returns the result of a call that returns only a []T, such as that of a Go function.
func SliceResult[T any](call CallSite) Slice {
	call.f = call.f.enter()
	words := call.Results(I64, I64)
	call.noteSlices(nil, []reflect.Type{reflect.TypeFor[T]()})
	return call.f.sliceOfType(reflect.TypeFor[[]T](), words[0], words[1])
}

// SliceAt makes a slice of length elements at an address, when their type is known only at run time or
// the memory is not Go's. A negative length is a fault, as a bad index is.
func (f *ProcBuilder) SliceAt(element reflect.Type, address, length Value) Slice {
	f = f.enter()
	f.b.require(element != nil, "SliceAt needs the type of the elements")
	s := Slice{f: f, data: f.word(address, "an address"), length: f.word(length, "a length"), element: element}
	s.check(Lt, s.length, Int(0))
	return s
}

// Text is a constant string.
func (f *ProcBuilder) Text(text string) Slice {
	f = f.enter()
	return f.sliceOfType(reflect.TypeFor[string](), f.b.CString(text), Const(I64, uint64(len(text))))
}

// orOwnerOf finds a procedure in which to report the use of a zero Slice or Ref.
func (f *ProcBuilder) orOwnerOf(operand Value) *ProcBuilder {
	if f == nil && operand.owner != nil {
		return operand.owner.proc
	}
	return f
}

// word returns the present value of an I64.
func (f *ProcBuilder) word(v Value, role string) Value {
	if f.b.usable(&v, f) && v.Type() != I64 {
		f.b.failf("%s must be an I64, and not %s", role, v.Type())
	}
	if v.form.variable {
		return f.Copy(v)
	}
	return v
}

// Len is the number of elements, an I64.
func (s Slice) Len() Value {
	f := s.f.enter()
	length := f.word(s.length, "")
	length.marks = &marks{isLength: true}
	return length
}

// Words returns the address and the length, to pass or to return. cmmc.Load and cmmc.Lookup refuse a Go function
// that takes the two for a slice of another type.
func (s Slice) Words() []Value {
	f := s.f.enter()
	data, length := f.word(s.data, ""), f.word(s.length, "")
	data.marks = &marks{element: s.element}
	length.marks = data.marks
	return []Value{data, length}
}

// noteElements adds to known the type of the elements at each value that starts the [Slice.Words] of a slice.
func noteElements(known []reflect.Type, values []Value) []reflect.Type {
	for i := 0; i+1 < len(values); i++ {
		if m := values[i].marks; m != nil && m.element != nil && m == values[i+1].marks {
			known = grow.Padded(known, i+1)
			known[i] = m.element
			i++
		}
	}
	return known
}

// noteSlices records those of a call that has been built, for cmmc.Load to check against a Go function.
func (s CallSite) noteSlices(args, results []reflect.Type) CallSite {
	if b, p := s.f.b, s.f.p; b.err == nil && len(args)+len(results) != 0 {
		stmt := &p.Stmts[s.stmt]
		if target := &p.Exprs[p.Calls[stmt.Index].Target]; target.Kind == ir.ExprSymbol {
			b.m.GoCalls = append(b.m.GoCalls, ir.GoCall{Target: target.Symbol(), Args: args, Results: results, Pos: stmt.Pos})
		}
	}
	return s
}

// Unchecked is s with no checks of indexes, into it or into anything that is reached through it.
func (s Slice) Unchecked() Slice {
	s.access.isUnchecked = true
	return s
}

// check makes a fault of an index that fails a test.
func (s Slice) check(fails Op, index, limit Value) {
	if f := s.f; !s.access.isUnchecked {
		bad, good := f.newLabel(""), f.newLabel("")
		f.branch(f.Op(fails, index, limit).Guess(Unlikely), bad, good)
		f.place(bad)
		f.Prim("trap", Int(int64(ir.TrapIndex)))
		f.place(good)
	}
}

func (s Slice) addressOf(index Value) Value {
	return s.f.Op(Add, s.data, s.f.Op(Mul, index, Int(int64(s.element.Size()))))
}

// At is the element with an index, which is an I64.
func (s Slice) At(index Value) Ref {
	f := s.f.orOwnerOf(index).enter()
	index = f.word(index, "an index")
	if !f.b.require(s.element != nil, "the zero Slice has no elements") {
		return Ref{f: f}
	}
	s.check(GeU, index, s.length)
	return Ref{f: f, base: s.addressOf(index), typ: s.element, access: s.access}
}

// Get is At(index).Get().
func (s Slice) Get(index Value) Value {
	s.f = s.f.orOwnerOf(index).enter()
	return s.At(index).Get()
}

// Set is At(index).Set(value).
func (s Slice) Set(index, value Value) {
	s.f = s.f.orOwnerOf(index).orOwnerOf(value).enter()
	s.At(index).Set(value)
}

// Sub is the elements from low up to, but without, high. That may not be more than the length.
func (s Slice) Sub(low, high Value) Slice {
	f := s.f.enter()
	low, high = f.word(low, "an index"), f.word(high, "an index")
	if f.b.err != nil {
		return Slice{f: f}
	}
	s.check(GtU, high, s.length)
	s.check(GtU, low, high)
	s.data, s.length, s.isVariable = s.addressOf(low), f.Op(Sub, high, low), false
	return s
}

// Equal is 1 if two strings, or slices of one integer type, have the same elements, and otherwise 0.
func (s Slice) Equal(other Slice) Value {
	f := s.f.enter()
	if f.b.err != nil || !s.requireAlike(other) {
		return Value{}
	}
	if !isInteger(scalarOf(s.element)) {
		f.b.failf("Equal compares strings and slices of integers, and not of %v", s.element)
	}
	equal := f.VarOf(f.Op(Eq, s.length, other.length), "")
	compare, done := f.newLabel(""), f.newLabel("")
	f.branch(equal, compare, done)
	f.place(compare)
	bytes := f.Op(Mul, other.length, Int(int64(s.element.Size())))
	f.Set(equal, f.Op(Eq, f.Prim("memcmp", s.data, other.data, bytes, Int(1))[0], Int(0)))
	f.place(done)
	return f.Copy(equal)
}

func (s Slice) requireAlike(other Slice) bool {
	if s.f.b.usable(&other.data, s.f) && s.element != other.element {
		s.f.b.failf("one slice has elements of type %v, and the other of %v", s.element, other.element)
	}
	return s.f.b.err == nil
}

// Var declares a slice that starts as s, and that [Slice.Assign] can change.
func (s Slice) Var(name string) Slice {
	f := s.f.enter()
	s.data, s.length, s.isVariable = f.VarOf(s.data, name), f.VarOf(s.length, name+"_len"), true
	return s
}

// Assign makes a parameter, or a slice from [Slice.Var], refer to the elements of another.
func (s Slice) Assign(other Slice) {
	f := s.f.orOwnerOf(other.length).enter()
	if f.b.require(s.isVariable, "Assign needs a parameter, or a slice from Var") && s.requireAlike(other) &&
		f.b.require(s.access.isString || !other.access.isString, "cannot assign a string to a slice") {
		f.Set(s.data, other.data)
		f.Set(s.length, other.length)
	}
}
