/* Uses each kind of construct that the translator treats specially, and prints what it computes. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pair { long first, second; };
struct record { char name[20]; double weight; int small : 5; unsigned large : 20; };

static struct record records[] = {{"north", 1.5, -3, 70000}, {"south", -2.25, 9, 5}};
static const char *const names[] = {records[1].name, "east"};
static volatile int seed = 7;
static jmp_buf escape;

static struct pair divide(long a, long b) { return (struct pair){a / b, a % b}; }

static double weigh(struct record r) { return r.weight * r.small + r.large; }

static int descending(const void *a, const void *b) { return *(const int *)b - *(const int *)a; }

static void say(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vprintf(format, arguments);
  va_end(arguments);
}

static double total(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  double sum = 0;
  while (count--) sum += va_arg(arguments, int) * 0.5;
  va_end(arguments);
  return sum;
}

static int fibonacci(int n) {
  int a = 0, b = 1;
  while (n--) {
    int next = a + b;
    a = b;
    b = next;
  }
  return a;
}

static int interpret(const char *code) {
  static void *const operations[] = {&&stop, &&add, &&twice};
  int value = 0;
  goto *operations[*code++ - '0'];
add:
  value += seed;
  goto *operations[*code++ - '0'];
twice:
  value *= 2;
  goto *operations[*code++ - '0'];
stop:
  return value;
}

static int classify(int n) {
  switch (n) {
  case -1: return 10;
  case 7: n++; /* falls through */
  case 1000: return n * 2;
  default: return 0;
  }
}

static void fail(int code) { longjmp(escape, code); }

int main(void) {
  int n = seed, squares[n];
  for (int i = 0; i < n; i++) squares[i] = i * i % 11;
  qsort(squares, n, sizeof *squares, descending);
  struct pair p = divide(-100, n);
  say("%d %d %ld %ld %g %s\n", squares[0], squares[n - 1], p.first, p.second, weigh(records[0]), names[0]);

  size_t (*volatile length)(const char *) = strlen;
  printf("%zu %g %d %d\n", length(names[1]), total(3, 1, 2, n), fibonacci(n * 3), interpret("121120"));
  printf("%d %d %d\n", classify(-1), classify(n), classify(n + 1));

  uint64_t big = 0x9e3779b97f4a7c15u * n;
  int product, overflowed = __builtin_mul_overflow(n, 1 << 29, &product);
  printf("%lx %d %d\n", (uint64_t)((unsigned __int128)big * big >> 64), overflowed, product);
  printf("%d %d %x %d\n", __builtin_popcountll(big), __builtin_clz(n), __builtin_bswap32(big), (int8_t)(n * 30) >> 1);
  printf("%.17g %g %d %g\n", sqrt(n), floor(-n / 2.0), (int)(n * -1.5f), (double)big);

  int code = setjmp(escape);
  if (code == 0) fail(n);
  printf("%d %d\n", code, n);
}
