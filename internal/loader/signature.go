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

	// Offsets in a goFrame, and the bytes of arguments that Go passes on its stack.
	pointers         []uintptr
	errorAt, goStack uintptr
}

// word is one Cmm argument or result: a Go value, or half of a string or slice.
type word struct {
	typ      ir.Type      // Void for a bool, which suits any integer type
	lengthOf reflect.Kind // String or Slice, for the second half of one
	goOffset uintptr      // in a goFrame
	mask     uint64       // the bits that Go's type has
	// place indexes record.registers, and beyond that counts words up from Sp.
	place int
}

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
		param := t.In(i)
		typ, scalar := scalarType(param)
		w := g.word(param, typ)
		switch kind := param.Kind(); {
		case scalar:
			s.params = append(s.params, w)
			continue
		case i == 0 && s.hasContext:
			s.pointers = append(s.pointers, w.goOffset+8)
			continue
		case kind == reflect.String || kind == reflect.Slice:
			s.params = append(s.params, w, word{typ: ir.I64, lengthOf: kind, goOffset: w.goOffset + 8, mask: w.mask})
		case kind == reflect.Pointer || kind == reflect.UnsafePointer:
			s.params = append(s.params, w)
		default:
			return fmt.Errorf("a parameter cannot have type %v", param)
		}
		s.pointers = append(s.pointers, w.goOffset)
	}
	s.goStack = g.stack
	return nil
}

func (s *signature) addResults(t reflect.Type) error {
	var g goPlacer
	for i := range t.NumOut() {
		switch typ, scalar := scalarType(t.Out(i)); {
		case scalar:
			s.results = append(s.results, g.word(t.Out(i), typ))
		case s.hasError && i == t.NumOut()-1:
			s.errorAt = g.next(errorType.Size(), false)
		default:
			return fmt.Errorf("a result cannot have type %v", t.Out(i))
		}
	}
	if g.stack != 0 {
		return fmt.Errorf("at most %d results may be integers (an error counts as two), and %d floats",
			goIntRegisters, goFloatRegisters)
	}
	return nil
}

// goPlacer applies Go's convention, giving offsets in a goFrame.
type goPlacer struct{ ints, floats, stack uintptr }

// next places a value of the given size, which is a float or else whole integer registers.
func (g *goPlacer) next(size uintptr, float bool) uintptr {
	used, first, limit := &g.ints, unsafe.Offsetof(goFrame{}.ints), uintptr(goIntRegisters)
	if float {
		used, first, limit = &g.floats, unsafe.Offsetof(goFrame{}.floats), goFloatRegisters
	}
	if registers := (size + 7) / 8; *used+registers <= limit {
		*used += registers
		return first + 8*(*used-registers)
	}
	align := min(size, 8)
	g.stack = round.Up(g.stack, align) + size
	return stackArgsAt + g.stack - size
}

func (g *goPlacer) word(t reflect.Type, typ ir.Type) word {
	return word{typ: typ, goOffset: g.next(t.Size(), typ.IsFloat()), mask: ^uint64(0) >> (64 - 8*min(t.Size(), 8))}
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
	return nil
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
	return Shape{s.hasContext, s.hasError, wordTypes(s.params), wordTypes(s.results)}, err
}

// AsProc describes a Go function to the code that calls it. Go's side tests all of a word for a bool.
func (s Shape) AsProc(name string) Proc {
	params := slices.Clone(s.Params)
	for i, t := range params {
		params[i] = cmp.Or(t, ir.I64)
	}
	return Proc{Name: name, Params: params, Results: s.Results}
}
