// A service is a procedure that takes N, the program's argument, and returns a checksum. The program
// prints that, and then the longest gap in nanoseconds between the ticks of a thread that sleeps 1 ms.
#include "Threads.h"

#define MILLISECOND 1000000
#define QUEUE_LENGTH 64 // of a busy channel

// Steps a linear congruential generator, and gives the top bits of its state.
#define DRAW(number, state)                                \
  state = state * 6364136223846793005 + 1442695040888963407; \
  number = state >> 33

static tick(W_ last, W_ longest, P_ stop, P_ report) {
  call thread_sleep(MILLISECOND);
  (W_ time) = call time_now();
  if (time - last > longest) { longest = time - last; }
  (W_ unused, W_ stopped) = call mvar_try_take(stop);
  if (stopped != 0) { jump mvar_put(report, longest); }
  jump tick(time, longest, stop, report);
}

static work_and_report(W_ work, W_ id, W_ n, P_ shared, P_ results) {
  (W_ result) = call work(id, n, shared);
  jump mvar_put(results, result);
}

// Runs work(id, n, shared) in count threads, and returns the sum of their results.
static in_parallel(W_ count, W_ work, W_ n, P_ shared) {
  W_ id, sum;
  (P_ results) = call mvar_new_word();
  id = 0;
start:
  call thread_fork(work_and_report, work, id, n, shared, results);
  id = id + 1;
  if (id < count) { goto start; }
  sum = 0;
collect:
  (W_ result) = call mvar_take(results);
  sum = sum + result;
  id = id - 1;
  if (id != 0) { goto collect; }
  return (sum);
}

main(W_ argc, W_ argv) {
  if (argc != 2) {
    ccall dprintf(2, "usage: %s N\n", W_[argv]);
    return (2);
  }
  (W_ n) = ccall atol(W_[argv + 8]);
  (P_ stop) = call mvar_new_word();
  (P_ report) = call mvar_new_word();
  (W_ start) = call time_now();
  call thread_fork(tick, start, 0, stop, report);
  (W_ checksum) = call service(n);
  call mvar_put(stop, 0);
  (W_ longest) = call mvar_take(report);
  ccall printf("%lu %lu\n", checksum, longest);
  return (0);
}
