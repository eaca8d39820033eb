
/* What the threaded runtime asks of POSIX. */
#if defined _WIN32 || !CMM_GNU
#error "a program with threads needs POSIX, and a compiler with GNU's atomic operations"
#endif
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <time.h>

#define CMMC_OS_SECOND 1000000000u

CMM_INLINE u64 cmmc_os_unsupported(void) { return (u64)-ENOSYS; }
CMM_INLINE u64 cmmc_os_errno_address(void) { return (u64)&errno; }
CMM_INLINE u64 cmmc_os_page_bytes(void) { return (u64)sysconf(_SC_PAGESIZE); }
CMM_INLINE u64 cmmc_os_physical_pages(void) { return (u64)sysconf(_SC_PHYS_PAGES); }
CMM_INLINE u64 cmmc_os_close(u64 descriptor) { CMMC_OS_RETURN(close((int)descriptor)); }

/* Any address above 4 GiB says that only the program itself may lie below that. */
CMM_INLINE u64 cmmc_os_program_break(void) { return (u64)1 << 32; }

CMM_INLINE u64 cmmc_os_discard(u64 start, u64 bytes) {
  CMMC_OS_RETURN(mmap((void *)start, bytes, PROT_READ | PROT_WRITE, CMMC_OS_ZEROS | MAP_FIXED, -1, 0));
}

/* The system reads the start of the page as a path, and only then finds that there is no such directory. */
CMM_INLINE u64 cmmc_os_can_read(u64 address) {
  u64 page = address & ~(u64)4095;
  int before = errno, faults = page == 0 || (faccessat(-1, (char *)page, F_OK, 0) != 0 && errno == EFAULT);
  errno = before;
  return !faults;
}

CMM_INLINE u64 cmmc_os_descriptor_limit(void) {
  struct rlimit limit;
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? (u64)limit.rlim_cur : (u64)-1;
}

CMM_INLINE u64 cmmc_os_start_thread(u64 place, u64 entry, u64 argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 8 << 20); /* some systems would give C very little */
  int error = pthread_create((pthread_t *)place, &attributes, (void *(*)(void *))entry, (void *)argument);
  pthread_attr_destroy(&attributes);
  return (u64)error;
}

CMM_INLINE u64 cmmc_os_new_key(u64 place, u64 destructor) {
  pthread_key_t key = 0;
  int error = pthread_key_create(&key, (void (*)(void *))destructor);
  AT(u32, place) = (u32)key;
  return (u64)error;
}

CMM_INLINE u64 cmmc_os_change_mask(u64 replaces, u64 signals) {
  sigset_t set, former;
  int before = errno;
  u64 bits = 0;
  sigemptyset(&set);
  for (int number = 1; number < NSIG && number <= 64; number++) {
    if (signals >> (number - 1) & 1) sigaddset(&set, number);
  }
  pthread_sigmask(replaces ? SIG_SETMASK : SIG_BLOCK, &set, &former);
  for (int number = 1; number < NSIG && number <= 64; number++) {
    bits |= (u64)(sigismember(&former, number) == 1) << (number - 1);
  }
  errno = before;
  return bits;
}

CMM_INLINE u64 cmmc_os_read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (u64)now.tv_sec * CMMC_OS_SECOND + (u64)now.tv_nsec;
}

CMM_INLINE u64 cmmc_os_time(void) { return cmmc_os_read_clock(CLOCK_MONOTONIC); }
CMM_INLINE void cmmc_os_read_time(u64 place) { AT(u64, place) = cmmc_os_time(); }

CMM_INLINE struct timespec cmmc_os_timespec(u64 time) {
  return (struct timespec){.tv_sec = (time_t)(time / CMMC_OS_SECOND), .tv_nsec = (long)(time % CMMC_OS_SECOND)};
}

CMM_INLINE u64 cmmc_os_sleep(u64 time) {
  struct timespec duration = cmmc_os_timespec(time);
  CMMC_OS_RETURN(nanosleep(&duration, 0));
}

/* Words share the rooms in which threads wait for them. Waking a room wakes all in it, which callers must allow. */
#define CMMC_OS_ROOM {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER}
static struct cmmc_os_room {
  pthread_mutex_t mutex;
  pthread_cond_t changed;
} cmmc_os_rooms[64] = {[0 ... 63] = CMMC_OS_ROOM};

CMM_INLINE struct cmmc_os_room *cmmc_os_enter_room(u64 word) {
  struct cmmc_os_room *room = &cmmc_os_rooms[word * 0x9e3779b97f4a7c15u >> 58];
  pthread_mutex_lock(&room->mutex);
  return room;
}

/* Not every system can wait by the monotonic clock, so the deadline, unless it is all ones, becomes a date. */
CMM_INLINE void cmmc_os_wait(u64 word, u64 value, u64 deadline) {
  int before = errno;
  struct cmmc_os_room *room = cmmc_os_enter_room(word);
  if (__atomic_load_n((u32 *)word, __ATOMIC_SEQ_CST) == (u32)value) {
    u64 now = cmmc_os_time();
    if (deadline >= INT64_MAX) {
      pthread_cond_wait(&room->changed, &room->mutex);
    } else if (deadline > now) {
      struct timespec date = cmmc_os_timespec(cmmc_os_read_clock(CLOCK_REALTIME) + (deadline - now));
      pthread_cond_timedwait(&room->changed, &room->mutex, &date);
    }
  }
  pthread_mutex_unlock(&room->mutex);
  errno = before;
}

CMM_INLINE void cmmc_os_wake(u64 word) {
  struct cmmc_os_room *room = cmmc_os_enter_room(word);
  pthread_mutex_unlock(&room->mutex);
  pthread_cond_broadcast(&room->changed);
}

/* A mutex must start as zeros, which not every system's does. It is 1 while held, and 2 if others may wait. */
CMM_INLINE u64 cmmc_os_try_lock(u64 mutex) { return !__sync_bool_compare_and_swap((u32 *)mutex, 0, 1); }

CMM_INLINE void cmmc_os_lock(u64 mutex) {
  if (cmmc_os_try_lock(mutex) == 0) return;
  while (__atomic_exchange_n((u32 *)mutex, 2, __ATOMIC_SEQ_CST) != 0) cmmc_os_wait(mutex, 2, (u64)-1);
}

CMM_INLINE void cmmc_os_unlock(u64 mutex) {
  if (__atomic_exchange_n((u32 *)mutex, 0, __ATOMIC_SEQ_CST) == 2) cmmc_os_wake(mutex);
}
