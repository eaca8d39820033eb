// The runtime's data, and the rules that all its parts keep.
//
// A *fiber* is a thread or a coroutine. A *capability* is the right to run threads: a register
// table, a run queue and a nursery. A *task* is an OS thread, which needs a capability to run them.
//
// A thread's stack has no spare room, and the runtime has no checks. So an entry point saves Sp and
// moves to its task's *system stack* before it calls anything. Nothing there is a root: the world
// stops only at lock_scheduler(), and whoever may reach that keeps its gcptrs in a fiber.
#pragma once
#include "../include/Threads.h"
#include "../profile/events.h"

// The C functions of a Go process cannot be replaced, and it cannot run in a child.
#if defined(INTERPRETED) || defined(IN_GO)
#undef USES_FORK
#undef USES_SIGNAL_HANDLERS
#undef USES_SIGNAL_MASK
#endif

#ifdef PORTABLE // the program is C or LLVM IR, and has no table of lines
#undef USES_SIGNAL_HANDLERS
#define cmmc_rows NULL
#define fcloseall cmmc_flush_streams
#endif

#include "../gc/heap.h"
#include "../raw.h"
#include "stack.h"

#ifdef USES_FAULTS
#define USES_TRACES
#endif
#ifdef USES_SIGNAL_EVENTS
#define USES_CHANNELS
#endif
#ifdef USES_SELECT
#define USES_TIMEOUTS
#endif
#if defined(USES_TIMEOUTS) || defined(USES_MUTEXES) || defined(USES_FINALIZERS)
#define USES_TIMERS
#endif

#pragma cmmc checks()

#define OS_WITH_FILES
#define OS_WITH_THREADS
#include "../os/os.h"
#ifdef IN_GO
#include "../guest/guest.h"
#endif

#define KIB 1024
#define MIB (1024 * KIB)
#define MICROSECOND 1000
#define MILLISECOND 1000000
#define NO_DEADLINE (-1)
#define HUGE_PAGE_BITS 21
#define HUGE_PAGE (1 << HUGE_PAGE_BITS)

#define MIN(a, b) %select((a) < (b), a, b)
#define MAX(a, b) %select((a) > (b), a, b)
#define ROUND_UP(n, unit) ((n) + (unit) - 1 & -(unit))
#define CEILING_LOG2(n) (64 - %clz((n) - 1))
#define INCREASE(place, amount) place = place + (amount)
#define DECREASE(place, amount) place = place - (amount)
// Marks a call so that its caller is not inlined, nor its callee unless that is a leaf. The runtime then compiles sooner.
#define OUT_OF_LINE with (0)
#define FAIL(...) ccall fail(__VA_ARGS__) never returns

// Whatever can be waited for has a ring of waiters, which are fibers or tasks, and may have a second.
#define Waiters(object) W_[(object) + 16]
#define SECOND_RING(object) ((object) + 16)
#define OWNER(object) ((object) + 24)
#define Owner(object) I8[OWNER(object)] // the index of the capability whose lock guards it
#define Lock(object) ((object) + 24)    // or else a spin lock, in the same place
#define WAITABLE_WORDS 4
#define Next(waiter) W_[(waiter) + 32]
#define Previous(waiter) W_[(waiter) + 40]

