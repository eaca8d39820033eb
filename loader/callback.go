package loader

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/object"
)

// A thunk is the procedure that stands for a Go function: it notes its own number, and leaves for Go.
type thunk struct {
	address  uintptr
	callback atomic.Pointer[callback]
}

type callback struct {
	*signature
	function reflect.Value
}

// thunks are compiled a batch at a time, and reused. Changes are guarded by process.mu.
var thunks struct {
	all  atomic.Pointer[[]*thunk]
	free []int
}

const thunkBatch = 32

func (m *Module) addThunk(name string, f any, compile func(string) (*object.Object, error)) (uintptr, error) {
	s, err := newSignature(reflect.TypeOf(f))
	if err != nil {
		return 0, fmt.Errorf("cannot bind %s to a Go function: %w", name, err)
	}
	if reflect.ValueOf(f).IsNil() {
		return 0, fmt.Errorf("cannot bind %s to a nil function", name)
	}
	if len(thunks.free) == 0 {
		if err := compileThunks(compile); err != nil {
			return 0, err
		}
	}
	last := len(thunks.free) - 1
	number := thunks.free[last]
	thunks.free, m.thunks = thunks.free[:last], append(m.thunks, number)
	t := (*thunks.all.Load())[number]
	t.callback.Store(&callback{s, reflect.ValueOf(f)})
	return t.address, nil
}

func compileThunks(compile func(string) (*object.Object, error)) error {
	var all []*thunk
	if old := thunks.all.Load(); old != nil {
		all = *old
	}
	var text strings.Builder
	for i := range thunkBatch {
		fmt.Fprintf(&text, "thunk%d { bits64[BaseReg + RUN_THUNK] = %d; jump cmmc_suspend [*]; }\n", i, len(all)+i)
	}
	o, err := compile(hostHeader() + text.String())
	if err != nil {
		return err
	}
	m, err := mapObject(o, func(string) (uintptr, bool) { return process.stubs.suspend, true })
	if err != nil {
		return err
	}
	for i := range thunkBatch {
		thunks.free = append(thunks.free, len(all))
		all = append(all, &thunk{address: uintptr(m.pointer(fmt.Sprint("thunk", i)))})
	}
	thunks.all.Store(&all)
	return nil
}

func releaseThunks(numbers []int) {
	for _, number := range numbers {
		(*thunks.all.Load())[number].callback.Store(nil)
	}
	thunks.free = append(thunks.free, numbers...)
}

// callGo runs the Go function that the call has left for, and makes ready to return its results.
func (r *record) callGo(ctx context.Context) error {
	c := (*thunks.all.Load())[r.thunk].callback.Load()
	if c == nil {
		return fmt.Errorf("cannot call a Go function: %w", ErrClosed)
	}
	t := c.function.Type()
	args := make([]reflect.Value, 0, 8)
	if c.hasContext {
		args = append(args, reflect.ValueOf(ctx))
	}
	for i, w := range c.params {
		switch goType := t.In(w.value); {
		case w.part == 1:
		case goType.Kind() == reflect.String || goType.Kind() == reflect.Slice:
			args = append(args, sequenceValue(goType, *r.word(w), *r.word(c.params[i+1])))
		default:
			args = append(args, scalarValue(goType, *r.word(w)))
		}
	}
	results := c.function.Call(args)
	if c.hasError && !results[len(results)-1].IsNil() {
		return results[len(results)-1].Interface().(error)
	}
	r.sp += uintptr(c.stackParams) * cmm.WordSize
	r.target = *at[uintptr](r.sp)
	r.sp -= uintptr(c.stackResults) * cmm.WordSize
	for _, w := range c.results {
		*r.word(w) = scalarBits(results[w.value])
	}
	return nil
}

func (r *record) word(w word) *uint64 {
	if w.place < registerPlaces {
		return &r.registers[w.place]
	}
	return at[uint64](r.sp + uintptr(w.place-registerPlaces)*cmm.WordSize)
}

func sequenceValue(t reflect.Type, address, length uint64) reflect.Value {
	data := at[byte](uintptr(address))
	if t.Kind() == reflect.String {
		return reflect.ValueOf(unsafe.String(data, length)).Convert(t)
	}
	return reflect.SliceAt(t.Elem(), unsafe.Pointer(data), int(length)).Convert(t)
}

func scalarValue(t reflect.Type, bits uint64) reflect.Value {
	v := reflect.New(t).Elem()
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(bits != 0)
	case kind == reflect.Float32:
		v.SetFloat(float64(math.Float32frombits(uint32(bits))))
	case kind == reflect.Float64:
		v.SetFloat(math.Float64frombits(bits))
	case v.CanInt():
		v.SetInt(int64(bits))
	case v.CanUint():
		v.SetUint(bits)
	default:
		*(**byte)(v.Addr().UnsafePointer()) = at[byte](uintptr(bits))
	}
	return v
}

func scalarBits(v reflect.Value) uint64 {
	switch kind := v.Kind(); {
	case kind == reflect.Float32:
		return uint64(math.Float32bits(float32(v.Float())))
	case kind == reflect.Float64:
		return math.Float64bits(v.Float())
	case v.CanInt():
		return uint64(v.Int())
	case v.CanUint():
		return v.Uint()
	case v.Bool():
		return 1
	}
	return 0
}
