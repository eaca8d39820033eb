/* Shortest paths with a binary heap, over global arrays of 32-bit numbers. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 200; /* sources */

#define NODES 10000
#define DEGREE 6
#define FAR 2000000000

int targets[NODES * DEGREE], weights[NODES * DEGREE], distances[NODES];
word heap[NODES * DEGREE + 1];
int heap_size;

static void heap_push(word key) {
  int i = heap_size++;
  for (; i > 0 && heap[(i - 1) / 2] > key; i = (i - 1) / 2) heap[i] = heap[(i - 1) / 2];
  heap[i] = key;
}

static word heap_pop(void) {
  word top = heap[0];
  int size = --heap_size, i = 0;
  word key = heap[size];
  for (int child; (child = i * 2 + 1) < size; i = child) {
    if (child + 1 < size && heap[child + 1] < heap[child]) child++;
    if (heap[child] >= key) break;
    heap[i] = heap[child];
  }
  heap[i] = key;
  return top;
}

static word search(int source) {
  for (int i = 0; i < NODES; i++) distances[i] = FAR;
  distances[source] = 0;
  heap_push(source);
  word total = 0;
  while (heap_size) {
    word key = heap_pop();
    int node = (uint32_t)key, d = key >> 32;
    if (d > distances[node]) continue;
    total += (uint32_t)d;
    for (int i = node * DEGREE; i < (node + 1) * DEGREE; i++) {
      int to = targets[i], through = d + weights[i];
      if (through < distances[to]) {
        distances[to] = through;
        heap_push((word)through << 32 | (uint32_t)to);
      }
    }
  }
  return total;
}

int main(void) {
  word n = input, seed = n, sum = 0;
  for (word i = 0; i < NODES * DEGREE; i++) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    targets[i] = (seed >> 33) % NODES;
    weights[i] = (seed >> 20 & 1023) + 1;
  }
  for (word i = 0; i < n; i++) sum = sum * 31 + search(i);
  printf("%lu\n", sum);
  return 0;
}