// A fiber's record never moves, and follows the first chunk of its stack. Its Sp and limit are
// those of the stack that it holds now: a thread may be in a coroutine, which then holds the stack
// that resumed it. The limit is always up to date, and Sp whenever that stack is not running.
#define Fiber_sp(f) W_[f]
#define Fiber_limit(f) W_[(f) + 8]
#define FIBER_WAIT(f) ((f) + 25)
#define Fiber_wait(f) I8[FIBER_WAIT(f)]
#define Fiber_value_is_root(f) I8[(f) + 26]
#define Fiber_state(f) I8[(f) + 27]
#define Fiber_flags(f) I32[(f) + 28] // the next four, any of which rules out a direct switch
#define FIBER_CLEAN(f) ((f) + 28)
#define Fiber_clean(f) I8[FIBER_CLEAN(f)]  // it refers to nothing young, and is in no list of dirty fibers
#define Fiber_bound(f) I8[(f) + 29]
#define Fiber_killed(f) I8[(f) + 30] // Fiber_exception is yet to be thrown
#define Fiber_shielded(f) I8[(f) + 31]
#define FIBER_VALUE 48
#define Fiber_value(f) W_[(f) + FIBER_VALUE] // what it will resume with, or waits to put
#define Fiber_works_alone(f) Fiber_value(f) // of a busy thread: its last turn met hardly any other
#define FIBER_AWAITED 56
#define Fiber_awaited(f) W_[(f) + FIBER_AWAITED]
#define Fiber_name(f) W_[(f) + 64]
#define Fiber_errno(f) CInt[(f) + 72] // see context.cmm
#define Fiber_home(f) I8[(f) + 76]    // the index of the capability on which it last ran or was queued
#define Fiber_is_finalizer(f) I8[(f) + 77]
#define Fiber_task(f) W_[(f) + 80]
#define FIBER_EXCEPTION 88
#define Fiber_exception(f) W_[(f) + FIBER_EXCEPTION]
#define FIBER_LOCAL 96
#define Fiber_local(f) W_[(f) + FIBER_LOCAL]
#define Fiber_errno_address(f) W_[(f) + 104] // this and the next are for context.cmm
#define Fiber_float_environment(f) ((f) + 112)
#if defined(IN_GO)
#define Fiber_call(f) W_[(f) + 144] // the record of the call from Go that it runs, or NULL
#define FIBER_FIELD_BYTES 152
#elif defined(USES_FLOAT_ENVIRONMENT)
#define FIBER_FIELD_BYTES 144
#elif defined(USES_ERRNO_ADDRESS)
#define FIBER_FIELD_BYTES 112
#else
#define FIBER_FIELD_BYTES 104
#endif
#ifdef USES_TRACES
#define Fiber_log(f) W_[(f) + FIBER_FIELD_BYTES + FIBER_OBSERVED_BYTES] // see trace.cmm
#define FIBER_EXTRA_BYTES (FIBER_OBSERVED_BYTES + 8)
#else
#define FIBER_EXTRA_BYTES FIBER_OBSERVED_BYTES
#endif
#define FIRST_CHUNK_BYTES 112
#define FIBER_BYTES (CHUNK_HEADER + FIRST_CHUNK_BYTES + FIBER_FIELD_BYTES + FIBER_EXTRA_BYTES)
#define Fiber_first_limit(f) ((f) - FIRST_CHUNK_BYTES)
#define FIBER_OF_FIRST_LIMIT(limit) ((limit) + FIRST_CHUNK_BYTES)
// Fiber_sp follows it, so a coroutine's base frame is a link to the stack of its resumer.
#define Fiber_base_frame(f) ((f) - WDS(1))
#define FIBER_OF_BASE_FRAME(frame) ((frame) + WDS(1))

// Fiber_state.
#define FREE 0
#define THREAD 1
#define DYING_THREAD 2 // a kill has been thrown in it
#define SUSPENDED 3    // this and the rest are coroutines
#define RESUMED 4
#define FINISHED 5
#define IS_THREAD(f) (Fiber_state(f) - THREAD <= DYING_THREAD - THREAD)

// Fiber_wait is the reason why a thread waits, and from then until it runs the status that it is to get.
#define NOT_WAITING 0 // and WAIT_TIMED_OUT
#define WOULD_WAIT 0  // from an attempt
#define SERVED WAIT_DONE
#define INTERRUPTED (-2) // by a kill
#define RETRY (-3)
#define TO_TAKE 2
#define TO_PUT 3
#define TO_RECEIVE 4 // this and the next are for channels
#define TO_SEND 5
#define TO_LOCK 6
#define TO_JOIN 7
#define TO_READ 8
#define TO_WRITE 9
#define FOR_TIMER 10
#define IN_SELECT 11
#define CLAIMED 12 // it was in a select, and is being woken
#define IS_CASE 13 // this is no fiber, but stands for one that is in a select
#define IS_FOR_ONE_OBJECT(reason) ((reason) - TO_TAKE <= FOR_TIMER - TO_TAKE)
#define IS_FOR_DESCRIPTOR(reason) ((reason) - TO_READ <= TO_WRITE - TO_READ)
#define AWAITS_OBJECT(f) (Fiber_wait(f) - TO_TAKE <= TO_LOCK - TO_TAKE) // one in the heap

