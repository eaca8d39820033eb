//go:build linux && (amd64 || arm64)

package loader

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
)

// A thunk is the procedure that stands for a Go function: it notes its own number, and leaves for Go.
type thunk struct {
	address  uintptr
	callback atomic.Uintptr // a *callback, which its module's Handle keeps alive
}

type callback struct {
	*signature
	closure unsafe.Pointer
}

// thunks are compiled a batch at a time, and reused. Changes are guarded by process.mu.
var thunks struct {
	all  atomic.Pointer[[]*thunk]
	free []int
}

const thunkBatch = 32

func (h *Handle) addThunk(name string, f any, compile func(string) (*object.Object, error)) (uintptr, error) {
	s, err := newSignature(reflect.TypeOf(f))
	if err != nil {
		return 0, fmt.Errorf("cannot bind %s to a Go function: %w", name, err)
	}
	if reflect.ValueOf(f).IsNil() {
		return 0, fmt.Errorf("cannot bind %s to a nil function", name)
	}
	if s.goStack > maxGoStack {
		return 0, fmt.Errorf("cannot bind %s to a Go function with so many parameters", name)
	}
	c := &callback{s, closureOf(f)}
	h.callbacks = append(h.callbacks, c)
	if h.guest != nil {
		return h.guest.addThunk(name, c, compile)
	}
	if len(thunks.free) == 0 {
		if err := compileThunks(compile); err != nil {
			return 0, err
		}
	}
	last := len(thunks.free) - 1
	number := thunks.free[last]
	thunks.free, h.thunks = thunks.free[:last], append(h.thunks, number)
	t := (*thunks.all.Load())[number]
	t.callback.Store(uintptr(unsafe.Pointer(c)))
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
		(*thunks.all.Load())[number].callback.Store(0)
	}
	thunks.free = append(thunks.free, numbers...)
}

// callGoFor runs the Go function that a thread of the call r asks for. If that panics, or ends its
// goroutine, the call is over.
func (r *record) callGoFor(thread *record) error {
	returned := false
	defer func() {
		if !returned {
			r.end()
		}
	}()
	err := thread.callGo(r.ctx, &r.runner.kept)
	if err == nil && r.ctx != nil {
		err = r.ctx.Err()
	}
	returned = true
	return err
}

// maxGoStack bounds the arguments that a Go function takes on the stack: see callClosure's frame.
const maxGoStack = 512

// callClosure calls a Go function with the registers in a frame, and that many bytes of stack
// arguments above it. It stores the results there, and returns the error at errorAt, if that is not
// negative. It copies the integer registers that have bits in mask to pointers, where the collector sees them.
//
//go:noescape
func callClosure(closure unsafe.Pointer, frame *goFrame, stackBytes uintptr, errorAt int,
	mask uint64, pointers *[goIntRegisters]unsafe.Pointer) error

// callGo runs the Go function that the thread has left for, and makes ready to return its results.
func (r *record) callGo(ctx context.Context, kept *[]unsafe.Pointer) error {
	c := at[callback]((*thunks.all.Load())[r.thunk].callback.Load())
	switch {
	case c == nil:
		return fmt.Errorf("cannot call a Go function: %w", ErrClosed)
	case c.goStack != 0:
		return r.callWithStack(ctx, c, kept)
	}
	var frame goFrame
	return r.callThrough(ctx, c, &frame, kept)
}

type frameWithStack struct {
	goFrame
	_ [stackArgsAt - unsafe.Sizeof(goFrame{}) + maxGoStack + 8]byte
}

//go:noinline
func (r *record) callWithStack(ctx context.Context, c *callback, kept *[]unsafe.Pointer) error {
	var frame frameWithStack
	return r.callThrough(ctx, c, &frame.goFrame, kept)
}

// setParam puts an argument where the Go function expects it.
func (frame *goFrame) setParam(w *word, value uint64) {
	if w.typ == ir.Void {
		value = min(value, 1)
	}
	*wordAt(frame, w.goOffset) = value
	if w.isLength() && value == 0 {
		*wordAt(frame, w.goOffset-8) = 0 // it may point past the end of an object, which Go's collector forbids
	}
	if w.lengthOf == reflect.Slice {
		*wordAt(frame, w.goOffset+8) = value
	}
}

// run calls the Go function, with the arguments that are in the frame. It adds the memory that the function returns
// to kept, unless that is nil.
func (c *callback) run(ctx context.Context, frame *goFrame, kept *[]unsafe.Pointer) error {
	if len(c.pointers) != 0 {
		if err := c.checkArguments(func(i int) uint64 { return *wordAt(frame, c.params[i].goOffset) }); err != nil {
			return err
		}
	}
	if c.hasContext {
		if ctx == nil {
			ctx = context.Background()
		}
		*(*[2]uint64)(frame.ints[:]) = *(*[2]uint64)(unsafe.Pointer(&ctx))
	}
	errorAt := -1
	if c.hasError {
		errorAt = int(c.errorAt)
	}
	if c.pointerResults != 0 && kept != nil {
		return c.runAndKeep(frame, errorAt, kept)
	}
	return callClosure(c.closure, frame, c.goStack, errorAt, 0, nil)
}

//go:norace
func (c *callback) runAndKeep(frame *goFrame, errorAt int, kept *[]unsafe.Pointer) error {
	var pointers [goIntRegisters]unsafe.Pointer
	err := callClosure(c.closure, frame, c.goStack, errorAt, c.pointerResults, &pointers)
	for _, p := range pointers {
		if p != nil {
			*kept = append(*kept, p)
		}
	}
	return err
}

func (r *record) callThrough(ctx context.Context, c *callback, frame *goFrame, kept *[]unsafe.Pointer) error {
	for i := range c.params {
		frame.setParam(&c.params[i], *r.word(&c.params[i]))
	}
	if err := c.run(ctx, frame, kept); err != nil {
		return err
	}
	r.sp += uintptr(c.stackParams) * ir.WordSize
	r.target = *at[uintptr](r.sp)
	r.sp -= uintptr(c.stackResults) * ir.WordSize
	if c.stackResults != 0 && r.isInGuard(r.sp) {
		return &Fault{Kind: StackOverflow, Reason: StackOverflow.Error()}
	}
	for i := range c.results {
		w := &c.results[i]
		*r.word(w) = *wordAt(frame, w.goOffset) & w.mask
	}
	return nil
}

func (r *record) word(w *word) *uint64 {
	if w.place < registerPlaces {
		return &r.registers[w.place]
	}
	return at[uint64](r.sp + uintptr(w.place-registerPlaces)*ir.WordSize)
}
