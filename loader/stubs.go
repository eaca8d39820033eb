package loader

import (
	"fmt"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/object"
)

// stubs is rts/host.cmm, loaded.
type stubs struct {
	enter, suspend, bottomFrame, stop uintptr
	adopt, disown                     uintptr
	exit, abort, failed               uintptr // data, so that a call faults

	key        *uint32
	rangeCount *atomic.Int64
	ranges     *[maxRanges]codeRange
}

// codeRange is the code of one module, as the signal handler sees it.
type codeRange struct {
	start, size atomic.Uintptr
}

const maxRanges = 1 << 18

// Why a stub returned.
const (
	leftReturning = iota
	leftCalling
	leftStopped
)

// cgocall runs a C function on the OS thread's own stack, and lets Go's scheduler and collector go
// on without it. The runtime promises to keep this name. It needs purego, or cgo, in the program.
//
//go:linkname cgocall runtime.cgocall
//go:noescape
func cgocall(function uintptr, argument unsafe.Pointer) int32

// at points to memory outside Go's heap.
func at[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// hostHeader gives Cmm the layout of the structures that it shares with Go.
func hostHeader() string {
	var (
		r    record
		c    codeRange
		text strings.Builder
	)
	field := func(offset uintptr) uintptr { return recordOffset + offset }
	for name, value := range map[string]uintptr{
		"RUN_SELF": field(unsafe.Offsetof(r.self)), "RUN_MACHSP": field(unsafe.Offsetof(r.machSp)),
		"RUN_STOP": field(unsafe.Offsetof(r.stop)), "RUN_SIGNAL": field(unsafe.Offsetof(r.signal)),
		"RUN_PC": field(unsafe.Offsetof(r.pc)), "RUN_ADDRESS": field(unsafe.Offsetof(r.address)),
		"RUN_SP": field(unsafe.Offsetof(r.sp)), "RUN_LINK": field(unsafe.Offsetof(r.link)),
		"RUN_C_ARGUMENT": field(unsafe.Offsetof(r.cArgument)), "RUN_REGISTERS": field(unsafe.Offsetof(r.registers)),
		"RUN_TARGET": field(unsafe.Offsetof(r.target)), "RUN_SPLIM": field(unsafe.Offsetof(r.spLim)),
		"RUN_HP": field(unsafe.Offsetof(r.hp)), "RUN_THUNK": field(unsafe.Offsetof(r.thunk)),
		"RUN_TID": field(unsafe.Offsetof(r.tid)), "RUN_CANCELLED": field(unsafe.Offsetof(r.cancelled)),
		"RUN_HAND_OVER": field(unsafe.Offsetof(r.handOver)), "RUN_RECORD": recordOffset,
		"RUN_CHORES": field(unsafe.Offsetof(r.chores)), "RUN_PTHREAD": field(unsafe.Offsetof(r.pthread)),
		"RUN_INNER_SP": field(unsafe.Offsetof(r.innerSp)), "RUN_INNER": field(unsafe.Offsetof(r.inner)),
		"RUN_CALL": field(unsafe.Offsetof(r.call)), "RUN_MAPPING": field(unsafe.Offsetof(r.mapping)),
		"CHORE_START_THREAD": uintptr(startThread), "CHORE_NOTE_OS_THREAD": uintptr(noteOSThread),
		"CHORE_PUBLISH": uintptr(publish), "THREAD_ALIGN": threadAlign, "RESERVED_C_STACK": abi.ReservedCStack,
		"UNKNOWN_ADDRESS": unknownAddress,
		"RANGE_START":     unsafe.Offsetof(c.start), "RANGE_SIZE": unsafe.Offsetof(c.size),
		"RANGE_BYTES": unsafe.Sizeof(c), "MAX_RANGES": maxRanges,
		"LEFT_RETURNING": leftReturning, "LEFT_CALLING": leftCalling, "LEFT_STOPPED": leftStopped,
	} {
		fmt.Fprintf(&text, "#define %s %d\n", name, value)
	}
	return text.String()
}

func newStubs(compile func(string) (*object.Object, error)) (*stubs, error) {
	o, err := compile(hostHeader() + `#include "host.cmm"`)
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
		adopt: address("cmmc_adopt"), disown: address("cmmc_disown"),
		exit: address("cmmc_exit"), abort: address("cmmc_abort"), failed: address("cmmc_failed"),
		key:        (*uint32)(m.pointer("cmmc_key")),
		rangeCount: (*atomic.Int64)(m.pointer("cmmc_range_count")),
		ranges:     (*[maxRanges]codeRange)(m.pointer("cmmc_ranges")),
	}
	*(*[2]uintptr)(m.pointer("cmmc_way_to_go")) = wayToGo()
	return s, ChainHandler(address("cmmc_on_signal"), (*[32]uintptr)(m.pointer("cmmc_go_handlers")))
}
