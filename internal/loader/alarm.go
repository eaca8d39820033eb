//go:build linux && (amd64 || arm64)

package loader

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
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

// outsider is a goroutine that starts alarms. A goroutine inherits its creator's bubble, but that on which Go
// runs cleanups has none. The channel is made at initialisation, and so has none either.
var outsider = struct {
	started sync.Once
	alarms  chan *alarm
}{alarms: make(chan *alarm)}

func (a *alarm) startOutsideBubble() {
	outsider.started.Do(func() {
		runtime.AddCleanup(new([32]byte), func(struct{}) { go startAlarms() }, struct{}{})
		runtime.GC()
	})
	outsider.alarms <- a
}

func startAlarms() {
	for a := range outsider.alarms {
		a.start()
	}
}