// A thread's name is the index of its record, under a count of the threads that the record has
// held. A high bit keeps a name from looking like an address, and those above it are left for tags.
#define NAME_INDEX_BITS 28
#define NAME_INDEX(name) ((name) & (1 << NAME_INDEX_BITS) - 1)
#define FIRST_NAME (1 << 60)

// A growing array of words.
#define Vector_items(v) W_[v]
#define Vector_count(v) W_[(v) + 8]
#define Vector_capacity(v) W_[(v) + 16]
#define Vector_item(v, index) W_[Vector_items(v) + WDS(index)]
#define VECTOR_WORDS 3

// A capability is named by its BaseReg.
#define Cap_check_limit(c) W_[(c) + CMM_CHECK_LIMIT]
#define Cap_young_region(c) W_[(c) + CMMC_YOUNG_REGION]
#define CAP_ATTENTION(c) ((c) - 24)
#define Cap_attention(c) W_[CAP_ATTENTION(c)] // all ones when the scheduler is wanted, and otherwise 0
#define Cap_system_stack(c) W_[(c) - 32]
#define Cap_parallel(c) I8[(c) - 40] // there are other capabilities, so spin locks count
#define Cap_bound(c) I8[(c) - 39]    // its task runs one thread only
#define Cap_index(c) I8[(c) - 38]
#define Cap_index_and_bias(c) I16[(c) - 38]
#define CAP_BIAS(c) ((c) - 37) // this and the next five are its lock
#define Cap_bias(c) I8[CAP_BIAS(c)]
#define CAP_INSIDE(c) ((c) - 59)
#define Cap_entries(c) I32[(c) - 36]
#define Cap_entries_alone(c) I16[(c) - 58]
#define CAP_VISITOR(c) ((c) - 60)
#define Cap_head(c) W_[(c) - 48] // the run queue: a ring, and two positions that may wrap
#define Cap_tail(c) W_[(c) - 56]
#define Cap_mask(c) I32[(c) - 64]
#define Cap_ring(c) W_[(c) - 72]
#define Cap_free_fibers(c) W_[(c) - 80]
#define Cap_free_count(c) W_[(c) - 88]
#define Cap_errno_address(c) W_[(c) - 96] // on its owner's OS thread
#define CAP_BELOW 128
#define Cap_thrown(c) W_[(c) + CMMC_THROWN]
#define Cap_exception(c) W_[(c) + CMMC_EXCEPTION]
#define Cap_trace_depth(c) W_[(c) + CMMC_TRACE_DEPTH]
#define Cap_is_over_limit(c) W_[(c) + 208] // see fault.cmm; report/redirect.cmm has the next two words
#define Cap_is_exiting(c) W_[(c) + CMMC_EXITING]
#define Cap_passed_frames(c) ((c) + 256) // 512 bytes, for exception.cmm
#define Cap_thread(c) W_[(c) + 872] // CurrentTSO
#define Cap_nursery_register(c) W_[(c) + 888]
#define Cap_nursery(c) ((c) + 928)
#define Cap_nursery_words(c) I32[Cap_nursery(c) + OFFSET_bdescr_blocks]
#define Cap_state(c) ((c) + 952)
#define Cap_task(c) W_[(c) + 960] // its owner, or NULL
#define Cap_call_site(c) W_[(c) + 968] // of the last safe call
#define Cap_expired(c) W_[(c) + 976] // a time slice has ended
#define Cap_fair_head(c) W_[(c) + 984]
#define Cap_calls(c) W_[(c) + 992] // summed over all: the safe calls that are running C
#define Cap_loosenings(c) W_[(c) + 1000]
#define Cap_loosenings_seen(c) W_[(c) + 1008]
// heap.h has the offsets from 1016 to 2047.
#define Cap_saved_registers(c) ((c) + CMM_SAVED_REGISTERS) // 1 KiB
#define Cap_busy_threads(c) ((c) + 3568) // a waitable, of which only the ring is used
#define Cap_first_deadline(c) W_[(c) + 3592]
#define Cap_watched(c) W_[(c) + 3600] // summed over all: the descriptors that have waiters
#define Cap_visits(c) W_[(c) + 3608]
#define Cap_reserved(c) I8[(c) + 3616] // this and the next three are for scheduler.cmm
#define Cap_owes_slice(c) I8[(c) + 3617]
#define Cap_served_busy(c) I8[(c) + 3618]
#define Cap_entries_attended(c) I32[(c) + 3620]
#define CAP_FORKING(c) ((c) + 3624) // its owner is waiting for its turn to fork
#define Cap_promoted_end(c) W_[(c) + 3640] // see queue.cmm
#define Cap_random(c) W_[(c) + 3632]
#define Cap_timers(c) ((c) + 3648)   // a vector
#define Cap_sleepers(c) ((c) + 3672) // a waitable
#define Cap_last_victim(c) W_[(c) + 3712] // this and the next three are for steal.cmm
#define Cap_patience(c) W_[(c) + 3720]
#define Cap_stole_at(c) W_[(c) + 3728]
#define Cap_activity_seen(c) W_[(c) + 3736]
#define Cap_watch_period(c) W_[(c) + 3744] // this and the next two are for idle.cmm
#define Cap_timekeeper(c) W_[(c) + 3752]
#define Cap_kept_deadline(c) W_[(c) + 3760]
#define Cap_entangled(c) I8[(c) + 3776] // this and the next two are for gather.cmm
#define Cap_entries_seen(c) I32[(c) + 3780]
#define Cap_visits_seen(c) W_[(c) + 3784]
#define CAP_BYTES 4096
#define MAX_CAPABILITIES 256
#define FIRST_CAP (capabilities + CAP_BELOW)
#define CAP_AT(index) (FIRST_CAP + %zx64(index) * CAP_BYTES)
#define CAPS_END (FIRST_CAP + W_[capability_count] * CAP_BYTES)

