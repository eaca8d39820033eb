// Lightweight threads and a collected heap. Including this header in every file of a program links
// the runtime, and makes main its first thread. docs/runtime.md is the guide.
//
// Threads. A thread is named by a word below 2^61, which stays safe to use after the thread has ended.
//
//   (W_ thread) = call thread_fork(code, arguments...);      up to five integers or gcptrs
//   (W_ thread) = call thread_self();
//   call thread_yield();
//   call thread_join(thread);
//   call thread_sleep(nanoseconds);
//   call thread_kill(thread, P_ exception);
//   (W_ was) = call thread_shield(level);                    postpones kills
//   call thread_bind();                                      to this OS thread
//   call thread_set_local(P_ value);
//   (P_ value) = call thread_local();
//   (W_ bytes) = call thread_stack_bytes();
//
// MVars and coroutines.
//
//   (P_ mvar) = call mvar_new();                             empty, for gcptrs
//   (P_ mvar) = call mvar_new_word();                        empty, for plain words
//   call mvar_put(mvar, value);
//   (value) = call mvar_take(mvar);
//   (W_ done) = call mvar_try_put(mvar, value);
//   (value, W_ done) = call mvar_try_take(mvar);
//   (P_ coroutine) = call coroutine_new(code, P_ state);     code(coroutine, state, value)
//   (value, W_ finished) = call coroutine_resume(coroutine, value);
//   (value) = call coroutine_yield(coroutine, value);
//
// Exceptions, which `try { ... } catch (P_ exception) { ... }` also catches, and traces. See docs/exceptions.md.
//
//   (value, W_ threw) = call exception_try(code, arguments...);
//   call exception_throw(P_ exception) never returns;
//   call exception_rethrow(P_ exception) never returns;      keeps the trace of this thread's last throw
//   call exception_throw_with_trace(P_ exception, trace) never returns;
//   call runtime_set_trace_depth(frames);                    that each throw records; 0 at first
//   (P_ trace) = call exception_trace();                     of this thread's last throw
//   (P_ trace) = call trace_capture(frames);
//   (W_ name, W_ file, W_ line, cursor) = call trace_frame(trace, cursor);   from 0, until the name is NULL
//   call trace_print(trace);
//   call runtime_on_uncaught(code);                          code(exception)
//   call runtime_catch_fault(fault, P_ exception);           FAULT_DIVISION and its kin
//
// Channels and mutexes. A status is WAIT_DONE, WAIT_TIMED_OUT or WAIT_CLOSED.
//
//   (P_ channel) = call channel_new(capacity);               for gcptrs
//   (P_ channel) = call channel_new_word(capacity);          for plain words
//   (W_ status) = call channel_put(channel, value);
//   (value, W_ status) = call channel_take(channel);
//   call channel_close(channel);
//   (P_ mutex) = call mutex_new();
//   call mutex_lock(mutex);
//   call mutex_unlock(mutex);
//
// Signals. An error is 0, or minus an errno.
//
//   (W_ error) = call signal_notify(number, channel);        NULL gives the signal its default effect again
//
// Waiting for at most so many nanoseconds.
//
//   (value, W_ status) = call mvar_take_within(mvar, limit);
//   (W_ status) = call mvar_put_within(mvar, value, limit);
//   (value, W_ status) = call channel_take_within(channel, limit);
//   (W_ status) = call channel_put_within(channel, value, limit);
//   (W_ status) = call mutex_lock_within(mutex, limit);
//   (W_ status) = call thread_join_within(thread, limit);
//   (W_ nanoseconds) = call time_now();
//
// Waiting for the first of several cases, which count from 0.
//
//   (P_ select) = call select_new(count);
//   call select_take(select, index, mvar_or_channel);
//   call select_put(select, index, mvar_or_channel, value);
//   call select_join(select, index, thread);
//   call select_readable(select, index, descriptor);
//   call select_writable(select, index, descriptor);
//   call select_after(select, index, nanoseconds);           from the start of each wait
//   call select_at(select, index, time);
//   call select_clear(select, index);
//   (W_ index) = call select_wait(select);
//   (value, W_ status) = call select_result(select);
//
// Descriptors. An error is 0, or minus an errno.
//
//   (W_ error) = call io_wait_readable(W_ descriptor);
//   (W_ error) = call io_wait_writable(W_ descriptor);
//   (W_ error) = call io_wait_readable_within(W_ descriptor, limit);
//   (W_ error) = call io_wait_writable_within(W_ descriptor, limit);
//   (W_ error) = call io_close(W_ descriptor);
//
// The heap. See also GC_NEW, GC_WRITE and GC_COMPARE_AND_SWAP below.
//
//   (P_ array) = call gc_new_array(info, count, P_ element);
//   (P_ array) = call gc_new_bytes(info, count);
//   (P_ object) = call gc_new_pinned(info, bytes);
//   call gc_add_roots(address, count);
//   call gc_set_immediate_tags(set);
//   call gc_collect();
//   (W_ minor, W_ major, W_ live_bytes) = call gc_counts();
//   (W_ stable) = call stable_new(P_ object);                P_[stable] is the object
//   call stable_free(stable);
//   (W_ hash) = call gc_identity_hash(P_ object);
//
// Weak references and finalisers.
//
//   (P_ weak) = call weak_new(P_ object);
//   (P_ weak) = call ephemeron_new(P_ key, P_ value);
//   (P_ key) = call weak_get(weak);                          NULL once it has died
//   (P_ value) = call ephemeron_value(weak);
//   (P_ finalizer) = call finalizer_new(P_ object, code, W_ argument);
//   (W_ cancelled) = call finalizer_cancel(finalizer);
//
// Settings.
//
//   call runtime_set_capabilities(count);
//   call runtime_set_stack_limit(bytes);
//   call runtime_set_heap_limit(bytes);
//   call runtime_set_stress(on);
//   call runtime_expect_calls(change);                       from OS threads that C started
#pragma once
#include "Cmm.h"

