/* Edit distance and a knapsack, as a safe language emits them: every index is checked. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 400; /* rounds */

typedef struct { word length; int64_t items[]; } Array;

static Array *new_array(word length) {
  Array *a = calloc(length + 1, 8);
  a->length = length;
  return a;
}

static int64_t get(Array *a, word i) {
  if (i >= a->length) abort();
  return a->items[i];
}

static void set(Array *a, word i, int64_t x) {
  if (i >= a->length) abort();
  a->items[i] = x;
}

static int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t max(int64_t a, int64_t b) { return a > b ? a : b; }

static word distance(Array *s, Array *t, Array *row) {
  word n = t->length;
  for (word j = 0; j <= n; j++) set(row, j, j);
  for (word i = 0; i < s->length; i++) {
    int64_t diagonal = get(row, 0);
    set(row, 0, i + 1);
    for (word j = 0; j < n; j++) {
      int64_t c = get(s, i), d = get(t, j), above = get(row, j + 1), left = get(row, j);
      set(row, j + 1, min(min(above, left) + 1, diagonal + (c != d)));
      diagonal = above;
    }
  }
  return get(row, n);
}

static word knapsack(Array *sizes, Array *values, Array *best) {
  for (word room = 0; room < best->length; room++) set(best, room, 0);
  for (word i = 0; i < sizes->length; i++) {
    int64_t size = get(sizes, i), value = get(values, i);
    for (int64_t room = best->length - 1; room > size; room--) {
      int64_t with = get(best, room - size - 1), without = get(best, room);
      set(best, room, max(with + value, without));
    }
  }
  return get(best, best->length - 1);
}

int main(void) {
  word n = input, seed = n, sum = 0;
  Array *s = new_array(500), *t = new_array(500), *row = new_array(501);
  for (word r = 0; r < n; r++) {
    for (word i = 0; i < 500; i++) {
      seed = seed * 6364136223846793005 + 1442695040888963407;
      set(s, i, seed >> 60);
      set(t, i, seed >> 40 & 15);
    }
    word d = distance(s, t, row);
    sum = sum * 31 + d * 1000 + knapsack(s, t, row);
  }
  printf("%lu\n", sum);
  return 0;
}
