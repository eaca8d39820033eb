#include <stdio.h>

int main(void) {
  long sum = 0;
  for (long i = 0; i < 100; i++) {
    sum += i * i;
  }
  printf("%ld\n", sum);
  return 0;
}