#define Queue_slot(c, position) W_[Cap_ring(c) + WDS((position) & %zx64(Cap_mask(c)))]
#define Queue_length(c) (Cap_tail(c) - Cap_head(c))
#define HAS_BUSY_THREADS(c) (Waiters(Cap_busy_threads(c)) != NULL)
#define HAS_THREADS(c) (Queue_length(c) | Waiters(Cap_busy_threads(c)) != 0)

// Whether a capability should be woken to search, and whether this one should go to a task that needs one.
#define WANTS_SEARCHER %and(W_[busy_count] != W_[capability_count], W_[watcher] == NULL)
#define MUST_HAND_OVER() \
  (Waiters(returning_tasks) != NULL && (Cap_reserved(BaseReg) == 0 || !HAS_THREADS(BaseReg)))

// Only a killer needs to know where a thread is.
#ifdef USES_KILLS
#define SET_HOME(thread, c) Fiber_home(thread) = Cap_index(c)
#else
#define SET_HOME(thread, c)
#endif

// The first returns unless the fault becomes an exception. The rest let a pause end before its thread throws.
#ifdef USES_FAULTS
#define THROW_FAULT(fault) call throw_fault(fault, NULL)
#define PASS_HEAP_LIMIT() call note_heap_limit()
#define FORGET_HEAP_LIMIT() Cap_is_over_limit(BaseReg) = 0
#define THROW_IF_OVER_LIMIT() if (Cap_is_over_limit(BaseReg) != 0) { jump throw_heap_limit(); }
#else
#define THROW_FAULT(fault)
#define PASS_HEAP_LIMIT() jump report_heap_limit()
#define FORGET_HEAP_LIMIT()
#define THROW_IF_OVER_LIMIT()
#endif

#ifdef USES_TIMERS
#define WAKE_SLEEPERS() if (Cap_first_deadline(BaseReg) != NO_DEADLINE) { call wake_sleepers(); }
#define REMIND_TICKER() if (Cap_first_deadline(BaseReg) < W_[ticker_wakes_at]) { call remind_ticker(); }
#else
#define WAKE_SLEEPERS()
#define REMIND_TICKER()
#endif

#ifdef USES_DESCRIPTORS
#define POLL_EVENTS() call poll_events()
#define ASK_IF_POLLER_IS_NEEDED(answer) (answer) = call lacks_poller()
#else
#define POLL_EVENTS()
#define ASK_IF_POLLER_IS_NEEDED(answer) answer = 0
#endif

