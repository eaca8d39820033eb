// The heap's data, and what the scheduler needs to know of the collector. docs/collector.md has the design.
//
// One reservation of address space holds, in this order:
//
//   | tables | pages: old objects, and chunks of stack | fibers | young region |
#pragma once

// Lists a fiber for the next minor collection. A killer may do so at the same time as its victim.
#define MARK_DIRTY(c, fiber) \
  if (Fiber_clean(fiber) != 0) (likely: False) { ccall list_dirty_fiber(c, fiber); }

#ifdef USES_FINALIZERS
#define USES_WEAK_REFERENCES
// For every thread that ends, in whatever way. It releases what a finaliser did to those who wait for it.
#define END_IF_FINALIZER(thread)                         \
  if (Fiber_is_finalizer(thread) != 0) (likely: False) { \
    Fiber_is_finalizer(thread) = 0;                      \
    prim %fetch_sub_release64(running_finalizers, 1);    \
  }
#else
#define END_IF_FINALIZER(thread)
#endif

// The collector's part of a capability.
#define Cap_dirty_fibers(c) ((c) + 1016) // a vector
#define Cap_watched_start(c) W_[(c) + CMMC_WATCHED_START]
#define Cap_watched_bytes(c) W_[(c) + CMMC_WATCHED_BYTES]
#define Cap_logged(c) ((c) + 1040) // a vector of the slots that the barrier has seen
#define Cap_worker(c) W_[(c) + 1064]
#define Cap_root_bytes(c) W_[(c) + 1072] // about how much stack the next minor collection will scan
#define Cap_spare_chunks(c, class) W_[(c) + 1080 + WDS(class)]
#define Spare_next(block) W_[block]
#define Spare_rank(block) W_[(block) + 8]

// Asks for a pause, from code that cannot make one.
#define WANT_COLLECTION(c)   \
  W_[collection_wanted] = 1; \
  INTERRUPT(c)

// How much a pause does.
#define ORDINARY 0
#define THOROUGH 1

// Why a major collection is wanted before it is due.
#define FOR_SCAVENGER 1
#define FOR_FINALIZERS 2

// The heap limit counts old objects. The pages that hold them may exceed it only a little.
#define LIMIT_PAGES ((W_[heap_limit] + W_[heap_limit] / 8 + W_[stack_bytes] + W_[capability_count] * MIB) / PAGE_BYTES)
#define IS_OVER_LIMIT(more) %or(W_[old_bytes] + (more) > W_[heap_limit], W_[used_pages] > LIMIT_PAGES)

// A coroutine has no use for Fiber_value. Its mark is the number of the last major collection that kept it.
#define COROUTINE_YOUNG(f) ((f) + FIBER_VALUE)
#define COROUTINE_MARKED(f) ((f) + FIBER_VALUE + 1)
#define CURRENT_MARK %lobits8(W_[cycle_number])
#define IS_MARKED_COROUTINE(f) (I8[COROUTINE_MARKED(f)] == CURRENT_MARK)
#define IS_COROUTINE(f) (Fiber_state(f) >= SUSPENDED)

// These locks are also taken by OS threads that have no capability.
#define ACQUIRE(lock) ccall spin_lock(lock)
#define RELEASE(lock) prim %store_release8(lock, 0)

// The phases of a major collection. In the three between IDLE_PHASE and SWEEPING, new old objects are
// marked, and the barrier watches for pointers to old ones.
#define IDLE_PHASE 0
#define MARKING 1
#define CLEARING 2 // of weak references
#define COMPACTING 3
#define SWEEPING 4
#define IS_TRACING (W_[phase] - MARKING <= COMPACTING - MARKING)

// The young region.
#define YOUNG_BYTES (1 << CMMC_YOUNG_BITS)
#define NURSERY_BYTES (64 * KIB)
#define LEAST_YOUNG_ALLOWANCE (2 * NURSERY_BYTES * W_[capability_count])
#define IS_YOUNG(address) ((address) - W_[young_start] < YOUNG_BYTES)
#define IS_WATCHED(address) ((address) - W_[watched_start] < W_[watched_bytes])
#define IS_IN_RUNTIME_MEMORY(address) \
  ((address) - W_[pages_start] < W_[young_start] + YOUNG_BYTES - W_[pages_start])

#define SET_NURSERY(c, start, bytes)    \
  bdescr_start(Cap_nursery(c)) = start; \
  bdescr_free(Cap_nursery(c)) = start;  \
  Cap_nursery_words(c) = BYTES_TO_WDS(bytes)

