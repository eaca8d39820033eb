/* Merge sort of random words, then selection sort of a few. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 1000000; /* words */

static void merge_sort(word *a, word *spare, word low, word high) {
  if (high - low < 2) return;
  word middle = (low + high) / 2, i = low, j = middle, k = low;
  merge_sort(a, spare, low, middle);
  merge_sort(a, spare, middle, high);
  for (; i < middle && j < high; k++) {
    if (a[i] <= a[j]) spare[k] = a[i++];
    else spare[k] = a[j++];
  }
  while (i < middle) spare[k++] = a[i++];
  for (; low < k; low++) a[low] = spare[low];
}

static void selection_sort(word *a, word n) {
  for (word i = 0; i < n; i++) {
    word least = i;
    for (word j = i + 1; j < n; j++)
      if (a[j] < a[least]) least = j;
    word old = a[i];
    a[i] = a[least];
    a[least] = old;
  }
}

static void fill(word *a, word n) {
  for (word i = 0, seed = n; i < n; i++) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    a[i] = seed >> 20;
  }
}

int main(void) {
  word n = input, *a = malloc(n * 8), *spare = malloc(n * 8);
  fill(a, n);
  merge_sort(a, spare, 0, n);
  word median = a[n / 2];
  fill(a, n / 64);
  selection_sort(a, n / 64);
  printf("%lu %lu\n", median, a[n / 128]);
  return 0;
}
