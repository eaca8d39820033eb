package interp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"unsafe"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/rts"
)

// This file makes the calls between Go and a [Module], by reflection.

// goCall is a call from Go.
type goCall struct {
	module *Module
	ctx    context.Context
	kept   []reflect.Value // the results of Go functions, whose memory it may use
	inGo   bool            // a Go function is running, so a panic is its own
}

type goFunction struct {
	loader.Shape
	function reflect.Value
}

// goError is the error of a Go function, with which a machine stops.
type goError struct{ error }

// Lookup returns a procedure as a Go function of a type.
func (m *Module) Lookup(name string, t reflect.Type) (reflect.Value, error) {
	target, err := m.Address(name)
	if err != nil {
		return reflect.Value{}, err
	}
	p := m.procs[name]
	if p == nil || p.CEntry {
		return reflect.Value{}, errors.New("it is data, or a procedure that only C can call")
	}
	shape, err := loader.ShapeOf(t, p)
	if err != nil {
		return reflect.Value{}, err
	}
	return reflect.MakeFunc(t, func(args []reflect.Value) []reflect.Value {
		ctx := context.Background()
		if shape.HasContext {
			if !args[0].IsNil() {
				ctx = args[0].Interface().(context.Context)
			}
			args = args[1:]
		}
		results, err := m.call(ctx, p, uint64(target), shape, t, args)
		runtime.KeepAlive(args)
		if err != nil && !shape.HasError {
			panic(err)
		}
		for i := len(results); i < t.NumOut(); i++ {
			results = append(results, reflect.Zero(t.Out(i)))
		}
		if err != nil {
			results[len(results)-1] = reflect.ValueOf(&err).Elem()
		}
		return results
	}), nil
}

// call returns the results of a function of type t, without its error.
func (m *Module) call(ctx context.Context, p *loader.Proc, target uint64, shape loader.Shape, t reflect.Type,
	args []reflect.Value,
) (results []reflect.Value, err error) {
	if m.closed.Load() {
		return nil, fmt.Errorf("cannot call %s: %w", p.Name, loader.ErrClosed)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	memory, _ := m.threads.Get().(*[]uint64)
	if memory == nil {
		memory = new(make([]uint64, (rts.StackStart+m.stackBytes)/ir.WordSize))
	}
	defer m.threads.Put(memory)
	thread := addressOf(&(*memory)[0])
	call := &machine{
		program: m.program, locals: make([]variable, m.maxLocals), stop: new(atomic.Bool), goCall: &goCall{module: m, ctx: ctx},
	}
	defer context.AfterFunc(ctx, func() { call.stop.Store(true) })()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if !call.goCall.inGo {
			err = cmp.Or(call.errorOf(recover()), err)
		}
	}()

	own := threadStack(thread, m.stackBytes)
	call.caller = &cFrame{ints: [8]uint64{thread, own.high - (rts.ThreadSize - rts.StackTop)}}
	call.enterFromC(m.start)
	call.run()
	call.stack = own
	call.store(ir.I64, call.regs[ir.Sp], m.symbols[returnName])
	call.transfer(target, call.passWords(shape.Params, wordsOf(args), call.regs[ir.Sp]))
	call.run()
	words := call.receiveWords(shape.Results)
	for i, declared := range p.Results {
		words[i] &= declared.Mask()
	}
	copies, err := shape.AdoptResults(wordsOf(args), words)
	if err != nil {
		return nil, err
	}
	for len(words) > 0 {
		var result reflect.Value
		result, words = valueOf(t.Out(len(results)), words)
		results = append(results, result)
	}
	runtime.KeepAlive(copies)
	runtime.KeepAlive(call.goCall)
	return results, nil
}

// errorOf says why a call from Go has stopped, if it has.
func (m *machine) errorOf(cause any) error {
	switch cause := cause.(type) {
	case nil:
		return nil
	case halt:
		return m.goCall.ctx.Err()
	case exit:
		return loader.ExitError(cause)
	case goError:
		return cause.error
	}
	return m.explain(cause).err
}