// Pages are numbered from 1. A *span* is a run of them with slots of one size, each for an old object,
// and has the number of its first.
#define PAGE_BITS 13
#define PAGE_BYTES (1 << PAGE_BITS)
#define PAGE_OF(address) ((address) - W_[pages_start] >> PAGE_BITS)
#define PAGE_ADDRESS(page) (W_[pages_start] + ((page) << PAGE_BITS))
#define IS_IN_PAGES(address) (PAGE_OF(address) < W_[page_count])

// What every visit to an old object needs is in one small table. It is 0 for a page that has no objects.
#define PAGE_ENTRY(page) (W_[page_table] + WDS(page))
#define Page_span(page) I32[PAGE_ENTRY(page)]
#define Span_kind(span) I16[PAGE_ENTRY(span) + 4]
#define Span_flags(span) I16[PAGE_ENTRY(span) + 6]  // the next two
#define Span_awaited(span) I8[PAGE_ENTRY(span) + 6] // weak references wait for marks here
#define Span_group(span) I8[PAGE_ENTRY(span) + 7]   // with which it is to be evacuated, or 0
#define SPAN_OF(address) %zx64(Page_span(PAGE_OF(address)))
#define COROUTINES_SPAN 0 // stands for them all, as page 0 is never used

// The rest is in a larger one.
#define SPAN_RECORD_BYTES 160
#define SPAN_RECORD(span) (W_[span_table] + SPAN_RECORD_BYTES * (span))
#define Span_next(span) I32[SPAN_RECORD(span)]
#define Span_pages(span) I32[SPAN_RECORD(span) + 4]
#define Span_slot_bytes(span) W_[SPAN_RECORD(span) + 8]
#define Span_waiters(span) W_[SPAN_RECORD(span) + 16]
#define Span_slots(span) I32[SPAN_RECORD(span) + 24]
#define Span_sweep(span) I8[SPAN_RECORD(span) + 28]      // the number of the last sweep that it needs not
#define Span_rooted(span) I8[SPAN_RECORD(span) + 29]     // a root points into it, so it stays
#define Span_hash_taken(span) I8[SPAN_RECORD(span) + 30] // of one of its addresses
// Two bitmaps of up to 512 slots: those that have been marked, and those that hold an object.
#define SPAN_MARKS(span, word) (SPAN_RECORD(span) + 32 + 16 * (word))
#define Marks_used(marks) W_[(marks) + 8]

// A span's kind is a size class and these attributes.
#define LEAF 1   // its objects have no gcptrs
#define HASHED 2 // each slot ends with its object's identity hash
#define FIXED 4  // its objects never move
#define KIND(class, attributes) ((class) << 3 | (attributes))
#define CLASS_OF_KIND(kind) ((kind) >> 3)
#define LARGE_CLASS 1 // a span with one object
#define CLASSES 82
#define KINDS KIND(CLASSES, 0)
#define LARGEST_SLOT (36 * KIB)

// The slot that an address is in.
#define RECIPROCAL_BITS 40
#define SLOT_INDEX(span, kind, address) \
  (((address) - PAGE_ADDRESS(span)) * W_[reciprocals + WDS(CLASS_OF_KIND(kind))] >> RECIPROCAL_BITS)
#define SLOT_ADDRESS(span, index) (PAGE_ADDRESS(span) + (index) * Span_slot_bytes(span))

// An allocator hands out the slots that it has claimed from one word of a span's bitmap.
#define Allocator_free(a) W_[a]
#define Allocator_base(a) W_[(a) + 8] // the slot of bit 0
#define Allocator_slot_bytes(a) I32[(a) + 16]
#define Allocator_span(a) I32[(a) + 20]
#define Allocator_word(a) I32[(a) + 24]  // the one after that word
#define Allocator_batch(a) I32[(a) + 28] // how many spans it took last
#define ALLOCATOR_BYTES 32

// A job is two words: an address with one of these tags, and an end.
#define SLOTS_JOB 0   // gcptrs side by side
#define OBJECT_JOB 1  // an old object
#define LOG_JOB 2     // the addresses of gcptrs, side by side
#define FIBER_JOB 3   // one thread or coroutine
#define THREADS_JOB 4 // the threads among some fibers
#define JOB_BYTES 16
#define MOST_SLOT_BYTES_AT_ONCE KIB

// A worker's jobs of one sort: a private stack, and a vector from which other workers steal.
#define Jobs_top(jobs) W_[jobs]
#define Jobs_stack(jobs) ((jobs) + 64)
#define Jobs_stack_end(jobs) (Jobs_stack(jobs) + 512 * JOB_BYTES)
#define Jobs_lock(jobs) Jobs_stack_end(jobs)
#define Jobs_shared(jobs) (Jobs_stack_end(jobs) + 8)
#define JOBS_BYTES (128 + 512 * JOB_BYTES)

