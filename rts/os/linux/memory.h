// Address space and pages.
#pragma once

#define PROT_NONE  0
#define PROT_READ  1
#define PROT_WRITE 2
#define PROT_EXEC  4

#define MAP_SHARED    1
#define MAP_PRIVATE   2
#define MAP_ANONYMOUS 0x20
#define MAP_NORESERVE 0x4000

#define MADV_DONTNEED 4
#define MADV_HUGEPAGE 14
#define MADV_NOHUGEPAGE 15

#define SC_PAGESIZE   30
#define SC_PHYS_PAGES 85

#define OS_MAP(bytes) \
  prim %syscall(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
#define OS_RESERVE(bytes) prim %syscall(SYS_mmap, 0, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
#define OS_COMMIT(start, bytes) prim %syscall(SYS_mprotect, start, bytes, PROT_READ | PROT_WRITE)
#define OS_UNMAP(start, bytes) prim %syscall(SYS_munmap, start, bytes)
#define OS_FORBID(start, bytes) prim %syscall(SYS_mprotect, start, bytes, PROT_NONE)
#define OS_ALLOW_EXECUTION(start, bytes) prim %syscall(SYS_mprotect, start, bytes, PROT_READ | PROT_EXEC)
#define OS_DISCARD(start, bytes) prim %syscall(SYS_madvise, start, bytes, MADV_DONTNEED)
#define OS_PREFER_HUGE_PAGES(start, bytes) prim %syscall(SYS_madvise, start, bytes, MADV_HUGEPAGE)
#define OS_AVOID_HUGE_PAGES(start, bytes) prim %syscall(SYS_madvise, start, bytes, MADV_NOHUGEPAGE)
#define OS_PROGRAM_BREAK() prim %syscall(SYS_brk, 0)
#define OS_PAGE_BYTES() foreign "C" sysconf(SC_PAGESIZE)
#define OS_PHYSICAL_PAGES() foreign "C" sysconf(SC_PHYS_PAGES)

// The kernel reads the mask before it rejects the operation, so the call changes nothing.
#define OS_PROBE(readable, address)                                  \
  (readable) = prim %syscall(SYS_rt_sigprocmask, -1, address, 0, 8); \
  readable = %and(%ne(readable, -EFAULT), %ne(address, 0))

// The kernel compares, for a requeue of no waiters.
#define FUTEX_CMP_REQUEUE_PRIVATE 132
#define OS_COMPARE32(address, value) \
  prim %syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, address, value)
