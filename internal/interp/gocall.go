package interp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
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
	inGo   bool // a Go function is running, so a panic is its own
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
		words, err := m.call(ctx, name, uint64(target), shape, wordsOf(args))
		runtime.KeepAlive(args)
		if err != nil && !shape.HasError {
			panic(err)
		}
		results := make([]reflect.Value, t.NumOut())
		for i := range results {
			results[i] = reflect.Zero(t.Out(i))
			if err == nil && i < len(words) {
				if p.Results != nil {
					words[i] &= p.Results[i].Mask()
				}
				results[i], _ = valueOf(t.Out(i), words[i:])
			}
		}
		if err != nil {
			results[len(results)-1] = reflect.ValueOf(&err).Elem()
		}
		return results
	}), nil
}

func (m *Module) call(ctx context.Context, name string, target uint64, shape loader.Shape, args []uint64) (results []uint64, err error) {
	if m.closed.Load() {
		return nil, fmt.Errorf("cannot call %s: %w", name, loader.ErrClosed)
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
			err = call.errorOf(recover())
		}
	}()

	own := threadStack(thread, m.stackBytes)
	call.caller = &cFrame{ints: [8]uint64{thread, own.high - (rts.ThreadSize - rts.StackTop)}}
	call.enterFromC(m.start)
	call.run()
	call.stack = own
	call.store(ir.I64, call.regs[ir.Sp], m.symbols[returnName])
	call.transfer(target, call.passWords(shape.Params, args, call.regs[ir.Sp]))
	call.run()
	return call.receiveWords(shape.Results), nil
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

func wordsOf(values []reflect.Value) (words []uint64) {
	for _, v := range values {
		switch v.Kind() {
		case reflect.String, reflect.Slice:
			words = append(words, uint64(uintptr(v.UnsafePointer())), uint64(v.Len()))
		case reflect.Pointer, reflect.UnsafePointer:
			words = append(words, uint64(uintptr(v.UnsafePointer())))
		default: // its bytes, which are little-endian
			var word uint64
			reflect.NewAt(v.Type(), unsafe.Pointer(&word)).Elem().Set(v)
			words = append(words, word)
		}
	}
	return words
}

// valueOf makes a value of the first word or two, and returns the rest.
func valueOf(t reflect.Type, words []uint64) (reflect.Value, []uint64) {
	switch t.Kind() {
	case reflect.Bool:
		return reflect.ValueOf(words[0] != 0).Convert(t), words[1:]
	case reflect.Pointer, reflect.UnsafePointer:
		address := unsafe.Pointer(pointer[byte](words[0]))
		return reflect.NewAt(t, unsafe.Pointer(&address)).Elem(), words[1:]
	case reflect.String, reflect.Slice:
		var header []byte // a string is the first two words of one
		if length := min(words[1], math.MaxInt); length != 0 {
			header = unsafe.Slice(pointer[byte](words[0]), length)
		}
		return reflect.NewAt(t, unsafe.Pointer(&header)).Elem(), words[2:]
	}
	word := words[0]
	return reflect.NewAt(t, unsafe.Pointer(&word)).Elem(), words[1:]
}
