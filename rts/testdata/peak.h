#include "Threads.h"

// Prints the most bytes that have been resident. getrusage would count what the parent had before exec.
print_peak() {
  W_ line, kibibytes;
  (W_ file) = ccall fopen("/proc/self/status", "r");
  reserve 33 = line {
  next:
    ccall fgets(line + 8, 256, file);
    (CInt found) = ccall sscanf(line + 8, "VmHWM: %ld", line);
    if (found != 1) { goto next; }
    kibibytes = W_[line];
  }
  ccall printf("%ld\n", kibibytes << 10);
  return (0);
}
