// The thread on which a plain program, or a call from Go, starts. rts.go lays out its mapping.
#pragma once
#include "os/os.h"

#define THREAD_OBJECT  2048
#define NURSERY_OBJECT 3072

// Makes the mapping at `thread` the current thread, with an empty nursery and the given Sp.
#define START_THREAD(thread, sp)                                                                 \
  BaseReg = thread;                                                                              \
  CurrentTSO = thread + THREAD_OBJECT;                                                           \
  CurrentNursery = thread + NURSERY_OBJECT;                                                      \
  W_[thread + THREAD_OBJECT + THREAD_STACK] = thread + STACK_START;                              \
  W_[thread + STACK_START + STACK_SP] = sp;                                                      \
  bits32[thread + STACK_START + STACK_SIZE] = (THREAD_SIZE - STACK_START - STACK_WORDS) / 8;     \
  W_[thread + NURSERY_OBJECT + NURSERY_FIRST] = thread + NURSERY_START;                          \
  W_[thread + NURSERY_OBJECT + NURSERY_FREE] = thread + NURSERY_START;                           \
  bits32[thread + NURSERY_OBJECT + NURSERY_BLOCKS] = (GUARD_START - NURSERY_START) / NURSERY_BLOCK_SIZE; \
  LOAD_THREAD_STATE()
