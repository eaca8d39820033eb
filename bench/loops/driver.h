/* What the loops share. Each is a function of an output, two inputs and a length, and is called through a
   pointer, so that no compiler knows its arguments. RUN prints its name, a checksum and its least time. */
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;

enum { LENGTH = 2000, CALLS = 200, TRIALS = 9, ROOM = 9000 };
enum contents { BITS, SMALL32, SMALL64, FLOATS, DOUBLES, TEXT };

static _Alignas(64) u64 arrays[3][ROOM];
static u64 state = 88172645463325252u;

static u64 draw(void) {
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

static void fill(void *p, enum contents kind) {
  for (int i = 0; i < 8 * ROOM; i++) {
    int small = draw() % 1000;
    if (kind == BITS) ((u8 *)p)[i] = state >> 32;
    if (kind == TEXT) ((u8 *)p)[i] = 32 + small % 95;
    if (kind == SMALL32 && i < 2 * ROOM) ((i32 *)p)[i] = small;
    if (kind == FLOATS && i < 2 * ROOM) ((float *)p)[i] = (small - 500) / 256.0f;
    if (kind == SMALL64 && i < ROOM) ((i64 *)p)[i] = small;
    if (kind == DOUBLES && i < ROOM) ((double *)p)[i] = (small - 500) / 256.0;
  }
}

static i64 nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void report(const char *name, i64 time) {
  u64 sum = 0;
  for (int i = 0; i < ROOM; i++) sum = (sum ^ sum >> 29) * 1000003 + arrays[0][i];
  printf("%s %lx %ld\n", name, sum, time);
}

/* Hides an address from the compiler. */
static void *hidden(void *p) { return (char *)p + (nanoseconds() < 0); }

/* The lengths vary, so that every remainder comes up. The yields mark the trials for qemu/count.c. */
#define RUN(name, first, second)                                                    \
  do {                                                                              \
    __typeof__(name) *call = hidden(name);                                          \
    void *out = hidden(arrays[0]), *a = hidden(arrays[1]), *b = hidden(arrays[2]);  \
    i64 least = INT64_MAX, n = LENGTH + (nanoseconds() < 0);                        \
    memset(out, 0, sizeof arrays[0]);                                               \
    fill(a, first);                                                                 \
    fill(b, second);                                                                \
    sched_yield();                                                                  \
    for (int trial = 0; trial < TRIALS; trial++) {                                  \
      i64 time = nanoseconds();                                                     \
      for (int k = 0; k < CALLS; k++) call(out, a, b, n + k % 64);                  \
      time = nanoseconds() - time;                                                  \
      if (time < least) least = time;                                               \
    }                                                                               \
    sched_yield();                                                                  \
    report(#name, least);                                                           \
  } while (0)
