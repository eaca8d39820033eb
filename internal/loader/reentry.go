//go:build linux && (amd64 || arm64)

package loader

import (
	"iter"
	"reflect"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/primitive"
)

// A procedure that C calls back runs on an inner thread, which it takes from its module's pool. The
// stubs adopt that thread: they find the call on their OS thread through a key of C's, and link the
// two. Stopping the call leaves the inner threads and C's frames behind, as longjmp would.

// prepareForC makes ready for C to call the module's procedures.
func (m *Module) prepareForC() {
	for pool := range m.stackPools() {
		*(*uintptr)(unsafe.Pointer(&pool[primitive.AdoptHookOffset])) = process.stubs.adopt
		*(*uintptr)(unsafe.Pointer(&pool[primitive.DisownHookOffset])) = process.stubs.disown
		process.exporting[m] = true
		janitor.set()
	}
}

func (m *mapping) stackPools() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for id, s := range m.image.Object.Symbols {
			if s.Name == primitive.StackPoolName && s.Local && s.Section == object.BSS &&
				!yield(m.memory[m.image.Offset(object.SymbolID(id)):]) {
				return
			}
		}
	}
}

func (m *mapping) unmapIdleStacks() {
	for pool := range m.stackPools() {
		addresses, size := primitive.TakeIdleStacks(pool)
		for _, address := range addresses {
			unmapStack(address, size)
		}
	}
}

func unmapStack(address, size uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MUNMAP, address, size, 0) // fails only for memory that is not mapped
}

// dropInnerThreads frees those that the call has left behind.
func (r *record) dropInnerThreads() {
	for r.inner != nil {
		dropped := r.inner.mapping
		r.inner = r.inner.inner
		unmapStack(dropped.start, dropped.size)
	}
}

// crossCall leads to cgoCrossCall, which is [hostc.CrossCall].
var crossCall, cgoCrossCall uintptr //nolint:unused // assembly reads the second

// The Go functions that the stubs call by way of crossCall, which comes first among them.
const (
	goRunBeneathC = iota + 1
	goAwaitSlice
	goRunFunction
	goCallFinished
	goGuestFailed
	goFunctions
)

func wayToGo() [goFunctions]uintptr {
	cgoCrossCall = hostc.CrossCall()
	return [...]uintptr{
		crossCall,
		goRunBeneathC:  reflect.ValueOf(callGoBeneathC).Pointer(),
		goAwaitSlice:   reflect.ValueOf(awaitNextSlice).Pointer(),
		goRunFunction:  reflect.ValueOf(runGoFunction).Pointer(),
		goCallFinished: reflect.ValueOf((*guestCall).finish).Pointer(),
		goGuestFailed:  reflect.ValueOf((*guest).noticeFailure).Pointer(),
	}
}

// failures holds, by *record, the errors of Go functions until their calls have stopped.
var failures sync.Map

// callGoBeneathC serves an inner thread, which cannot leave for Go as a call does: C's frames must stay.
func callGoBeneathC(r *record) {
	if r.call == nil {
		if err := r.callGo(nil, nil); err != nil { //nolint:staticcheck // nil stands for no context
			panic(err) // there is no caller to tell
		}
		return
	}
	r.call.runner.endTurn()
	var err error
	if r.call.cancelled.Load() != 0 {
		err = r.call.ctx.Err()
	} else {
		err = r.call.callGoFor(r)
	}
	if err != nil {
		failures.Store(r.call, err)
		r.target = process.stubs.failed
	}
}

func (r *record) takeFailure() error {
	err, _ := failures.LoadAndDelete(r)
	return err.(error)
}
