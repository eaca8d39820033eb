/* More threads than the library keeps stacks for are inside it at once, round after round. */
#include <pthread.h>
#include <stdio.h>

#include "library.h"

enum { THREADS = 100, ROUNDS = 3, STACK_BYTES = 5 << 20 };

static pthread_barrier_t everyone;
static _Atomic int wrong;

static void meet(void) {
  nothing();
  pthread_barrier_wait(&everyone);
}

static void check(void (*callback)(void), uint64_t n) {
  uint64_t want = 0;
  for (uint64_t i = 1; i <= n; i++) want = (want ^ i) - 3;
  struct cmm_b64_f64 got = around((void *)callback, (struct cmm_b64_f64){n, 0.5}, -3);
  wrong += got.m0 != want || got.m1 != -0.5;
}

static void *work(void *id) {
  check(meet, 1000 + (uintptr_t)id);
  for (int i = 0; i < 200; i++) check(nothing, i);
  return NULL;
}

/* Nothing else has a writable mapping of about this size. */
static int count_stacks(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  unsigned long start, end;
  int count = 0;
  while (fscanf(maps, "%lx-%lx%*[^\n]", &start, &end) == 2) count += (end - start) >> 20 == STACK_BYTES >> 20;
  fclose(maps);
  return count;
}

int main(void) {
  pthread_t threads[THREADS];
  pthread_barrier_init(&everyone, NULL, THREADS);
  for (int round = 0; round < ROUNDS; round++) {
    for (uintptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  }
  int stacks = count_stacks();
  printf("%d wrong, %d stacks kept\n", wrong, stacks);
}