// The return addresses of safe calls that have been seen to block, in a small cache. It is only a hint.
#define BLOCKING_SITES 256
#define Blocking_site(site) W_[blocking_sites + WDS((site) / 8 % BLOCKING_SITES)]

// The word at Cap_state. Only OWNED may be touching the heap.
#define IDLE 0   // it has no task and no work
#define OWNED 1  // a task is running it
#define PAUSED 2 // its task is waiting for the scheduler's lock
#define LOOSE 3  // its task went into C, and any task may take it
#define SEIZED 4 // it was loose when the world stopped

#define Task_granted(t) W_[t] // the capability that it has been handed
#define Task_bound_thread(t) W_[(t) + 8]
#define Task_calling_thread(t) W_[(t) + 16] // the thread whose safe call it is making, or NULL
#define Task_last_cap(t) W_[(t) + 24]
#define Task_os_thread(t) ((t) + 48) // past Next and Previous
#define Task_outer(t) W_[(t) + 56] // the task in whose safe call C called this one, or NULL
#define TASK_SIGNALS(t) ((t) + 64) // 32 bits, on which it waits
#define Task_signal_stack(t) W_[(t) + 72] // or NULL if its OS thread must not end
#define Task_call_site(t) W_[(t) + 80] // these two are for a safe call that is expected to block
#define Task_call_began(t) W_[(t) + 88]
#define Task_time(t) ((t) + 96) // room to read the clock
#define Task_inner(t) W_[(t) + 112] // the last task that had this one as its outer, or NULL
#define Task_errno_address(t) W_[(t) + 128]
#define Task_thread_id(t) W_[(t) + 136] // this and the rest of the header are for mask.cmm
#define TASK_NEXT_LISTED(t) ((t) + 144)
#define Task_next_listed(t) W_[TASK_NEXT_LISTED(t)]
#define TASK_MASK(t) ((t) + 152)
#define Task_mask(t) W_[TASK_MASK(t)] // the program's mask, as its OS thread has it
#define Task_mask_is_stale(t) W_[(t) + 160]
#define TASK_HEADER 192
#define Task_events(t) ((t) + TASK_HEADER) // 4 KiB for epoll
#define TASK_BYTES (16 * KIB)             // the rest is its system stack
#define Task_stack(t) ((t) + TASK_BYTES - WDS(2))

// Lets a raw entry run Cmm on its task's stack. It has no capability yet.
#define START_ON_TASK(task) START_ON_STACK(Task_stack(task))

#define ENTER_RUNTIME()      \
  Fiber_sp(CurrentTSO) = Sp; \
  SAVE_COST_CENTRES();       \
  Sp = Cap_system_stack(BaseReg)

// Moves the current thread to another stack, without losing a request for attention.
#define CHANGE_STACK(sp, limit)     \
  Sp = sp;                          \
  SpLim = limit;                    \
  Fiber_limit(CurrentTSO) = SpLim;  \
  Cap_check_limit(BaseReg) = SpLim | Cap_attention(BaseReg)

// For a procedure with checks(stack) alone, whose own check may have put off a request for attention.
#define RENEW_CHECK_LIMIT() Cap_check_limit(BaseReg) = SpLim | Cap_attention(BaseReg)

// Makes the next check on a capability fail. Its owner may overwrite the limit before seeing it, so
// this is only a hint, needs no barrier, and is repeated by whoever depends on it.
#define INTERRUPT(c)     \
  Cap_attention(c) = -1; \
  Cap_check_limit(c) = -1

#define CATCH_UP_WITH_MASK(task) \
  if (Task_mask_is_stale(task) != 0) (likely: False) { call catch_up_with_mask(); }

// Spin locks, which are not taken while there is one capability. None is held across a safepoint.
// Taking acquires and freeing releases, so that each holder sees all that the last one wrote.
#define LOCK(lock) if (Cap_parallel(BaseReg) != 0) (likely: False) { ccall spin_lock(lock); }
#define UNLOCK(lock) if (Cap_parallel(BaseReg) != 0) (likely: False) { prim %store_release8(lock, 0); }
