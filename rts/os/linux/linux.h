// What the runtime needs to know about Linux: system calls, signals and their contexts.
#pragma once

#include "../../basics.h"

#if defined(TARGET_amd64)
#define SYS_write          1
#define SYS_mmap           9
#define SYS_mprotect       10
#define SYS_brk            12
#define SYS_rt_sigaction   13
#define SYS_rt_sigprocmask 14
#define SYS_nanosleep      35
#define SYS_sigaltstack    131
#define SYS_setitimer      38
#define SYS_getpid         39
#define SYS_gettid         186
#define SYS_futex          202
#define SYS_clock_gettime  228
#define SYS_openat         257
#define SYS_rt_sigreturn   15
#define SYS_exit_group     231
#define SYS_close          3
#define SYS_sched_yield    24
#define SYS_madvise        28
#define SYS_epoll_create1  291
#define SYS_epoll_ctl      233
#define SYS_epoll_pwait    281
#define SYS_timer_create   222
#define SYS_timer_settime  223
#define SYS_timer_delete   226
#define SYS_munmap         11
#define SYS_fcntl          72
#define SYS_getcwd         79
#define SYS_prctl          157
#define SYS_tgkill         234
#define SYS_ppoll          271

#define EPOLL_EVENT_BYTES 12 // it is packed

#define CONTEXT_BASEREG(context)    W_[context + 80]
#define CONTEXT_C_ARGUMENT(context) W_[context + 104]
#define CONTEXT_SP(context)         W_[context + 120]
#define CONTEXT_MACHSP(context)     W_[context + 160]
#define CONTEXT_PC(context)         W_[context + 168]
#define CONTEXT_MASK(context)       W_[context + 296]
// On entry to a C function, the C stack pointer is its caller's MachSp, and this its return address.
#define CONTEXT_RETURN(context)     W_[CONTEXT_MACHSP(context)]
#define FORGET_C_RETURN()           W_[MachSp] = 0
#define FOLLOWS_POINTER_CALL(pc)    (bits16[pc - 2] & 0xf8ff == 0xd0ff)
// Whether a SIGSEGV came from fetching an instruction: a bit of the page fault's error code.
#define IS_FETCH(info, context)     (W_[context + 192] & 16 != 0)

#elif defined(TARGET_arm64)
#define SYS_write          64
#define SYS_mmap           222
#define SYS_mprotect       226
#define SYS_brk            214
#define SYS_rt_sigaction   134
#define SYS_rt_sigprocmask 135
#define SYS_nanosleep      101
#define SYS_sigaltstack    132
#define SYS_setitimer      103
#define SYS_getpid         172
#define SYS_gettid         178
#define SYS_futex          98
#define SYS_clock_gettime  113
#define SYS_openat         56
#define SYS_exit_group     94
#define SYS_close          57
#define SYS_sched_yield    124
#define SYS_madvise        233
#define SYS_epoll_create1  20
#define SYS_epoll_ctl      21
#define SYS_epoll_pwait    22
#define SYS_timer_create   107
#define SYS_timer_settime  110
#define SYS_timer_delete   111
#define SYS_munmap         215
#define SYS_fcntl          25
#define SYS_getcwd         17
#define SYS_prctl          167
#define SYS_tgkill         131
#define SYS_ppoll          73

#define EPOLL_EVENT_BYTES 16

#define CONTEXT_X(context, n)       W_[context + 184 + 8 * n]
#define CONTEXT_BASEREG(context)    CONTEXT_X(context, 19)
#define CONTEXT_C_ARGUMENT(context) CONTEXT_X(context, 0)
#define CONTEXT_SP(context)         CONTEXT_X(context, 20)
#define CONTEXT_MACHSP(context)     W_[context + 432]
#define CONTEXT_PC(context)         W_[context + 440]
#define CONTEXT_MASK(context)       W_[context + 40]
#define CONTEXT_RETURN(context)     CONTEXT_X(context, 30)
#define FORGET_C_RETURN()
#define FOLLOWS_POINTER_CALL(pc)    (bits32[pc - 4] & 0xfffffc1f == 0xd63f0000)
#define IS_FETCH(info, context)     (SIGNAL_ADDRESS(info) == CONTEXT_PC(context))
#endif

