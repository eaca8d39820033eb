//go:build linux

package library_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

const catcher = threadsHeader + `open() {
  call runtime_set_trace_depth(8);
  call runtime_catch_fault(FAULT_DIVISION, 100);
  jump runtime_catch_fault(FAULT_NULL_ACCESS, 200);
}
guard(W_ code, W_ x, W_ text, W_ room) {
  W_ cursor;
  try {
    (W_ result) = call (code)(x);
    return (result);
  } catch (W_ e) {
    (P_ trace) = call exception_trace();
    cursor = 0;
  next:
    (W_ name, W_ file, W_ line, cursor) = call trace_frame(trace, cursor);
    if (name == NULL) { return (e); }
    (CInt bytes) = ccall sprintf(text, "%s:%ld ", name, line);
    text = text + %sx64(bytes);
    goto next;
  }
}
`

const guarded = threadsHeader + `static inverse(W_ x) inline { return (1000 / x); }
static divides(W_ x) { (x) = call inverse(x); return (x + 1); }
static reads(W_ p) { return (W_[p + 8]); }
divide(W_ x, W_ text, W_ room) { jump guard(divides, x, text, room); }
read(W_ x, W_ text, W_ room) { jump guard(reads, x, text, room); }
unguarded(W_ x) { call divides(x); return (); }
detached(W_ x) { (W_ thread) = call thread_fork(unguarded, x); jump thread_join(thread); }
`

func loadGuarded(t *testing.T) *cmmc.Module {
	t.Helper()
	first := load(t, nil, catcher)
	lookup[func()](t, first, "open")()
	return load(t, &cmmc.Options{Imports: []*cmmc.Module{first}}, guarded)
}

func TestThreadedFaultsAreCaughtAndTracedInAddedCode(t *testing.T) {
	m := loadGuarded(t)
	outcome := func(name string, x int) string {
		text := make([]byte, 200)
		result := lookup[func(int, []byte) int](t, m, name)(x, text)
		return fmt.Sprint(result, " ", strings.TrimRight(string(text), " \x00"))
	}
	for range 3 {
		testenv.Equal(t, outcome("divide", 0), "100 inverse:1 divides:2 guard:9")
		testenv.Equal(t, outcome("read", 0), "200 reads:3 guard:9")
		testenv.Equal(t, outcome("divide", 10), "101 ")
	}
	_, err := lookup[func(int, []byte) (int, error)](t, m, "read")(0x5000, nil)
	testenv.Equal(t, testenv.ErrorAs[*cmmc.Fault](t, err).Reason, "bad address 0x5008")
}

func TestThreadedExceptionGivesGoItsTrace(t *testing.T) {
	m := loadGuarded(t)
	outcome := func(name string) string {
		fault := testenv.ErrorAs[*cmmc.Fault](t, lookup[func(int) error](t, m, name)(0))
		text := fault.Reason
		for _, frame := range fault.Frames {
			text += fmt.Sprintf(" %s:%d", frame.Proc, frame.Line)
		}
		return text
	}
	testenv.Equal(t, outcome("unguarded"), "uncaught exception 0x64 inverse:1 divides:2 unguarded:6")
	testenv.Equal(t, outcome("detached"), "division by zero inverse:1 divides:2 unguarded:6")
}
