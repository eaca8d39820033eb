//go:build linux && (amd64 || arm64)

package loader

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/abi"
)

// stubs is rts/host/host.cmm, loaded.
type stubs struct {
	enter, suspend, bottomFrame, stop uintptr
	noOSThread, deleteTimers          uintptr
	adopt, disown, resume             uintptr
	exit, abort, failed               uintptr // data, so that a call faults

	enterGuest, hurryGuest, freeGuest uintptr

	mapping    mapping
	rangeCount *atomic.Int64
	ranges     *[maxRanges]codeRange
}

// codeRange is the code of one module, as the signal handler sees it.
type codeRange struct {
	start, size atomic.Uintptr
	hasEnded    atomic.Uintptr // it is the code of a guest that has ended
	rows        atomic.Uintptr // the row table of a module that runs on a guest, or 0
	shadow      atomic.Uintptr // where Go's profiler is told that the code starts, or 0: see package gosymbols
}

const maxRanges = 1 << 18

// Why a stub returned.
const (
	leftReturning = iota
	leftCalling
	leftStopped
	leftPaused
)

// hostHeader gives Cmm the layout of the structures that it shares with Go.
func hostHeader() string {
	var (
		r record
		c codeRange
	)
	field := func(offset uintptr) uintptr { return recordOffset + offset }
	return GuestHeader() + defines(map[string]uintptr{
		"RUN_SELF": field(unsafe.Offsetof(r.self)), "RUN_MACHSP": field(unsafe.Offsetof(r.machSp)),
		"RUN_STOP": field(unsafe.Offsetof(r.stop)), "RUN_SIGNAL": field(unsafe.Offsetof(r.signal)),
		"RUN_PC": field(unsafe.Offsetof(r.pc)), "RUN_ADDRESS": field(unsafe.Offsetof(r.address)),
		"RUN_SP": field(unsafe.Offsetof(r.sp)), "RUN_LINK": field(unsafe.Offsetof(r.link)),
		"RUN_C_ARGUMENT": field(unsafe.Offsetof(r.cArgument)), "RUN_REGISTERS": field(unsafe.Offsetof(r.registers)),
		"RUN_TARGET": field(unsafe.Offsetof(r.target)), "RUN_SPLIM": field(unsafe.Offsetof(r.spLim)),
		"RUN_HP": field(unsafe.Offsetof(r.hp)), "RUN_THUNK": field(unsafe.Offsetof(r.thunk)),
		"RUN_RUNNER": field(unsafe.Offsetof(r.runner)), "RUN_CANCELLED": field(unsafe.Offsetof(r.cancelled)),
		"RUN_OS_THREAD": field(unsafe.Offsetof(r.osThread)), "RUN_RECORD": recordOffset,
		"RUN_FLAGS": field(unsafe.Offsetof(r.flags)), "RUN_OUTER": field(unsafe.Offsetof(r.outer)),
		"RUN_CONTEXT": field(unsafe.Offsetof(r.context)), "RUN_ERRNO": field(unsafe.Offsetof(r.errno)),
		"RUN_GO_STATE": field(unsafe.Offsetof(r.goState)),
		"RUN_TICKS":    field(unsafe.Offsetof(r.ticks)), "RUN_STACK_BYTES": field(unsafe.Offsetof(r.stackBytes)),
		"RUNNER_TID": unsafe.Offsetof(r.runner.tid), "RUNNER_SIGNALLING": unsafe.Offsetof(r.runner.signalling),
		"SAVED_CONTEXT": savedContext, "SAVED_CONTEXT_BYTES": savedContextBytes, "SAVED_SPILLS": savedSpills,
		"SPILLS_BELOW": spillsBelow, "SPILL_BYTES": spillBytes, "RESUME_STACK": resumeStack,
		"TICK_NANOSECONDS": uintptr(tick), "SLICE_TICKS": sliceTicks, "OUR_SIGNAL": ourSignal,
		"RUN_INNER_SP": field(unsafe.Offsetof(r.innerSp)), "RUN_INNER": field(unsafe.Offsetof(r.inner)),
		"RUN_CALL": field(unsafe.Offsetof(r.call)), "RUN_MAPPING": field(unsafe.Offsetof(r.mapping)),
		"FLAG_START_THREAD": uintptr(startThread), "FLAG_NOTE_OS_THREAD": uintptr(noteOSThread),
		"FLAG_WATCHED": uintptr(isWatched), "FLAG_RESUME": uintptr(resume),
		"FLAG_KEEP_OS_THREAD": uintptr(keepOSThread),
		"RESERVED_C_STACK":    abi.ReservedCStack, "UNKNOWN_ADDRESS": unknownAddress,
		"RANGE_START": unsafe.Offsetof(c.start), "RANGE_SIZE": unsafe.Offsetof(c.size),
		"RANGE_SHADOW": unsafe.Offsetof(c.shadow), "QUICK_GO_SP": quickGoSp, "QUICK_GO_LINK": quickGoLink,
		"RANGE_ROWS": unsafe.Offsetof(c.rows), "RANGE_BYTES": unsafe.Sizeof(c), "MAX_RANGES": maxRanges,
		"LEFT_RETURNING": leftReturning, "LEFT_CALLING": leftCalling, "LEFT_STOPPED": leftStopped,
		"LEFT_PAUSED": leftPaused, "RANGE_HAS_ENDED": unsafe.Offsetof(c.hasEnded),
		"GO_RUN_BENEATH_C": goRunBeneathC, "GO_AWAIT_SLICE": goAwaitSlice, "GO_FUNCTIONS": goFunctions,
	})
}

