#include <stdio.h>

extern long counter;
long add_primes(long limit);

int main(void) {
  counter = 1000;
  long result = add_primes(100);
  printf("%ld %ld\n", result, counter);
}