#pragma cmmc checks(stack, preempt)

#define WAIT_DONE 1
#define WAIT_TIMED_OUT 0
#define WAIT_CLOSED (-1)

// The levels of thread_shield.
#define THREAD_UNSHIELDED 0
#define THREAD_SHIELDED 1
#define THREAD_SHIELDED_BETWEEN_WAITS 2

// The faults that can become exceptions.
#define FAULT_DIVISION 0
#define FAULT_NULL_ACCESS 1
#define FAULT_STACK_OVERFLOW 2
#define FAULT_HEAP_LIMIT 3
#define FAULT_COROUTINE 4

// Allocates an object of that many bytes, its info pointer included. Every gcptr in it must be
// stored before the next call or heap check. Those first stores need no GC_WRITE.
#define GC_NEW(object, info, bytes) \
  CMMC_CHECK_NEW(info, bytes);      \
  CMMC_ALLOCATE(bytes);             \
  object = Hp + SIZEOF_W - (bytes); \
  SET_INFO(object, info)

// Stores a gcptr in an object that may have lived through a collection.
#define GC_WRITE(address, value)                     \
  ccall cmmc_write_barrier(BaseReg, address, value); \
  P_[address] = value

// GC_WRITE for code from the Go builder, which has no macros. It is inlined.
static gc_write(P_ object, W_ offset, P_ value) {
  GC_WRITE(object + offset, value);
  return ();
}

// Does the same if the place still holds `expected`, as one sequentially consistent operation. Either
// way, `seen` gets what the place held.
#define GC_COMPARE_AND_SWAP(seen, address, expected, value) \
  ccall cmmc_write_barrier(BaseReg, address, value);        \
  (seen) = prim %cmpxchg64(address, expected, value)

static gc_compare_and_swap(P_ object, W_ offset, P_ expected, P_ value) {
  P_ seen;
  GC_COMPARE_AND_SWAP(seen, object + offset, expected, value);
  return (seen);
}

// An array is an info pointer, a count, and that many gcptrs or bytes. Its info table has the type
// MUT_ARR_PTRS_DIRTY or ARR_WORDS, as gc_array_info and gc_bytes_info do.
#define ARRAY_COUNT(array) W_[(array) + WDS(1)]
#define ARRAY_DATA(array) ((array) + WDS(2))
#define ARRAY_SLOT(array, index) (ARRAY_DATA(array) + WDS(index))

#define DELEGATE_ALLOCATE(object, bytes) \
  call cmmc_check_delegate_tags();       \
  GC_NEW(object, 0, bytes)

// The rest describes the runtime to the compiler.

#define CMM_KEPT_TAG_MASK 7
#define CMM_CHECK_LIMIT (-8)
#define CMM_CHECK_REQUEST 152
#define CMM_CHECK_HANDLER cmmc_check_failed
#define CMM_POLL_HANDLER cmmc_preempt
#define CMM_SAVING_POLL_HANDLER cmmc_preempt_saved
#define CMM_SAVED_REGISTERS 2048
#define CMM_COLLECTOR cmmc_heap_exhausted
#define CMM_SUSPEND_HOOK cmmc_suspend_thread
#define CMM_RESUME_HOOK cmmc_resume_thread
#define CMM_ENTER_HOOK cmmc_enter_from_c
#define CMM_LEAVE_HOOK cmmc_leave_to_c
#define CMM_UNWIND_HOOK cmmc_unwound

// Young objects lie in one aligned region, whose number is kept below the register table. So is the range of
// the values whose stores the collector must hear of.
#define CMMC_ALLOCATOR cmmc_allocate
#define CMMC_WRITE_BARRIER cmmc_write_barrier
#define CMMC_YOUNG_BITS 28
#define CMMC_YOUNG_REGION (-16)
#define CMMC_WATCHED_START (-104)
#define CMMC_WATCHED_BYTES (-112)

// A throw returns to a call inside a try, with the first two of these words of the register table set.
#define CMMC_THROW exception_throw
#define CMMC_RAISE_FAULT cmmc_raise_fault
#define CMMC_THROWN 184
#define CMMC_EXCEPTION 192
#define CMMC_TRACE_DEPTH 200
#define CMMC_EXITING 232 // set by a thread that has saved its state, and calls exit

// A thread has no header word, and starts with its Sp and SpLim. A nursery's size is in words.
#define OFFSET_StgTSO_stackobj (-1)
#define OFFSET_StgStack_stack_size (-1)
#define OFFSET_StgStack_sp (-8)
#define OFFSET_StgStack_limit 0
#define RESERVED_STACK_WORDS 0
#define OFFSET_bdescr_blocks 16
#define BLOCK_SIZE 8
