/* Backtracking: the queens puzzle with arrays of flags, and flipping pancakes. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 12; /* board size */

uint8_t columns[32], rising[64], falling[64];

static void mark(word row, word column, word n, word taken) {
  columns[column] = rising[row + column] = falling[row + n - column] = taken;
}

static word place(word row, word n) {
  if (row == n) return 1;
  word found = 0;
  for (word column = 0; column < n; column++) {
    if (columns[column] || rising[row + column] || falling[row + n - column]) continue;
    mark(row, column, n, 1);
    found += place(row + 1, n);
    mark(row, column, n, 0);
  }
  return found;
}

static void swap(uint32_t *a, word i, word j) {
  uint32_t t = a[i];
  a[i] = a[j];
  a[j] = t;
}

static word flips(const uint32_t *order, uint32_t *stack, word n) {
  for (word i = 0; i < n; i++) stack[i] = order[i];
  word count = 0;
  for (; stack[0]; count++)
    for (word i = 0, j = stack[0]; i < j; i++, j--) swap(stack, i, j);
  return count;
}

static word permute(uint32_t *order, uint32_t *stack, word from, word n) {
  if (from == n) return flips(order, stack, n);
  word total = 0;
  for (word i = from; i < n; i++) {
    swap(order, from, i);
    total += permute(order, stack, from + 1, n);
    swap(order, from, i);
  }
  return total;
}

int main(void) {
  word n = input;
  uint32_t *order = malloc(n * 4), *stack = malloc(n * 4);
  for (word i = 0; i < n; i++) order[i] = i;
  word solutions = place(0, n);
  printf("%lu %lu\n", solutions, permute(order, stack, 0, n - 2));
  return 0;
}