#define PUSH_JOB(jobs, start, end)                                                  \
  if (Jobs_top(jobs) == Jobs_stack_end(jobs)) (likely: False) { ccall share_jobs(jobs); } \
  W_[Jobs_top(jobs)] = start;                                                       \
  W_[Jobs_top(jobs) + 8] = end;                                                     \
  INCREASE(Jobs_top(jobs), JOB_BYTES)

// A *worker* is all that one OS thread changes as it collects. Each capability has one, and between
// pauses its owner allocates fixed objects with it.
#define Worker_lock(w) (w)
#define Worker_holds(w) W_[(w) + 64]      // a root has been seen to point at a pinned young object
#define Worker_allocated(w) W_[(w) + 72]  // old bytes that are not yet in old_bytes
#define Worker_scanned(w) W_[(w) + 80]    // bytes of stack, or of objects while it marks
#define Worker_held_slots(w) ((w) + 88)   // this and the next seven are vectors: see pinning.cmm
#define Worker_held_fibers(w) ((w) + 112)
#define Worker_fresh(w) ((w) + 136)       // see fixed.cmm
#define Worker_new_weaks(w) ((w) + 160)   // see weak.cmm
#define Worker_found_weaks(w) ((w) + 184)
#define Worker_woken_spans(w) ((w) + 208)
#define Worker_hashed(w) ((w) + 232)      // see hash.cmm
#define Worker_borrowers(w) ((w) + 256) // see roots.cmm
#define COPY_JOBS 320
#define MARK_JOBS (COPY_JOBS + JOBS_BYTES)
#define Worker_allocator(w, kind) ((w) + MARK_JOBS + JOBS_BYTES + ALLOCATOR_BYTES * (kind))
#define GROUPS 256
#define Worker_group_slots(w, group) (Worker_allocator(w, KINDS) + WDS(VECTOR_WORDS) * (group))
#define LOG_HINTS 1024 // each is where in the log a slot with that remainder was last put
#define Worker_log_hint(w, slot) I32[Worker_group_slots(w, GROUPS) + 4 * (BYTES_TO_WDS(slot) % LOG_HINTS)]
#define WORKER_BYTES (Worker_group_slots(0, GROUPS) + 4 * LOG_HINTS)
#define OWN_WORKER Cap_worker(BaseReg)

// Objects.
#define INFO_TYPE_OF(info) %zx64(I32[(info) - 8])
#define IS_BYTE_ARRAY(info) (INFO_TYPE_OF(info) == ARR_WORDS)
#define IS_POINTER_ARRAY(info) (INFO_TYPE_OF(info) - MUT_ARR_PTRS_CLEAN <= MUT_ARR_PTRS_FROZEN_CLEAN - MUT_ARR_PTRS_CLEAN)
#define IS_ARRAY(info) (INFO_TYPE_OF(info) - ARR_WORDS <= MUT_ARR_PTRS_FROZEN_CLEAN - ARR_WORDS)

// Sets where an object's gcptrs start and end, and its size, all as offsets.
#define MEASURE(object, info, first, last, bytes)                                  \
  first = WDS(1);                                                                  \
  last = first + WDS(%zx64(I32[(info) - 16]));                                     \
  bytes = last + WDS(%zx64(I32[(info) - 12]));                                     \
  if (IS_ARRAY(info)) (likely: False) {                                            \
    first = WDS(2);                                                                \
    bytes = first + %select(IS_BYTE_ARRAY(info), ROUND_UP(ARRAY_COUNT(object), SIZEOF_W), \
        WDS(ARRAY_COUNT(object)));                                                 \
    last = %select(IS_BYTE_ARRAY(info), first, bytes);                             \
  }

// An identity hash comes from an object's place. One that moves keeps it in the last word of its new slot.
#define HASH_OF(place) ((place) * 0x9e3779b97f4a7c15 >> 32 ^ (place) * 0xc2b2ae3d27d4eb4f >> 4)
#define Stored_hash(object) W_[(object) + Span_slot_bytes(SPAN_OF(object)) - SIZEOF_W]

// A moved object's info pointer, which is even, is replaced by its new address plus one.
#define IS_FORWARDED(info) ((info) & 1 != 0)
#define POINTER_TAG GETTAG(%ctz(~W_[immediate_tags])) // one that is not an immediate's
#define IS_IMMEDIATE(value) (W_[immediate_tags] >> GETTAG(value) & 1 != 0)
#define ADDRESS_BITS 48
#define POISON 0xde // a word of these is even, and faults as an address
