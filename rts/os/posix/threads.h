// What the threaded runtime needs besides. threads.c and poll.c have the functions.
#pragma once

// The runtime's own results have these numbers on every system.
#define EPERM     1
#define ENOENT    2
#define EBADF     9
#define EINVAL    22
#define ETIMEDOUT 110

#define OS_DISCARD(start, bytes) foreign "C" cmmc_os_discard(start, bytes)
#define OS_PREFER_HUGE_PAGES(start, bytes)
#define OS_AVOID_HUGE_PAGES(start, bytes)
#define OS_PROGRAM_BREAK()  foreign "C" cmmc_os_program_break()
#define OS_PAGE_BYTES()     foreign "C" cmmc_os_page_bytes()
#define OS_PHYSICAL_PAGES() foreign "C" cmmc_os_physical_pages()
#define OS_PROBE(readable, address) (readable) = foreign "C" cmmc_os_can_read(address)

#define OS_START_THREAD(place, entry, argument) foreign "C" cmmc_os_start_thread(place, entry, argument)
#define OS_JOIN_THREAD(thread)        foreign "C" pthread_join(thread, 0)
#define OS_DETACH_THREAD(thread)      foreign "C" pthread_detach(thread)
#define OS_CURRENT_THREAD()           foreign "C" pthread_self()
#define OS_THREAD_ID()                OS_CURRENT_THREAD()
#define OS_NEW_KEY(place, destructor) foreign "C" cmmc_os_new_key(place, destructor)
#define OS_GET_KEY(key)               foreign "C" pthread_getspecific(%zx64(bits32[key]))
#define OS_SET_KEY(key, value)        foreign "C" pthread_setspecific(%zx64(bits32[key]), value)
#define OS_ERRNO_ADDRESS()            foreign "C" cmmc_os_errno_address()
#define OS_YIELD()                    foreign "C" sched_yield()
#define OS_PREPARE_FENCES()           foreign "C" cmmc_os_unsupported()
#define OS_FENCE_OTHER_THREADS()      foreign "C" cmmc_os_unsupported()

#define OS_WAIT(word, value)      foreign "C" cmmc_os_wait(word, value, -1)
#define OS_WAKE(word)             foreign "C" cmmc_os_wake(word)
#define OS_WAKE_SOME(word, count) OS_WAKE(word)
#define OS_MUTEX_WORDS     1
#define OS_LOCK(mutex)     foreign "C" cmmc_os_lock(mutex)
#define OS_TRY_LOCK(mutex) foreign "C" cmmc_os_try_lock(mutex)
#define OS_UNLOCK(mutex)   foreign "C" cmmc_os_unlock(mutex)

static os_wait_until(W_ word, W_ value, W_ deadline) {
  foreign "C" cmmc_os_wait(word, value, deadline);
  return ();
}

#define os_wait_until_exactly os_wait_until

#define OS_MONOTONIC_CLOCK 1
#define OS_TIME_WORDS      1
#define OS_READ_TIME(time, clock, place) \
  foreign "C" cmmc_os_read_time(place); \
  time = W_[place]

static os_sleep(W_ nanoseconds) {
  foreign "C" cmmc_os_sleep(nanoseconds);
  return ();
}

#define SIG_BLOCK       0
#define SIG_SETMASK     2
#define OS_SPARE_SIGNAL 64
#define OS_NO_SIGNAL_STACK W_ 0
#define OS_SET_SIGNAL_STACK(description) foreign "C" cmmc_os_use_signal_stack(0, SIGNAL_STACK_BYTES)

static os_change_mask(W_ how, W_ signals) {
  (W_ former) = foreign "C" cmmc_os_change_mask(how == SIG_SETMASK, signals);
  return (former);
}

static os_memory_limit() { return (-1); }

static os_descriptor_limit() {
  (W_ limit) = foreign "C" cmmc_os_descriptor_limit();
  return (limit);
}

#define OS_READABLE    1
#define OS_WRITABLE    4
#define OS_BROKEN      8
#define OS_NOT_OPEN    32
#define OS_ARM_NEW     0
#define OS_ARM_AGAIN   1
#define OS_MOST_PROBED 256
#define POLLER_MARK    0
#define OS_EVENT_BYTES 16
#define OS_EVENT_BITS(event)       bits32[event]
#define OS_EVENT_DESCRIPTOR(event) W_[(event) + 8]
#define OS_CLOSE(descriptor)       foreign "C" cmmc_os_close(descriptor)
#define OS_FETCH_EVENTS(poller, place, most, timeout) foreign "C" cmmc_os_fetch_events(place, most, timeout)

static os_new_poller() {
  (W_ poller) = foreign "C" cmmc_os_new_poller();
  return (poller);
}

static os_is_own_descriptor(W_ descriptor, W_ mark) {
  (W_ intact) = foreign "C" cmmc_os_is_poller(descriptor);
  return (intact);
}

static os_arm(W_ poller, W_ how, W_ descriptor, W_ events) {
  (W_ error) = foreign "C" cmmc_os_arm(how, descriptor, events);
  return (error);
}

static os_poll(W_ descriptor, W_ events) {
  (events) = foreign "C" cmmc_os_poll(descriptor, events);
  return (events);
}

static os_count_closed(W_ first, W_ count) {
  W_ closed;
  closed = 0;
next:
  if (count == 0) { return (closed); }
  count = count - 1;
  (W_ events) = call os_poll(first + count, OS_READABLE);
  closed = closed + (events == OS_NOT_OPEN);
  goto next;
}
