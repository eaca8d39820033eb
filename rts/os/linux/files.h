// Files, and the runtime's own descriptors.
#pragma once

#define AT_FDCWD  (-100)
#define O_WRONLY  1
#define O_RDWR    2
#define O_CREAT   0x40
#define O_TRUNC   0x200
#define O_APPEND  0x400
#define O_CLOEXEC 0x80000
#define SEEK_END  2

#define OPEN_TO_WRITE(path, flags) \
  prim %syscall(SYS_openat, AT_FDCWD, path, flags | O_WRONLY | O_APPEND | O_CLOEXEC, 0x1b6)
#define OS_CREATE(path) OPEN_TO_WRITE(path, O_CREAT | O_TRUNC)
#define OS_APPEND(path) OPEN_TO_WRITE(path, 0)
#define OS_UPDATE(path) prim %syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0x1b6)
#define OS_FILE_SIZE(descriptor) prim %syscall(SYS_lseek, descriptor, 0, SEEK_END)
#define OS_MAP_FILE(descriptor, bytes) prim %syscall(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
#define OS_WRITE(descriptor, bytes, count) prim %syscall(SYS_write, descriptor, bytes, count)
#define OS_CLOSE(descriptor) prim %syscall(SYS_close, descriptor)
#define OS_DIRECTORY(place, bytes) prim %syscall(SYS_getcwd, place, bytes) // the length counts its 0

// A program may close a descriptor of the runtime's, and use its number for something else. So each is
// marked with the signal that it would send if it sent any, and is checked before every use.
#define POLLER_MARK   OS_SPARE_SIGNAL
#define PROFILE_MARK  SIGPROF
#define TIMELINE_MARK SIGTRAP

#define F_SETSIG        10
#define F_GETSIG        11
#define F_DUPFD_CLOEXEC 1030

// Out of the way of the numbers that a program expects, but within the kernel's first table.
#define LEAST_OWN_DESCRIPTOR 60

#ifdef OS_WITH_FILES
// Returns the descriptor's new number. An error is passed on.
static os_claim_descriptor(W_ descriptor, W_ mark) {
  if (OS_FAILED(descriptor)) { return (descriptor); }
  prim %syscall(SYS_fcntl, descriptor, F_SETSIG, mark);
  (W_ higher) = prim %syscall(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, LEAST_OWN_DESCRIPTOR);
  if (OS_FAILED(higher)) { return (descriptor); }
  OS_CLOSE(descriptor);
  return (higher);
}

static os_is_own_descriptor(W_ descriptor, W_ mark) {
  (W_ signal) = prim %syscall(SYS_fcntl, descriptor, F_GETSIG);
  return (signal == mark);
}
#endif
