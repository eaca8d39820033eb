// The layout of stacks.
#pragma once

// A chunk of stack is named by its limit, below which lies this header. All but a fiber's first
// are blocks of 2^class bytes that end with an underflow frame.
#define Chunk_class(limit) I8[(limit) - 8]
#define Chunk_overflows(limit) I8[(limit) - 7]
#define Chunk_ends_errno_search(limit) I8[(limit) - 6] // older chunks do not hold errno's address
#define Chunk_holds(limit) I8[(limit) - 5] // it points at a pinned young object
#define Chunk_depth(limit) I32[(limit) - 4] // its size and that of all older ones, in smallest chunks
#define CHUNK_HEADER 8
#define SMALLEST_CHUNK_BITS 9
#define LARGEST_CHUNK_BITS 18 // unless one frame needs more
#define Chunk_underflow(limit) ((limit) - CHUNK_HEADER + (1 << Chunk_class(limit)) - UNDERFLOW_BYTES)
#define Underflow_sp(frame) W_[(frame) + LINK_OFFSET]
#define Underflow_limit(frame) W_[(frame) + 16]
#define Underflow_scanned(frame) W_[(frame) + 24] // see gc/roots.cmm
#define UNDERFLOW_BYTES 32

// The frame of a thread that was preempted, and the procedure that continues it. Its stack arguments follow.
#define Restart_procedure(frame) W_[(frame) + 8]
#define Restart_arguments(frame) W_[(frame) + 16] // as a failed check describes them
#define Restart_registers(frame) ((frame) + 24)
#define RESTART_BYTES WDS(15)
#define Arguments_register_roots(a) ((a) & ARGUMENTS_UNSTOPPABLE - 1)
#define Arguments_unstoppable(a) ((a) & ARGUMENTS_UNSTOPPABLE != 0)
#define Arguments_stack_bytes(a) \
  WDS(((a) & (1 << ARGUMENTS_ROOTS_SHIFT) - 1) >> ARGUMENTS_WORDS_SHIFT)
#define STACK_ARGUMENTS(words) ((words) << ARGUMENTS_WORDS_SHIFT)
#define Arguments_stack_roots(a) ((a) >> ARGUMENTS_ROOTS_SHIFT)
