/* Debian package gnulib: mini-gmp finds digits of pi, modular powers and inverses, and prints large numbers. */
#include "../driver.h"
#include "/usr/share/gnulib/lib/mini-gmp.c"

static uint64_t fold_decimal(uint64_t sum, const mpz_t n) {
  char *digits = mpz_get_str(NULL, 10, n);
  sum = fold(sum, (unsigned char *)digits, strlen(digits));
  free(digits);
  return sum;
}

/* Adds factor * atan(1 / x) * 10^digits to total. */
static void add_arctangent(mpz_t total, long factor, unsigned long x, unsigned long digits) {
  mpz_t power, term;
  mpz_init(power);
  mpz_init(term);
  mpz_ui_pow_ui(power, 10, digits);
  mpz_mul_si(power, power, factor);
  mpz_tdiv_q_ui(power, power, x);
  for (unsigned long k = 1; mpz_sgn(power); k += 2) {
    mpz_tdiv_q_ui(term, power, k);
    mpz_add(total, total, term);
    mpz_tdiv_q_ui(power, power, x * x);
    mpz_neg(power, power);
  }
  mpz_clear(power);
  mpz_clear(term);
}

static void random_odd(mpz_t n, int words) {
  uint32_t bits[64];
  for (int i = 0; i < words; i++) bits[i] = draw();
  mpz_import(n, words, -1, sizeof *bits, 0, 0, bits);
  mpz_setbit(n, 0);
}

int main(void) {
  mpz_t a, b, modulus;
  mpz_init(a);
  mpz_init(b);
  mpz_init(modulus);
  add_arctangent(a, 16, 5, 15000);
  add_arctangent(a, -4, 239, 15000);
  uint64_t sum = fold_decimal(0, a);
  mpz_sqrt(a, a);
  sum = fold_decimal(sum, a);
  for (int round = 0; round < 60; round++) {
    int words = 16 + round % 4 * 12;
    random_odd(a, words);
    random_odd(b, words);
    random_odd(modulus, words);
    mpz_powm(a, a, b, modulus);
    sum = fold_decimal(sum, a);
    if (mpz_invert(b, a, modulus)) sum = fold_decimal(sum, b);
  }
  printf("%llx\n", (unsigned long long)sum);
}
