/* Long arithmetic on 32-bit limbs: factorials, squares and decimal digits. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 110; /* rounds */

static word scale(uint32_t *a, word n, word by) {
  word carry = 0;
  for (word i = 0; i < n; i++) {
    carry += a[i] * by;
    a[i] = carry;
    carry >>= 32;
  }
  if (carry) a[n++] = carry;
  return n;
}

static word square(uint32_t *out, const uint32_t *a, word n) {
  for (word i = 0; i < 2 * n; i++) out[i] = 0;
  for (word i = 0; i < n; i++) {
    word carry = 0;
    for (word j = 0; j < n; j++) {
      carry += out[i + j] + (word)a[i] * a[j];
      out[i + j] = carry;
      carry >>= 32;
    }
    out[i + n] = carry;
  }
  return 2 * n;
}

static word digit_sum(uint32_t *a, word n) {
  word sum = 0;
  while (n) {
    if (!a[n - 1]) {
      n--;
      continue;
    }
    word rest = 0;
    for (word i = n; i--;) {
      rest = rest << 32 | a[i];
      a[i] = rest / 1000000000;
      rest %= 1000000000;
    }
    for (; rest; rest /= 10) sum += rest % 10;
  }
  return sum;
}

int main(void) {
  uint32_t *a = malloc(8192), *b = malloc(16384);
  word n = input, sum = 0;
  for (word r = 0; r < n; r++) {
    word size = a[0] = 1;
    for (word k = 2; k <= 1800 + r; k++) size = scale(a, size, k);
    sum = sum * 31 + digit_sum(b, square(b, a, size));
  }
  printf("%lu\n", sum);
  return 0;
}
