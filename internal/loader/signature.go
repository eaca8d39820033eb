package loader

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/round"
)

// signature is a Go function type as Cmm sees it.
type signature struct {
	hasContext, hasError bool
	params, results      []word
	// The number of parameters and of results that travel on the Cmm stack.
	stackParams, stackResults int
	// pointerResults has a bit for each of Go's integer registers that returns an address.
	pointerResults uint64

	// Offsets in a goFrame, and the bytes of arguments that Go passes on its stack.
	pointers         []uintptr
	errorAt, goStack uintptr
}

// word is one Cmm argument or result: a number, a bool, a pointer, or half of a string or slice.
type word struct {
	typ      ir.Type      // Void for a bool, which suits any integer type
	holder   reflect.Type // the pointer, string or slice, if the word is its address
	lengthOf reflect.Kind // String or Slice, for the second half of one
	goOffset uintptr      // in a goFrame
	mask     uint64       // the bits that Go's type has
	// place indexes record.registers, and beyond that counts words up from Sp.
	place int
}

func (w word) isLength() bool { return w.lengthOf != reflect.Invalid }

const registerPlaces = 2 * ir.ArgRegs

var (
	contextType = reflect.TypeFor[context.Context]()
	errorType   = reflect.TypeFor[error]()
)

func newSignature(t reflect.Type) (*signature, error) {
	if t == nil || t.Kind() != reflect.Func || t.IsVariadic() {
		return nil, fmt.Errorf("%v is not a function type with a fixed number of parameters", t)
	}
	s := &signature{
		hasContext: t.NumIn() > 0 && t.In(0) == contextType,
		hasError:   t.NumOut() > 0 && t.Out(t.NumOut()-1) == errorType,
	}
	if err := cmp.Or(s.addParams(t), s.addResults(t)); err != nil {
		return nil, err
	}
	s.stackParams, s.stackResults = place(s.params), place(s.results)
	return s, nil
}

func (s *signature) addParams(t reflect.Type) error {
	var g goPlacer
	for i := range t.NumIn() {
		if i == 0 && s.hasContext {
			s.pointers = append(s.pointers, g.placeInterface()+8)
			continue
		}
		fields, err := FieldsOf(t.In(i))
		if err != nil {
			return fmt.Errorf("a parameter %w", err)
		}
		s.params = appendWords(s.params, g.place(t.In(i), fields))
	}
	for _, w := range s.params {
		if w.holder != nil {
			s.pointers = append(s.pointers, w.goOffset)
		}
	}
	s.goStack = g.stack
	return nil
}

func (s *signature) addResults(t reflect.Type) error {
	var g goPlacer
	for i := range t.NumOut() {
		if s.hasError && i == t.NumOut()-1 {
			s.errorAt = g.placeInterface()
			continue
		}
		fields, err := FieldsOf(t.Out(i))
		if err != nil {
			return fmt.Errorf("a result %w", err)
		}
		s.results = appendWords(s.results, g.place(t.Out(i), fields))
	}
	if g.stack != 0 {
		return fmt.Errorf("the results may be at most %d integers (a string or an error counts as two, and a slice as three) and %d floats",
			goIntRegisters, goFloatRegisters)
	}
	for _, w := range s.results {
		if w.holder != nil {
			s.pointerResults |= 1 << (w.goOffset / 8)
		}
	}
	return nil
}

// Field is a number, a bool, a pointer, a string or a slice within a Go value.
type Field struct {
	Type   reflect.Type
	Offset uintptr
}

// FieldsOf takes apart a struct, and the structs in it, in the order in which Cmm gets their fields. Any other
// value is its own one field.
func FieldsOf(t reflect.Type) ([]Field, error) {
	if _, scalar := scalarType(t); scalar || holdsAddress(t) {
		return []Field{{Type: t}}, nil
	}
	if t.Kind() != reflect.Struct || t.NumField() == 0 {
		return nil, fmt.Errorf("cannot have type %v", t)
	}
	var fields []Field
	for i := range t.NumField() {
		outer := t.Field(i)
		inner, err := FieldsOf(outer.Type)
		if err != nil {
			return nil, fmt.Errorf("%w, as does the field %s of %v", err, outer.Name, t)
		}
		for _, field := range inner {
			fields = append(fields, Field{field.Type, outer.Offset + field.Offset})
		}
	}
	return fields, nil
}

func holdsAddress(t reflect.Type) bool {
	kind := t.Kind()
	return kind == reflect.Pointer || kind == reflect.UnsafePointer || kind == reflect.String || kind == reflect.Slice
}

// appendWords takes fields whose offsets are in a goFrame.
func appendWords(words []word, fields []Field) []word {
	for _, field := range fields {
		typ, scalar := scalarType(field.Type)
		w := word{typ: typ, goOffset: field.Offset, mask: ^uint64(0) >> (64 - 8*min(field.Type.Size(), 8))}
		if !scalar {
			w.holder = field.Type
		}
		words = append(words, w)
		if kind := field.Type.Kind(); kind == reflect.String || kind == reflect.Slice {
			words = append(words, word{typ: ir.I64, lengthOf: kind, goOffset: w.goOffset + 8, mask: w.mask})
		}
	}
	return words
}

// goPlacer applies Go's convention, giving offsets in a goFrame.
type goPlacer struct{ ints, floats, stack uintptr }

