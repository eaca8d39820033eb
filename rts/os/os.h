// The runtime's one layer for the operating system. Nothing outside this folder makes a system call,
// or knows a number or a structure that belongs to one system. Another system needs a folder beside
// linux/ that defines all that is listed here. posix/ serves programs that are compiled to C, and has only
// what those use. They and LLVM IR also need os_report_faults and OS_RUN_ON_NEW_STACK: see portable.cmm.
//
// A name in capitals is a macro. It stands where a C call may, and so serves a raw entry or a signal
// handler: `(W_ start) = OS_MAP(bytes);`. A name in small letters is a procedure, which needs a Cmm
// stack. Only those marked * need the C library, and only they may change errno. An *error* is minus an
// errno, which OS_FAILED(result) recognises. Times are in nanoseconds.
//
// Every program compiles some of this, so a unit asks for the procedures that it needs before it
// includes this file. It defines OS_WITH_HANDLERS for those that install handlers, OS_WITH_FILES for
// those of files.h and os_time, and OS_WITH_THREADS for the rest.
//
// memory.h
//   start = OS_MAP(bytes)                    zeros that take memory only once touched, or an error
//   start = OS_RESERVE(bytes)                addresses that fault, and that no limit on memory counts
//   error = OS_COMMIT(start, bytes)          makes some of those as OS_MAP would have
//   OS_UNMAP(start, bytes)
//   OS_FORBID(start, bytes)                  any access now faults
//   OS_ALLOW_EXECUTION(start, bytes)
//   OS_DISCARD(start, bytes)                 gives the pages back; they read as zeros afterwards
//   OS_PREFER_HUGE_PAGES(start, bytes), OS_AVOID_HUGE_PAGES(start, bytes)
//   end = OS_PROGRAM_BREAK()
//   bytes = OS_PAGE_BYTES() *, count = OS_PHYSICAL_PAGES() *
//   OS_PROBE(readable, address)              sets a variable to whether the word can be read
//   differs = OS_COMPARE32(address, value)   the address may be anything
//
// threads.h
//   error = OS_START_THREAD(place, entry, argument) *       the error is a positive CInt
//   OS_JOIN_THREAD(thread) *, OS_DETACH_THREAD(thread) *, thread = OS_CURRENT_THREAD() *
//   error = OS_NEW_KEY(place, destructor) *, value = OS_GET_KEY(key) *, OS_SET_KEY(key, value) *
//   OS_DELETE_KEY(key) *, OS_DEFAULT_FLOAT_ENVIRONMENT
//   OS_ONCE(place, function) *               with OS_ONCE_WORDS at the place, which start as zeros
//   address = OS_ERRNO_ADDRESS() *
//   id = OS_THREAD_ID(), id = OS_PROCESS_ID()
//   OS_YIELD(), OS_EXIT(status), OS_AT_FORK(before, in_parent, in_child) *
//   error = OS_FENCE_OTHER_THREADS()         as if each had run a full fence, after OS_PREPARE_FENCES()
//   OS_WAIT(word, value)                     sleeps if the 32 bits hold the value; may return early
//   os_wait_until(word, value, deadline)     the same, until a time on OS_MONOTONIC_CLOCK
//   os_wait_until_exactly(word, value, deadline)            and not a moment longer
//   OS_WAKE(word)                            wakes one OS thread that waits there
//   OS_WAKE_SOME(word, count)                or up to so many
//   OS_LOCK *, busy = OS_TRY_LOCK *, OS_UNLOCK *            of OS_MUTEX_WORDS, which start as zeros
//   OS_NEW_SEMAPHORE *, OS_POST *, interrupted = OS_TAKE *  of as many
//
// clocks.h
//   OS_MONOTONIC_CLOCK, OS_CALENDAR_CLOCK, OS_PROCESSOR_CLOCK
//   time = os_time(clock)
//   OS_READ_TIME(time, clock, place) *       faster; sets a variable, using OS_TIME_WORDS at the place
//   OS_DURATION(nanoseconds)                 the data that OS_SLEEP(address) takes
//   os_sleep(nanoseconds)
//   OS_START_PROFILE_TIMER(address)          of OS_PROFILE_PERIOD(microseconds); sends SIGPROF
//   OS_NEW_THREAD_TIMER(failed, place, scratch, thread, value)   sends SIGPROF by its processor time
//   OS_SET_THREAD_TIMER(timer, address)      of OS_TIMER_PERIOD(nanoseconds); 0 stops it
//   OS_DELETE_THREAD_TIMER(timer)
//
// signals.h
//   The names of POSIX: SIGSEGV and the rest, SIG_BLOCK, SIG_SETMASK, SA_SIGINFO, SA_RESTART.
//   OS_SPARE_SIGNAL                          one that the system never sends
//   Action_handler, Action_mask, Action_flags               of C's struct sigaction, SIGACTION_WORDS long
//   SIGNAL_ADDRESS(info), SIGNAL_VALUE(info), SIGNAL_IS_FAULT(info) and its kin
//   CONTEXT_PC(context) and its kin          the registers of the code that was interrupted
//   os_use_signal_stack(stack, bytes), OS_SET_SIGNAL_STACK(address) of OS_NO_SIGNAL_STACK
//   os_handle_signal(signal, handler, flags) on that stack, with OS_NESTING or SA_RESTART
//   former = os_change_mask(how, signals) *  bit n - 1 stands for signal n
//   OS_UNBLOCK_SIGNALS(address), OS_SIGNAL_THREAD(process, thread, signal)
//   OS_QUEUE_SIGNAL(process, thread, signal, value, place)  with SIGINFO_BYTES of zeros at the place
//   OS_STOPPING_SIGNALS
//
// context.cmm, which only the stubs for Go include
//   Moving the context of a signal, and going on from it on another OS thread.
//
// files.h
//   count = OS_WRITE(descriptor, bytes, count), error = OS_CLOSE(descriptor)
//   descriptor = OS_CREATE(path), descriptor = OS_APPEND(path), length = OS_DIRECTORY(place, bytes)
//   descriptor = OS_UPDATE(path)             opens or makes a file that can be appended to, and mapped
//   bytes = OS_FILE_SIZE(descriptor), start = OS_MAP_FILE(descriptor, bytes)
//   descriptor = os_claim_descriptor(descriptor, mark), intact = os_is_own_descriptor(descriptor, mark)
//
// limits.h
//   bytes = os_memory_limit() *              that of the process's container, or all ones
//   count = os_descriptor_limit()
//
// poll.h
//   A *poller* is a set of descriptors. Each that is armed gives one event, and is then armed no more.
//   poller = os_new_poller()                 marked with POLLER_MARK, or an error
//   error = os_arm(poller, how, descriptor, events)         how is OS_ARM_NEW or OS_ARM_AGAIN
//   count = OS_FETCH_EVENTS(poller, place, most, timeout)   see OS_EVENT_BYTES and its kin
//   count = os_count_closed(first, count)    of 1 to OS_MOST_PROBED descriptors
//   events = os_poll(descriptor, events)     with no poller, and no waiting
//
// nonshared.cmm, destructors.cmm and freestanding.cmm, which linking adds by themselves
//   What the system's C library leaves to a C compiler's start-up code, and what stands in for that library.
#pragma once
#include "../basics.h"

#ifdef OS_POSIX
#include "posix/posix.h"
#else
#include "linux/linux.h"
#include "linux/memory.h"
#include "linux/clocks.h"
#include "linux/threads.h"
#include "linux/signals.h"
#include "linux/files.h"
#include "linux/limits.h"
#include "linux/poll.h"
#ifdef PORTABLE
#include "linux/portable.h"
#endif
#endif
