//go:build linux && (amd64 || arm64)

package loader

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/rts"
)

// janitor gives back the memory of idle stacks and nurseries. It is set while any may have some.
var janitor alarm

func init() { janitor = alarm{delay: 500 * time.Millisecond, ring: cleanUp} }

// The ages of a thread.
//
// A call takes its processor's thread with no lock: it sets slot, and then reads age. The janitor
// sets age, and reads slot only in its next round. By then it sees any call that did not see the age.
const (
	inUse   = iota
	aging   // no call has begun since the janitor's last round
	trimmed // nor since it gave the memory back
)

func cleanUp() {
	threadsRemain := ageThreads()
	poolsRemain := unmapExportStacks()
	if threadsRemain || poolsRemain {
		janitor.set()
	}
}

// ageThreads reports whether any thread may still hold memory.
//
//go:norace
func ageThreads() (remain bool) {
	threads.mu.Lock()
	defer threads.mu.Unlock()
	for _, p := range threads.pools {
		if p != nil {
			p.idle = slices.DeleteFunc(p.idle, (*record).unmapIfAging)
		}
	}
	for r := range threads.all {
		switch age := r.age.Load(); {
		case age == inUse:
			r.age.Store(aging)
			remain = true
		case r.slot != 0:
			remain = true
		case age == aging:
			r.trim()
			r.age.Store(trimmed)
		}
	}
	return remain
}

func (r *record) unmapIfAging() bool {
	isAging := r.age.Load() != inUse
	if isAging {
		r.unmap()
	}
	return isAging
}

// renew takes a thread back from the janitor. One that is never idle is trimmed here.
func (r *record) renew() {
	threads.mu.Lock()
	age := r.age.Swap(inUse)
	threads.mu.Unlock()
	if age == aging {
		r.trim()
	}
	janitor.set()
}

// trim frees all but the record and the top of the stack.
func (r *record) trim() {
	memory := r.memory()
	_ = unix.Madvise(memory[rts.NurseryStart:len(memory)-pageSize], unix.MADV_DONTNEED) // only advice
	if r.cStack != 0 {
		_ = unix.Madvise(r.ownCStack(), unix.MADV_DONTNEED)
	}
}

// unmapExportStacks frees the idle stacks of exported procedures. It reports whether any module has
// such procedures, which C may call at any time.
func unmapExportStacks() bool {
	process.mu.Lock()
	defer process.mu.Unlock()
	for m := range process.exporting {
		m.unmapIdleStacks()
	}
	return len(process.exporting) > 0
}
