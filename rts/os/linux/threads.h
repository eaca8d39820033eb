// OS threads and processes, and how they wait for each other.
#pragma once

#define OS_START_THREAD(place, entry, argument) foreign "C" pthread_create(place, 0, entry, argument)
#define OS_JOIN_THREAD(thread) foreign "C" pthread_join(thread, 0)
#define OS_CURRENT_THREAD() foreign "C" pthread_self()
#define OS_DETACH_THREAD(thread) foreign "C" pthread_detach(thread)
#define OS_NEW_KEY(place, destructor) foreign "C" pthread_key_create(place, destructor)
#define OS_DELETE_KEY(key) foreign "C" pthread_key_delete(bits32[key])
#define OS_DEFAULT_FLOAT_ENVIRONMENT (-1)
#define OS_GET_KEY(key) foreign "C" pthread_getspecific(bits32[key])
#define OS_SET_KEY(key, value) foreign "C" pthread_setspecific(bits32[key], value)
#define OS_ERRNO_ADDRESS() foreign "C" __errno_location()
#define OS_AT_FORK(before, in_parent, in_child) foreign "C" pthread_atfork(before, in_parent, in_child)
#define OS_ONCE_WORDS 1
#define OS_ONCE(place, function) foreign "C" pthread_once(place, function)

#define OS_THREAD_ID() prim %syscall(SYS_gettid)
#define OS_PROCESS_ID() prim %syscall(SYS_getpid)
#define OS_YIELD() prim %syscall(SYS_sched_yield)
#define OS_EXIT(status) prim %syscall(SYS_exit_group, status)

#define MEMBARRIER_PRIVATE_EXPEDITED 8
#define MEMBARRIER_REGISTER_PRIVATE_EXPEDITED 16
#define OS_PREPARE_FENCES() prim %syscall(SYS_membarrier, MEMBARRIER_REGISTER_PRIVATE_EXPEDITED, 0, 0)
#define OS_FENCE_OTHER_THREADS() prim %syscall(SYS_membarrier, MEMBARRIER_PRIVATE_EXPEDITED, 0, 0)

#define OS_MUTEX_WORDS 8
#define OS_LOCK(mutex) foreign "C" pthread_mutex_lock(mutex)
#define OS_TRY_LOCK(mutex) foreign "C" pthread_mutex_trylock(mutex)
#define OS_UNLOCK(mutex) foreign "C" pthread_mutex_unlock(mutex)
#define OS_NEW_SEMAPHORE(semaphore) foreign "C" sem_init(semaphore, 0, 0)
#define OS_POST(semaphore) foreign "C" sem_post(semaphore)
#define OS_TAKE(semaphore) foreign "C" sem_wait(semaphore)

#define FUTEX_WAIT_PRIVATE        128
#define FUTEX_WAKE_PRIVATE        129
#define FUTEX_WAIT_BITSET_PRIVATE 137
#define PR_SET_TIMERSLACK 29
#define PR_GET_TIMERSLACK 30

#define OS_WAIT(word, value) prim %syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, 0)
#define OS_WAKE_SOME(word, count) prim %syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count)
#define OS_WAKE(word) OS_WAKE_SOME(word, 1)

#ifdef OS_WITH_THREADS
static os_wait_until(W_ word, W_ value, W_ deadline) {
  W_ time;
  reserve OS_TIME_WORDS = time {
    SET_TIMESPEC(time, deadline);
    prim %syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value, time, 0, -1);
  }
  return ();
}

// The kernel would add its slack of 50 microseconds.
static os_wait_until_exactly(W_ word, W_ value, W_ deadline) {
  (W_ slack) = prim %syscall(SYS_prctl, PR_GET_TIMERSLACK, 0, 0, 0, 0);
  prim %syscall(SYS_prctl, PR_SET_TIMERSLACK, 1, 0, 0, 0);
  call os_wait_until(word, value, deadline);
  prim %syscall(SYS_prctl, PR_SET_TIMERSLACK, slack, 0, 0, 0);
  return ();
}
#endif
