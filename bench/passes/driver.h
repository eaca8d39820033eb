/* The main procedure of each program here. The program defines ROUNDS and work(a, b, n), which gets
   two arrays of n random words and returns a word. */
#include "Cmm.h"

/* C writes it, so that it is no constant to the optimiser. */
section "data" { length: W_ 0; }

randomWords(W_ n, W_ seed) {
  W_ i;
  (W_ words) = ccall calloc(n + 8, SIZEOF_W);
  i = 0;
next:
  if (i < n) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    W_[words + WDS(i)] = seed ^ seed >> 29;
    i = i + 1;
    goto next;
  }
  return (words);
}

main() {
  W_ round, sum;
  ccall sscanf("16384", "%ld", length);
  (W_ a) = call randomWords(W_[length], 1);
  (W_ b) = call randomWords(W_[length], 2);
  sum = 0;
  round = 0;
next:
  if (round < ROUNDS) {
    (W_ result) = call work(a, b, W_[length]);
    sum = sum * 31 + result;
    round = round + 1;
    goto next;
  }
  ccall printf("%lu\n", sum);
  return (0);
}