// place moves the fields of a value to registers if all of them fit, and otherwise the whole value to the stack.
func (g *goPlacer) place(t reflect.Type, fields []Field) []Field {
	placed, after := slices.Clone(fields), *g
	for i, field := range fields {
		if typ, _ := scalarType(field.Type); typ.IsFloat() {
			placed[i].Offset = unsafe.Offsetof(goFrame{}.floats) + 8*after.floats
			after.floats++
		} else {
			placed[i].Offset = unsafe.Offsetof(goFrame{}.ints) + 8*after.ints
			after.ints += (field.Type.Size() + 7) / 8
		}
	}
	if after.ints <= goIntRegisters && after.floats <= goFloatRegisters {
		*g = after
		return placed
	}
	start := round.Up(g.stack, uintptr(t.Align()))
	g.stack = start + t.Size()
	for i, field := range fields {
		placed[i].Offset = stackArgsAt + start + field.Offset
	}
	return placed
}

// placeInterface places a context or an error.
func (g *goPlacer) placeInterface() uintptr {
	return g.place(errorType, []Field{{Type: errorType}})[0].Offset
}

// scalarType returns the type of a number or bool, and for anything else a word.
func scalarType(t reflect.Type) (ir.Type, bool) {
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return ir.Void, true
	case kind == reflect.Float32:
		return ir.F32, true
	case kind == reflect.Float64:
		return ir.F64, true
	case reflect.Int <= kind && kind <= reflect.Uintptr:
		return [...]ir.Type{1: ir.I8, 2: ir.I16, 4: ir.I32, 8: ir.I64}[t.Size()], true
	}
	return ir.I64, false
}

// place applies Cmm's convention, and returns the number of words on the stack.
func place(words []word) int {
	list := ir.CmmPlacement.Assign()
	for i := range words {
		switch at := list.Next(words[i].typ); {
		case at.OnStack:
			words[i].place = registerPlaces + at.Index
		case at.Class == ir.FloatClass:
			words[i].place = ir.ArgRegs + at.Index
		default:
			words[i].place = at.Index
		}
	}
	return list.StackWords()
}

// match checks s against what is known of p.
func (s *signature) match(p *Proc) error {
	if params := wordTypes(s.params); p.Params != nil && !fits(params, p.Params) {
		return fmt.Errorf("the procedure takes (%s), not (%s)", typeList(p.Params, ""), typeList(params, "bool"))
	}
	if results := wordTypes(s.results); p.Results != nil && !fits(results, p.Results) {
		return fmt.Errorf("the procedure returns (%s), not (%s)", typeList(p.Results, ""), typeList(results, "bool"))
	}
	for i, built := range p.GoParams {
		if given := s.params[i].holder; built != nil && given != nil && !canStandFor(given, built) {
			return fmt.Errorf("the procedure was built for a parameter of type %v, not %v", built, given)
		}
	}
	return matchElements("a result", s.results, p.GoResults)
}

// CheckGoCall refuses a Go function whose slices have other elements than a call of it was built for.
func CheckGoCall(call ir.GoCall, function any) error {
	s, err := newSignature(reflect.TypeOf(function))
	if err != nil {
		return nil //nolint:nilerr // binding the function reports that
	}
	return cmp.Or(matchElements("an argument", s.params, call.Args), matchElements("a result", s.results, call.Results))
}

// matchElements compares the slices and strings among some words with the elements for which they were built.
func matchElements(role string, words []word, built []reflect.Type) error {
	for i, element := range built {
		if element == nil || i+1 >= len(words) || !words[i+1].isLength() {
			continue
		}
		given := reflect.TypeFor[byte]()
		if words[i].holder.Kind() == reflect.Slice {
			given = words[i].holder.Elem()
		}
		if !areAlike(given, element) {
			return fmt.Errorf("%s was built as a []%v, not %v", role, element, words[i].holder)
		}
	}
	return nil
}

func areAlike(a, b reflect.Type) bool {
	return reflect.PointerTo(a).ConvertibleTo(reflect.PointerTo(b))
}

// canStandFor reports whether the memory of one pointer, string or slice is what code for another expects.
func canStandFor(given, built reflect.Type) bool {
	switch {
	case given.Kind() == reflect.UnsafePointer:
		return true
	case built.Kind() == reflect.String:
		return given.Kind() == reflect.String || given.Elem().Kind() == reflect.Uint8
	case given.Kind() == reflect.String:
		return false // the code may write to it
	}
	return areAlike(given.Elem(), built.Elem())
}

func wordTypes(words []word) []ir.Type {
	types := make([]ir.Type, len(words))
	for i, w := range words {
		types[i] = w.typ
	}
	return types
}

// Shape is a Go function type as Cmm sees it. A bool is Void.
type Shape struct {
	HasContext, HasError bool
	Params, Results      []ir.Type
	signature            *signature
}

// ShapeOf checks that a function type can be that of a procedure, if p is not nil, or else of a Go function.
func ShapeOf(t reflect.Type, p *Proc) (Shape, error) {
	s, err := newSignature(t)
	if err != nil {
		return Shape{}, err
	}
	if p != nil {
		err = s.match(p)
	}
	return Shape{s.hasContext, s.hasError, wordTypes(s.params), wordTypes(s.results), s}, err
}

// ReturnsMemory reports whether a result is, or has, a pointer, a string or a slice.
func (s Shape) ReturnsMemory() bool { return s.signature.pointerResults != 0 }

// AsProc describes a Go function to the code that calls it. Go's side tests all of a word for a bool.
func (s Shape) AsProc(name string) Proc {
	params := slices.Clone(s.Params)
	for i, t := range params {
		params[i] = cmp.Or(t, ir.I64)
	}
	return Proc{Name: name, Params: params, Results: s.Results}
}
