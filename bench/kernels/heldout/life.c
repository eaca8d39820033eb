/* The game of life on a torus, counting neighbours with small nested loops. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 600; /* generations */

int64_t side = 200;

static int64_t wrap(int64_t i, int64_t n) { return i < 0 ? n - 1 : i == n ? 0 : i; }

static word neighbours(const uint8_t *cells, int64_t n, int64_t x, int64_t y) {
  word count = 0;
  for (int64_t dy = -1; dy <= 1; dy++)
    for (int64_t dx = -1; dx <= 1; dx++)
      if (dx || dy) count += cells[wrap(y + dy, n) * n + wrap(x + dx, n)];
  return count;
}

static word step(uint8_t *next, const uint8_t *cells, word n) {
  word population = 0;
  for (word y = 0; y < n; y++)
    for (word x = 0; x < n; x++) {
      word count = neighbours(cells, n, x, y), alive = count == 3 || (count == 2 && cells[y * n + x]);
      next[y * n + x] = alive;
      population += alive;
    }
  return population;
}

int main(void) {
  word n = side, generations = input, seed = generations, sum = 0;
  uint8_t *cells = malloc(n * n), *next = malloc(n * n);
  for (word i = 0; i < n * n; i++) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    cells[i] = seed >> 63;
  }
  for (word i = 0; i < generations; i++) {
    sum = sum * 31 + step(next, cells, n);
    uint8_t *t = cells;
    cells = next;
    next = t;
  }
  printf("%lu\n", sum);
  return 0;
}