func defines(macros map[string]uintptr) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(macros)) {
		fmt.Fprintf(&text, "#define %s %d\n", name, macros[name])
	}
	return text.String()
}

func newStubs(compile func(string) (*object.Object, error)) (*stubs, error) {
	if err := checkGoRuntime(); err != nil {
		return nil, err
	}
	header := hostHeader()
	if hostc.Static() {
		header, compileFreestanding = header+"#define STATIC\n", compile
	}
	o, err := compile(header + `#include "host/host.cmm"`)
	if err != nil {
		return nil, err
	}
	m, err := mapObject(o, new(libraries).lookup)
	if err != nil {
		return nil, err
	}
	address := func(name string) uintptr { return uintptr(m.pointer(name)) }
	s := &stubs{
		enter: address("cmmc_enter"), suspend: address("cmmc_suspend"),
		bottomFrame: address("cmmc_return_info"), stop: address("cmmc_stop"),
		adopt: address("cmmc_adopt"), disown: address("cmmc_disown"), resume: address("cmmc_resume"),
		exit: address("cmmc_exit"), abort: address("cmmc_abort"), failed: address("cmmc_failed"),
		noOSThread: address("cmmc_no_os_thread"), deleteTimers: address("cmmc_delete_timers"),
		mapping:    m,
		rangeCount: (*atomic.Int64)(m.pointer("cmmc_range_count")),
		ranges:     (*[maxRanges]codeRange)(m.pointer("cmmc_ranges")),
	}
	*(*[goFunctions]uintptr)(m.pointer("cmmc_way_to_go")) = wayToGo()
	*(*uintptr)(m.pointer("cmmc_sigreturn")) = sigreturnPoint
	code := m.span(object.Text)
	*(*[2]uintptr)(m.pointer("cmmc_stub_range")) = [2]uintptr{addressOf(code), uintptr(len(code))}
	if !hostc.Static() {
		if err := s.prepareForC(); err != nil {
			return nil, err
		}
	}
	handler, previous := address("cmmc_on_signal"), (*[32]uintptr)(m.pointer("cmmc_go_handlers"))
	if err := ChainHandler(handler, previous); err != nil {
		return nil, err
	}
	return s, handleTicks(handler, previous)
}

// prepareForC readies the stubs that only a program with the C library has.
func (s *stubs) prepareForC() error {
	address := func(name string) uintptr { return uintptr(s.mapping.pointer(name)) }
	s.enterGuest, s.hurryGuest, s.freeGuest = address("cmmc_enter_guest"), address("cmmc_hurry_guest"), address("cmmc_free_guest")
	newKey := func(name string, destructor uintptr) error {
		return callC("pthread_key_create", address(name), destructor)
	}
	err := cmp.Or(newKey("cmmc_key", address("cmmc_end_os_thread")), newKey("cmmc_entry_key", 0), newKey("cmmc_thread_id_key", 0))
	if err != nil {
		return fmt.Errorf("cannot make a thread-specific key: %w", err)
	}
	return nil
}

// callC calls a function of the C library that returns 0 or an error's number.
func callC(name string, args ...uintptr) error {
	function, _ := new(libraries).lookup(name)
	failure := hostc.Call(function, args...)
	if int32(failure) != 0 {
		return unix.Errno(int32(failure))
	}
	return nil
}
