//go:build linux

package loader

import (
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
)

// An alarm is a timer for work that belongs to the process. It rings on a new goroutine and by the
// real clock, even if it is set from a synctest bubble.
type alarm struct {
	delay time.Duration
	ring  func()

	isSet atomic.Bool
	timer atomic.Pointer[time.Timer]
}

// set makes the alarm ring after its delay, unless it is about to.
func (a *alarm) set() {
	if a.isSet.Load() || a.isSet.Swap(true) {
		return
	}
	// Only a bubble's clock has no monotonic reading.
	if now := time.Now(); now == now.Round(0) { //nolint:staticcheck // Equal would ignore that reading
		a.startOutsideBubble()
	} else {
		a.start()
	}
}

func (a *alarm) start() {
	if timer := a.timer.Load(); timer != nil {
		timer.Reset(a.delay)
		return
	}
	a.timer.Store(time.AfterFunc(a.delay, func() {
		a.isSet.Store(false)
		a.ring()
	}))
}

// outsider is an OS thread that C starts. A goroutine inherits its creator's bubble, but that on
// which C calls Go has no creator.
var outsider struct {
	mu     sync.Mutex
	alarm  atomic.Pointer[alarm]
	thread uintptr
	body   uintptr
}

func (a *alarm) startOutsideBubble() {
	o := &outsider
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.body == 0 {
		o.body = purego.NewCallback(func(uintptr) uintptr {
			o.alarm.Load().start()
			return 0
		})
	}
	o.alarm.Store(a)
	if callC("pthread_create", uintptr(unsafe.Pointer(&o.thread)), 0, o.body, 0) != nil {
		a.isSet.Store(false) // the next caller tries again
		return
	}
	_ = callC("pthread_join", o.thread, 0) // fails only for a thread that cannot be joined
}
