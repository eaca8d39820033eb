// Linux's numbers for system calls and errors.
#pragma once

#if defined(TARGET_amd64)
#define SYS_brk            12
#define SYS_clock_gettime  228
#define SYS_close          3
#define SYS_epoll_create1  291
#define SYS_epoll_ctl      233
#define SYS_epoll_pwait    281
#define SYS_exit_group     231
#define SYS_fcntl          72
#define SYS_futex          202
#define SYS_getcwd         79
#define SYS_getpid         39
#define SYS_gettid         186
#define SYS_lseek          8
#define SYS_madvise        28
#define SYS_membarrier     324
#define SYS_mmap           9
#define SYS_mprotect       10
#define SYS_munmap         11
#define SYS_nanosleep      35
#define SYS_openat         257
#define SYS_ppoll          271
#define SYS_prctl          157
#define SYS_prlimit64      302
#define SYS_read           0
#define SYS_rt_sigaction   13
#define SYS_rt_sigprocmask 14
#define SYS_rt_sigreturn   15
#define SYS_rt_tgsigqueueinfo 297
#define SYS_sched_yield    24
#define SYS_setitimer      38
#define SYS_sigaltstack    131
#define SYS_tgkill         234
#define SYS_timer_create   222
#define SYS_timer_delete   226
#define SYS_timer_settime  223
#define SYS_write          1
#elif defined(TARGET_arm64)
#define SYS_brk            214
#define SYS_clock_gettime  113
#define SYS_close          57
#define SYS_epoll_create1  20
#define SYS_epoll_ctl      21
#define SYS_epoll_pwait    22
#define SYS_exit_group     94
#define SYS_fcntl          25
#define SYS_futex          98
#define SYS_getcwd         17
#define SYS_getpid         172
#define SYS_gettid         178
#define SYS_lseek          62
#define SYS_madvise        233
#define SYS_membarrier     283
#define SYS_mmap           222
#define SYS_mprotect       226
#define SYS_munmap         215
#define SYS_nanosleep      101
#define SYS_openat         56
#define SYS_ppoll          73
#define SYS_prctl          167
#define SYS_prlimit64      261
#define SYS_read           63
#define SYS_rt_sigaction   134
#define SYS_rt_sigprocmask 135
#define SYS_rt_tgsigqueueinfo 240
#define SYS_sched_yield    124
#define SYS_setitimer      103
#define SYS_sigaltstack    132
#define SYS_tgkill         131
#define SYS_timer_create   107
#define SYS_timer_delete   111
#define SYS_timer_settime  110
#define SYS_write          64
#endif

#define EPERM  1
#define ENOENT 2
#define EBADF  9
#define ENOMEM 12
#define EINVAL 22
#define ENOTSUP 95
#define EFAULT 14
#define ETIMEDOUT 110
#define OS_FAILED(result) ((result) > -4096)
