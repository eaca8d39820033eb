package loader

import (
	"fmt"
	"iter"
	"reflect"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/lower/primitive"
	"github.com/cmmc/cmmc/object"
)

// A procedure that C calls back runs on an inner thread, which it takes from its module's pool. The
// stubs adopt that thread: they find the call on their OS thread through a key of C's, and link the
// two. Stopping the call leaves the inner threads and C's frames behind, as longjmp would.

// prepareForC makes ready for C to call the module's procedures.
func (m *Module) prepareForC() error {
	if process.publishing.Load() == 0 {
		create, _ := new(libraries).lookup("pthread_key_create")
		key := process.stubs.key
		if failure, _, _ := purego.SyscallN(create, uintptr(unsafe.Pointer(key)), 0); int32(failure) != 0 {
			return fmt.Errorf("cannot make a thread-specific key: %w", unix.Errno(int32(failure)))
		}
		*key++
		process.publishing.Store(uint64(publish))
	}
	for pool := range m.stackPools() {
		*(*uintptr)(unsafe.Pointer(&pool[primitive.AdoptHookOffset])) = process.stubs.adopt
		*(*uintptr)(unsafe.Pointer(&pool[primitive.DisownHookOffset])) = process.stubs.disown
	}
	return nil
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
		addresses, size := primitive.IdleStacks(pool)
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

// crossCall is crosscall2, the C function void(function, argument, 0, 0) by which cgo calls Go.
var crossCall uintptr

func wayToGo() [2]uintptr { return [2]uintptr{crossCall, reflect.ValueOf(callGoBeneathC).Pointer()} }

// failures holds, by *record, the errors of Go functions until their calls have stopped.
var failures sync.Map

// callGoBeneathC serves an inner thread, which cannot leave for Go as a call does: C's frames must stay.
func callGoBeneathC(r *record) {
	if r.call == nil {
		if err := r.callGo(nil); err != nil { //nolint:staticcheck // nil stands for no context
			panic(err) // there is no caller to tell
		}
	} else if err := r.call.callGoFor(r); err != nil {
		failures.Store(r.call, err)
		r.target = process.stubs.failed
	}
}

func (r *record) takeFailure() error {
	err, _ := failures.LoadAndDelete(r)
	return err.(error)
}
