package loader

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/cmm"
)

// signature is a Go function type as Cmm sees it.
type signature struct {
	hasContext, hasError bool
	params, results      []word
	// The number of parameters and of results that travel on the Cmm stack.
	stackParams, stackResults int
}

// word is one Cmm argument or result: a Go value, or half of a string or slice.
type word struct {
	typ   cmm.Type // Void for a bool, which suits any integer type
	value int      // the index of the Go parameter or result
	part  int      // 1 for a length
	// place indexes record.registers, and beyond that counts words up from Sp.
	place int
}

const registerPlaces = 2 * cmm.ArgRegs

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
	for i := range t.NumIn() {
		switch kind := t.In(i).Kind(); {
		case i == 0 && s.hasContext:
		case kind == reflect.String || kind == reflect.Slice:
			s.params = append(s.params, word{typ: cmm.I64, value: i}, word{typ: cmm.I64, value: i, part: 1})
		case kind == reflect.Pointer || kind == reflect.UnsafePointer:
			s.params = append(s.params, word{typ: cmm.I64, value: i})
		default:
			typ, ok := scalarType(t.In(i))
			if !ok {
				return nil, fmt.Errorf("a parameter cannot have type %v", t.In(i))
			}
			s.params = append(s.params, word{typ: typ, value: i})
		}
	}
	for i := range t.NumOut() {
		if typ, ok := scalarType(t.Out(i)); ok {
			s.results = append(s.results, word{typ: typ, value: i})
		} else if !s.hasError || i < t.NumOut()-1 {
			return nil, fmt.Errorf("a result cannot have type %v", t.Out(i))
		}
	}
	s.stackParams, s.stackResults = place(s.params), place(s.results)
	return s, nil
}

func scalarType(t reflect.Type) (cmm.Type, bool) {
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return cmm.Void, true
	case kind == reflect.Float32:
		return cmm.F32, true
	case kind == reflect.Float64:
		return cmm.F64, true
	case reflect.Int <= kind && kind <= reflect.Uintptr:
		return [...]cmm.Type{1: cmm.I8, 2: cmm.I16, 4: cmm.I32, 8: cmm.I64}[t.Size()], true
	}
	return cmm.Void, false
}

// place applies Cmm's convention, and returns the number of words on the stack.
func place(words []word) int {
	var ints, floats, stack int
	for i := range words {
		used, first := &ints, 0
		if words[i].typ.IsFloat() {
			used, first = &floats, cmm.ArgRegs
		}
		if *used == cmm.ArgRegs {
			used, first = &stack, registerPlaces
		}
		words[i].place = first + *used
		*used++
	}
	return stack
}

// match checks s against what is known of p.
func (s *signature) match(p *Proc) error {
	if p.Params != nil && !fits(s.params, p.Params) {
		return fmt.Errorf("the procedure takes (%s), not (%s)", typeList(p.Params), wordList(s.params))
	}
	if p.Results != nil && !fits(s.results, p.Results) {
		return fmt.Errorf("the procedure returns (%s), not (%s)", typeList(p.Results), wordList(s.results))
	}
	return nil
}

func fits(words []word, types []cmm.Type) bool {
	return slices.EqualFunc(words, types, func(w word, t cmm.Type) bool {
		return w.typ == t || w.typ == cmm.I64 && t == cmm.GCPtr || w.typ == cmm.Void && !t.IsFloat()
	})
}

func typeList(types []cmm.Type) string {
	names := make([]string, len(types))
	for i, t := range types {
		if names[i] = t.String(); t == cmm.Void {
			names[i] = "bool"
		}
	}
	return strings.Join(names, ", ")
}

func wordList(words []word) string {
	types := make([]cmm.Type, len(words))
	for i, w := range words {
		types[i] = w.typ
	}
	return typeList(types)
}