// callGo runs a Go function that has been called or jumped to, and returns its results.
func (m *machine) callGo(f *goFunction) {
	words, t := m.receiveWords(f.Params), f.function.Type()
	if err := f.CheckArguments(words); err != nil {
		panic(goError{err})
	}
	args := make([]reflect.Value, t.NumIn())
	for i := range args {
		if i == 0 && f.HasContext {
			args[i] = reflect.ValueOf(m.goCall.ctx)
		} else {
			args[i], words = valueOf(t.In(i), words)
		}
	}
	m.goCall.inGo = true
	results := f.function.Call(args)
	m.goCall.inGo = false
	if f.HasError {
		if failure := results[len(results)-1]; !failure.IsNil() {
			panic(goError{failure.Interface().(error)})
		}
		results = results[:len(results)-1]
	}
	if m.goCall.ctx.Err() != nil {
		panic(halt{})
	}
	if f.ReturnsMemory() {
		m.goCall.kept = append(m.goCall.kept, results...)
	}
	frame := m.regs[ir.Sp]
	m.transfer(m.load(ir.I64, frame), m.passWords(f.Results, wordsOf(results), frame))
}

// passWords is pass for values of the given types, of which Void stands for any integer.
func (m *machine) passWords(types []ir.Type, values []uint64, frame uint64) (sp uint64) {
	return m.passAs(len(types), func(i int) ir.Type { return cmp.Or(types[i], ir.I64) }, values, frame)
}

func (m *machine) receiveWords(types []ir.Type) (words []uint64) {
	list := ir.CmmPlacement.Assign()
	for _, t := range types {
		words = append(words, m.receiveNext(&list, cmp.Or(t, ir.I64)))
	}
	return words
}

// fieldsOf returns those of a value that can be set, and whose type has been checked.
func fieldsOf(v reflect.Value) (values []reflect.Value) {
	fields, _ := loader.FieldsOf(v.Type())
	for _, field := range fields {
		values = append(values, reflect.NewAt(field.Type, unsafe.Add(v.Addr().UnsafePointer(), field.Offset)).Elem())
	}
	return values
}

func wordsOf(values []reflect.Value) (words []uint64) {
	for _, value := range values {
		copied := reflect.New(value.Type()).Elem()
		copied.Set(value)
		for _, field := range fieldsOf(copied) {
			words = appendField(words, field)
		}
	}
	return words
}

func appendField(words []uint64, v reflect.Value) []uint64 {
	switch v.Kind() {
	case reflect.String, reflect.Slice:
		return append(words, uint64(uintptr(v.UnsafePointer())), uint64(v.Len()))
	case reflect.Pointer, reflect.UnsafePointer:
		return append(words, uint64(uintptr(v.UnsafePointer())))
	}
	var word uint64 // its bytes, which are little-endian
	reflect.NewAt(v.Type(), unsafe.Pointer(&word)).Elem().Set(v)
	return append(words, word)
}

// valueOf makes a value of the first words, and returns the rest.
func valueOf(t reflect.Type, words []uint64) (reflect.Value, []uint64) {
	value := reflect.New(t).Elem()
	for _, field := range fieldsOf(value) {
		var made reflect.Value
		made, words = fieldOf(field.Type(), words)
		field.Set(made)
	}
	return value, words
}

// fieldOf is valueOf for anything but a struct.
func fieldOf(t reflect.Type, words []uint64) (reflect.Value, []uint64) {
	switch t.Kind() {
	case reflect.Bool:
		return reflect.ValueOf(words[0] != 0).Convert(t), words[1:]
	case reflect.Pointer, reflect.UnsafePointer:
		address := unsafe.Pointer(pointer[byte](words[0]))
		return reflect.NewAt(t, unsafe.Pointer(&address)).Elem(), words[1:]
	case reflect.String, reflect.Slice:
		var header []byte // a string is the first two words of one
		if length := words[1]; length != 0 {
			header = unsafe.Slice(pointer[byte](words[0]), length)
		}
		return reflect.NewAt(t, unsafe.Pointer(&header)).Elem(), words[2:]
	}
	word := words[0]
	return reflect.NewAt(t, unsafe.Pointer(&word)).Elem(), words[1:]
}
