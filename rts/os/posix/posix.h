// The layer for programs that are compiled to C. It knows no number and no structure of any system: the C
// functions in this folder take those from the system's headers.
#pragma once

#define OS_FAILED(result) ((result) > -4096)

#define OS_MAP(bytes)           foreign "C" cmmc_os_map(bytes)
#define OS_RESERVE(bytes)       foreign "C" cmmc_os_reserve(bytes)
#define OS_COMMIT(start, bytes) foreign "C" cmmc_os_commit(start, bytes)
#define OS_UNMAP(start, bytes)  foreign "C" cmmc_os_munmap(start, bytes)
#define OS_FORBID(start, bytes) foreign "C" cmmc_os_forbid(start, bytes)

#define OS_WRITE(descriptor, bytes, count) foreign "C" cmmc_os_write(descriptor, bytes, count)
#define OS_EXIT(status)                    foreign "C" cmmc_os_exit(status)
#define OS_RUN_ON_NEW_STACK(function, bytes, guard) foreign "C" cmmc_os_run_on_new_stack(function, bytes, guard)

#ifdef OS_WITH_HANDLERS
static os_use_signal_stack(W_ stack, W_ bytes) {
  foreign "C" cmmc_os_use_signal_stack(stack, bytes);
  return ();
}

static os_report_faults(W_ reporter) {
  foreign "C" cmmc_os_report_faults(reporter);
  return ();
}
#endif

#ifdef OS_WITH_THREADS
#include "threads.h"
#endif
