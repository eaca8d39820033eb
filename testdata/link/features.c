// Calls features.cmm from a constructor, which must not run on a CPU that is refused.
#include <stdio.h>

long leading_zeros(long);

__attribute__((constructor(101))) static void early(void) {
  printf("%ld\n", leading_zeros(1));
  fflush(stdout);
}

int main(void) {}