#define SIGILL  4
#define SIGTRAP 5
#define SIGABRT 6
#define SIGBUS  7
#define SIGFPE  8
#define SIGSEGV 11
#define SIGSTKFLT 16
#define SIGURG  23
#define SIGPROF 27
#define LAST_SIGNAL 64

#define SIG_BLOCK   0
#define SIG_SETMASK 2

// The C library's sigset_t, of which Linux uses the first word, and its struct sigaction.
#define SIGSET_WORDS    16
#define SIGACTION_WORDS 19
#define Action_handler(action) W_[action]
#define Action_mask(action)    W_[(action) + 8]
#define Action_flags(action)   bits32[(action) + 136]

#define SA_SIGINFO  4
#define SA_RESTORER 0x04000000
#define SA_ONSTACK  0x08000000
#define SA_RESTART  0x10000000
#define SA_NODEFER  0x40000000

// Fields of siginfo_t. A code that is not positive means that a process sent the signal.
#define SIGINFO_BYTES 128
#define SEGV_ACCERR 2
#define SI_KERNEL   128  // with no address: amd64 gives none for one that no page could have
#define SIGNAL_CODE(info)    %sx64(bits32[info + 8])
#define SIGNAL_ADDRESS(info) W_[info + 16]

#define PROT_NONE  0
#define PROT_READ  1
#define PROT_WRITE 2
#define PROT_EXEC  4

#define MAP_PRIVATE   2
#define MAP_ANONYMOUS 0x20
#define MAP_NORESERVE 0x4000

#define MADV_DONTNEED 4
#define MADV_HUGEPAGE 14

#define AT_FDCWD  (-100)
#define O_WRONLY  1
#define O_CREAT   0x40
#define O_TRUNC   0x200
#define O_APPEND  0x400
#define O_CLOEXEC 0x80000

#define F_SETSIG        10
#define F_GETSIG        11
#define F_DUPFD_CLOEXEC 1030
#define POLLNVAL        0x20

#define PR_SET_TIMERSLACK 29
#define PR_GET_TIMERSLACK 30

#define FUTEX_WAIT_PRIVATE        128
#define FUTEX_WAKE_PRIVATE        129
#define FUTEX_WAIT_BITSET_PRIVATE 137
#define FUTEX_CMP_REQUEUE_PRIVATE 132
#define SC_PAGESIZE               30
#define SC_PHYS_PAGES             85

#define CLOCK_REALTIME    0
#define CLOCK_MONOTONIC   1
#define CLOCK_PROCESS_CPU 2
#define ITIMER_PROF       2
#define TIMESPEC_NANOSECONDS(time) (W_[time] * 1000000000 + W_[(time) + 8])
#define SET_TIMESPEC(time, nanoseconds)  \
  W_[time] = (nanoseconds) / 1000000000; \
  W_[(time) + 8] = (nanoseconds) % 1000000000

#define EPOLL_CTL_ADD 1
#define EPOLL_CTL_MOD 3
#define EPOLLIN       1
#define EPOLLOUT      4
#define EPOLLERR      8
#define EPOLLHUP      0x10
#define EPOLLONESHOT  0x40000000
#define EPOLL_EVENTS(event) bits32[event]
#define EPOLL_KEY(event)    W_[event + EPOLL_EVENT_BYTES - 8]

#define EPERM  1
#define ENOENT 2
#define EBADF  9
#define ENOMEM 12
#define EFAULT 14
#define SYSCALL_FAILED(result) (result > -4096)

// Sets a word to whether the word at an address can be read. The kernel reads the mask before it
// rejects the operation, so the call changes nothing.
#define PROBE(readable, address)                                           \
  (readable) = prim %syscall(SYS_rt_sigprocmask, -1, address, 0, 8);       \
  readable = %and(%ne(readable, -EFAULT), %ne(address, 0))
