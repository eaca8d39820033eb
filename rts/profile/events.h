// The hooks for the profile, the timeline and the statistics. Each is empty unless one of those that
// it serves was asked for.
#pragma once

#if defined(PROFILING) || defined(TIMELINE) || defined(STATISTICS)
#define OBSERVED
// Tells events.cmm, by a C call, which uses no Cmm stack. The caller owns the capability.
#define EVENT(name, ...) ccall name(__VA_ARGS__)
// Two more words of a fiber's record.
#define FIBER_OBSERVED_BYTES 16
#define Fiber_cost_centres(f) W_[(f) + FIBER_FIELD_BYTES]
#define Fiber_serial(f) W_[(f) + FIBER_FIELD_BYTES + 8]
#else
#define EVENT(name, ...)
#define FIBER_OBSERVED_BYTES 0
#endif

#ifdef PROFILING
#define SAVE_COST_CENTRES() Fiber_cost_centres(CurrentTSO) = CCCS
// A step of Hp is what the compiler charges to the current cost centres.
#define CHARGE_COST_CENTRES(bytes) W_ unmoved; unmoved = Hp; Hp = Hp + (bytes); Hp = unmoved
#else
#define SAVE_COST_CENTRES()
#define CHARGE_COST_CENTRES(bytes)
#endif

// What is kept for each capability.
#define OBSERVATION_BYTES 128
#define CAP_INDEX(c) (((c) - FIRST_CAP) / CAP_BYTES)
#define OBSERVATIONS_OF(c) (observations + OBSERVATION_BYTES * CAP_INDEX(c))
#define Observation(c, word) W_[OBSERVATIONS_OF(c) + WDS(word)]
#define Running_thread(c) Observation(c, 0) // or NULL
#define Running_serial(c) Observation(c, 1) // of the last thread, once that has stopped
#define Running_since(c) Observation(c, 2)
#define SWITCHES 3
#define STEALS 4
#define SAFE_CALLS 5
#define CHUNKS 6
#define ALLOCATED_BYTES 7
#define VISITS 10 // after Cap_timespec

#ifdef STATISTICS
#define TALLY(cap, counter, amount) INCREASE(Observation(cap, counter), amount)
#else
#define TALLY(cap, counter, amount)
#endif
