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
//   (W_ was) = call thread_shield(on);                       postpones kills
//   call thread_bind();                                      to this OS thread
//   call thread_set_local(P_ value);
//   (P_ value) = call thread_local();
//   (W_ bytes) = call thread_stack_bytes();
//
// MVars, coroutines and exceptions.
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
//   (value, W_ threw) = call exception_try(code, arguments...);
//   jump exception_throw(P_ exception);
//
// Descriptors. An error is 0, or minus an errno.
//
//   (W_ error) = call io_wait_readable(W_ descriptor);
//   (W_ error) = call io_wait_writable(W_ descriptor);
//   (W_ error) = call io_close(W_ descriptor);
//
// The heap. See also GC_NEW and GC_WRITE below.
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

// Allocates an object of that many bytes, its info pointer included. Every gcptr in it must be
// stored before the next call or heap check. Those first stores need no GC_WRITE.
#define GC_NEW(object, info, bytes) \
  CMMC_CHECK_NEW(info, bytes);      \
  HP_CHK_GEN(bytes);                \
  object = Hp + SIZEOF_W - (bytes); \
  SET_INFO(object, info)

// Young objects lie in one aligned region, whose number is kept below the register table.
#define CMMC_YOUNG_BITS 28
#define CMMC_YOUNG_REGION (-16)
#define CMMC_IS_YOUNG(address) ((address) >> CMMC_YOUNG_BITS == W_[BaseReg + CMMC_YOUNG_REGION])

// Stores a gcptr in an object that may have lived through a collection.
#define GC_WRITE(address, value)                                       \
  if (CMMC_IS_YOUNG(value) && !CMMC_IS_YOUNG(address)) (likely: False) { \
    ccall cmmc_remember(BaseReg, address);                             \
  }                                                                    \
  P_[address] = value

// GC_WRITE for code from the Go builder, which has no macros. It is inlined.
static gc_write(P_ object, W_ offset, P_ value) {
  GC_WRITE(object + offset, value);
  return ();
}

// An array is an info pointer, a count, and that many gcptrs or bytes. Its info table has the type
// MUT_ARR_PTRS_DIRTY or ARR_WORDS, as gc_array_info and gc_bytes_info do.
#define ARRAY_COUNT(array) W_[(array) + WDS(1)]
#define ARRAY_DATA(array) ((array) + WDS(2))
#define ARRAY_SLOT(array, index) (ARRAY_DATA(array) + WDS(index))

#define DELEGATE_ALLOCATE(object, bytes) GC_NEW(object, 0, bytes)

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

// A thread has no header word, and starts with its Sp and SpLim. A nursery's size is in words.
#define OFFSET_StgTSO_stackobj (-1)
#define OFFSET_StgStack_stack_size (-1)
#define OFFSET_StgStack_sp (-8)
#define OFFSET_StgStack_limit 0
#define RESERVED_STACK_WORDS 0
#define OFFSET_bdescr_blocks 16
#define BLOCK_SIZE 8
