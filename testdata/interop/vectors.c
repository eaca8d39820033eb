#include <stdio.h>

#include "vectors.h"

typedef float floats __attribute__((vector_size(16)));
typedef uint32_t words __attribute__((vector_size(16)));

words mix(double by, words a, words b) { return a * (uint32_t)(50 / by) + b * 10; }

int main(void) {
  floats x = scale(100, (floats){1, 2, 3, 4}, 0.5, (words){10, 20, 30, 40});
  words y = call_back((words){1, 2, 3, 4});
  printf("%g %g %g %g, %u %u %u %u\n", x[0], x[1], x[2], x[3], y[0], y[1], y[2], y[3]);
}
