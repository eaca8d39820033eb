// The heap's data, and what the scheduler needs to know of the collector.
#pragma once

// Lists a fiber for the next minor collection. A killer may do so at the same time as its victim.
#define MARK_DIRTY(c, fiber) if (Fiber_clean(fiber) != 0) (likely: False) { ccall list_dirty_fiber(c, fiber); }

// A region of address space that is handed out in blocks of 2^class bytes.
#define Space_start(s) W_[s]
#define Space_low(s) W_[(s) + 8]   // small blocks are cut from here upwards
#define Space_high(s) W_[(s) + 16] // and huge ones from here downwards
#define Space_used(s) W_[(s) + 32]
#define Space_free(s, class) ((s) + 40 + WDS(VECTOR_WORDS) * (class))
#define SPACE_WORDS (5 + 64 * VECTOR_WORDS)

// A fixed object is large or pinned. It follows this header, in a block of its own.
#define Fixed_bytes(object) W_[(object) - 16] // this header included
#define Fixed_reached(object) W_[(object) - 8]
#define FIXED_HEADER 16

#define SET_NURSERY(c, start, bytes)    \
  bdescr_start(Cap_nursery(c)) = start; \
  bdescr_free(Cap_nursery(c)) = start;  \
  Cap_nursery_words(c) = BYTES_TO_WDS(bytes)

#define YOUNG_BYTES (1 << CMMC_YOUNG_BITS)
// Each minor collection promotes whatever is alive, so the old space soon reaches any threshold, and
// fresh pages cost more than a major collection of a small heap does.
#define LEAST_MAJOR_THRESHOLD (4 * MIB)
#define OLD_BYTES (W_[old_next] - W_[old_start] + W_[fixed_bytes])

#define INFO_TYPE_OF(info) %zx64(I32[(info) - 8])
#define IS_BYTE_ARRAY(info) (INFO_TYPE_OF(info) == ARR_WORDS)
#define IS_POINTER_ARRAY(info) (INFO_TYPE_OF(info) - MUT_ARR_PTRS_CLEAN <= MUT_ARR_PTRS_FROZEN_CLEAN - MUT_ARR_PTRS_CLEAN)
#define IS_ARRAY(info) (INFO_TYPE_OF(info) - ARR_WORDS <= MUT_ARR_PTRS_FROZEN_CLEAN - ARR_WORDS)
#define ARRAY_BYTES(array, info) \
  (WDS(2) + %select(IS_BYTE_ARRAY(info), ROUND_UP(ARRAY_COUNT(array), SIZEOF_W), WDS(ARRAY_COUNT(array))))
#define IS_CONDEMNED(address) ((address) - W_[condemned_start] < W_[condemned_bytes])
#define IS_IN_RUNTIME_MEMORY(address) \
  ((address) - (W_[young_start] - W_[region_bytes]) < 5 * W_[region_bytes] + YOUNG_BYTES)
#define POINTER_TAG GETTAG(%ctz(~W_[immediate_tags])) // one that is not an immediate's
#define IS_IMMEDIATE(value) (W_[immediate_tags] >> GETTAG(value) & 1 != 0)
