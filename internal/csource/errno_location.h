
/* Each C library has its own name for the function that glibc calls __errno_location. */
#include <errno.h>
CMM_INLINE u64 cmm_errno_location(void) { return (u64)&errno; }
