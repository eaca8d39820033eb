// Clocks, sleeping, and timers that send signals.
#pragma once

#define OS_CALENDAR_CLOCK  0
#define OS_MONOTONIC_CLOCK 1
#define OS_PROCESSOR_CLOCK 2
#define THREAD_CPU_CLOCK   3

#define OS_TIME_WORDS 2 // a struct timespec
#define TIMESPEC_NANOSECONDS(time) (W_[time] * 1000000000 + W_[(time) + 8])
#define SET_TIMESPEC(time, nanoseconds)  \
  W_[time] = (nanoseconds) / 1000000000; \
  W_[(time) + 8] = (nanoseconds) % 1000000000
#define OS_DURATION(nanoseconds) W_ (nanoseconds) / 1000000000; W_ (nanoseconds) % 1000000000

// C asks the kernel's code in this process, and so makes no system call.
#define OS_READ_TIME(time, clock, place)   \
  foreign "C" clock_gettime(clock, place); \
  time = TIMESPEC_NANOSECONDS(place)

#ifdef OS_WITH_FILES
static os_time(W_ clock) {
  W_ place, time;
  reserve OS_TIME_WORDS = place {
    prim %syscall(SYS_clock_gettime, clock, place);
    time = TIMESPEC_NANOSECONDS(place);
  }
  return (time);
}
#endif

#define OS_SLEEP(duration) prim %syscall(SYS_nanosleep, duration, 0)

#ifdef OS_WITH_THREADS
static os_sleep(W_ nanoseconds) {
  W_ duration;
  reserve OS_TIME_WORDS = duration {
    SET_TIMESPEC(duration, nanoseconds);
    OS_SLEEP(duration);
  }
  return ();
}
#endif

#define ITIMER_PROF 2
#define OS_PROFILE_PERIOD(microseconds) W_ 0; W_ microseconds; W_ 0; W_ microseconds
#define OS_START_PROFILE_TIMER(period) prim %syscall(SYS_setitimer, ITIMER_PROF, period, 0)

// The scratch is OS_TIMER_SCRATCH_BYTES of zeros, for a struct sigevent. The timer is 32 bits.
#define OS_TIMER_SCRATCH_BYTES 64
#define SIGEV_THREAD_ID 4
#define OS_NEW_THREAD_TIMER(failed, place, scratch, thread, value) \
  W_[scratch] = value;                                             \
  bits32[(scratch) + 8] = SIGPROF;                                 \
  bits32[(scratch) + 12] = SIGEV_THREAD_ID;                        \
  bits32[(scratch) + 16] = %lobits32(thread);                      \
  (failed) = prim %syscall(SYS_timer_create, THREAD_CPU_CLOCK, scratch, place)
#define OS_TIMER_PERIOD(nanoseconds) OS_DURATION(nanoseconds); OS_DURATION(nanoseconds)
#define OS_SET_THREAD_TIMER(timer, period) prim %syscall(SYS_timer_settime, %sx64(timer), 0, period, 0)
#define OS_DELETE_THREAD_TIMER(timer) prim %syscall(SYS_timer_delete, %sx64(timer))
