// Fits the threaded runtime to a Go process, where it is a guest that must give back all that it takes,
// and never end the process. The stubs of host/guests.cmm keep track of its OS threads and its memory.
#pragma once

// The loader puts the address of its record here.
section "bss" { cmmc_guest: W_; }
#define GUEST W_[cmmc_guest]

#define realloc(old, bytes) cmmc_guest_reallocate(GUEST, old, bytes, 0)
#define calloc(count, bytes) cmmc_guest_reallocate(GUEST, NULL, (count) * (bytes), 1)
#define free(memory) cmmc_guest_free(GUEST, memory)

#undef OS_MAP
#define OS_MAP(bytes) foreign "C" cmmc_guest_map(GUEST, bytes, 1)
#undef OS_RESERVE
#define OS_RESERVE(bytes) foreign "C" cmmc_guest_map(GUEST, bytes, 0)
// Each mapping stays whole until the end.
#undef OS_UNMAP
#define OS_UNMAP(start, bytes) OS_DISCARD(start, bytes)

#undef OS_START_THREAD
#define OS_START_THREAD(place, entry, argument) \
  foreign "C" cmmc_guest_start_thread(GUEST, place, entry, argument)

// The Task_bound_thread of a goroutine's OS thread. It runs one call until that first waits or is preempted.
#define GO_CALLER 1
#define RUNS_CALL_FROM_GO(task, thread) %and(Task_bound_thread(task) == GO_CALLER, Fiber_call(thread) != NULL)

// An OS thread that C started has no entry, but the guest must not be freed while it is inside.
#define COUNT_C_THREAD(outer, change) if (outer == NULL) { prim %fetch_add64(GUEST + GUEST_C_THREADS, change); }
