
#ifndef __linux__
#error "this program makes the system calls of Linux"
#endif
#include <errno.h>
long cmm_libc_syscall(long, ...) CMM_NAMED("syscall");
CMM_INLINE u64 cmm_syscall(u64 number, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f) {
  int before = errno;
  long result = cmm_libc_syscall((long)number, a, b, c, d, e, f);
  if (result == -1) result = -errno;
  errno = before;
  return (u64)result;
}
