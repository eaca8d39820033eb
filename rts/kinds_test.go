//go:build linux

package rts_test

import (
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// kindsProgram passes its objects on, so that the compiler cannot tell their kinds. Its argument picks a case.
const kindsProgram = `#include "Threads.h"

main(W_ argc, W_ argv) {
  (P_ mvar) = call mvar_new();
  (P_ channel) = call channel_new(1);
  (P_ mutex) = call mutex_new();
  (P_ select) = call select_new(1);
  (P_ weak) = call weak_new(mvar);
  (P_ bytes) = call gc_new_bytes(gc_bytes_info, 64);
  prim %%memset(ARRAY_DATA(bytes), 3, 64, 8); // the state of a suspended coroutine
  (W_ number) = ccall atol(W_[argv + 8]);
  call mix_up(number, mvar, channel, mutex, select, weak, bytes);
  return (0);
}

mix_up(W_ number, P_ mvar, P_ channel, P_ mutex, P_ select, P_ weak, P_ bytes) {
  switch number {
#line 1 "cases"
%s  }
  return ();
}
`

func TestWrongKindOfObjectIsReported(t *testing.T) {
	testenv.AnyHost(t)
	type mixUp struct{ call, wanted string }
	var mixUps []mixUp
	var cases strings.Builder
	add := func(wanted string, calls ...string) {
		for _, call := range calls {
			fmt.Fprintf(&cases, "case %d: { call %s; }\n", len(mixUps), call)
			mixUps = append(mixUps, mixUp{call, wanted})
		}
	}
	add("an MVar", "mvar_take(channel)", "mvar_try_take(mutex)", "mvar_put(channel, 0)", "mvar_try_put(bytes, 0)",
		"mvar_take_within(channel, 1)", "mvar_put_within(mutex, 0, 1)", "mvar_take(mvar + 1)")
	add("a channel", "channel_take(mvar)", "channel_put(mvar, 0)", "channel_close(mvar)", "channel_take_within(mvar, 1)",
		"channel_put_within(mutex, 0, 1)", "signal_notify(15, mvar)")
	add("a mutex", "mutex_lock(mvar)", "mutex_lock_within(mvar, 1)", "mutex_unlock(channel)")
	add("a select", "select_take(mvar, 0, mvar)", "select_clear(bytes, 0)", "select_wait(channel)", "select_result(bytes)")
	add("an MVar or a channel", "select_take(select, 0, mutex)", "select_put(select, 0, select, 0)")
	add("a coroutine", "coroutine_resume(mvar, 0)", "coroutine_resume(bytes, 0)", "coroutine_yield(channel, 0)")
	add("a weak reference", "weak_get(mvar)", "ephemeron_value(bytes)")
	add("a finaliser", "finalizer_cancel(weak)", "finalizer_cancel(bytes)")
	add("a trace", "trace_frame(bytes, 0)", "trace_print(mvar)", "exception_throw_with_trace(NULL, bytes)")

	source := testenv.WriteFile(t, t.TempDir(), "kinds.cmm", fmt.Appendf(nil, kindsProgram, cases.String()))
	p := build(t, runtime.GOARCH, source, false)
	for i, m := range mixUps {
		want := fmt.Sprintf(`^error: 0x\w+ is not %s\n\tcalled from mix_up at cases:%d\n`, m.wanted, i+1)
		if out, err := p.run(t, nil, strconv.Itoa(i)); err == nil || !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("%s: got %q and %v, want %q", m.call, out, err, want)
		}
	}
}
