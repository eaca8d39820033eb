// A workload is a procedure that takes N, the program's argument, and returns the checksum.
#include "Threads.h"

main(W_ argc, W_ argv) {
  if (argc != 2) {
    ccall dprintf(2, "usage: %s N\n", W_[argv]);
    return (2);
  }
  (W_ n) = ccall atol(W_[argv + 8]);
  (W_ checksum) = call workload(n);
  ccall printf("%ld\n", checksum);
  return (0);
}
