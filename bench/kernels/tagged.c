/* What a dynamic language emits: tagged integers, checked arithmetic and lists of pairs. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 35000; /* rounds */

#define HEAP_SIZE 1048576
#define NIL 2
#define FIXNUM(x) ((value)(x) * 2 + 1)

typedef int64_t value;
typedef struct { value car, cdr; } Pair;

Pair *heap_next, *heap_end;

static value cons(value a, value d) {
  Pair *p = heap_next;
  if (p + 1 > heap_end) abort();
  heap_next = p + 1;
  *p = (Pair){a, d};
  return (value)p;
}

static int is_pair(value x) { return (x & 7) == 0; }
static value car(value x) { if (!is_pair(x)) abort(); return ((Pair *)x)->car; }
static value cdr(value x) { if (!is_pair(x)) abort(); return ((Pair *)x)->cdr; }

static value add(value a, value b) {
  value sum;
  if (!(a & b & 1) || __builtin_add_overflow(a - 1, b, &sum)) abort();
  return sum;
}

static value multiply(value a, value b) {
  value product;
  if (!(a & b & 1) || __builtin_mul_overflow(a - 1, b >> 1, &product)) abort();
  return product + 1;
}

static value range(value low, value high, value list) {
  if (high < low) return list;
  value longer = cons(high, list);
  return range(low, add(high, FIXNUM(-1)), longer);
}

/* Squares the numbers, and keeps those with a low bit set, in reverse. */
static value odd_squares(value list, value kept) {
  if (list == NIL) return kept;
  value x = car(list), rest = cdr(list), square = multiply(x, x);
  if (square & 14) kept = cons(square, kept);
  return odd_squares(rest, kept);
}

static value zip(value xs, value ys, value pairs) {
  if (xs == NIL || ys == NIL) return pairs;
  pairs = cons(cons(car(xs), car(ys)), pairs);
  return zip(cdr(xs), cdr(ys), pairs);
}

static value total(value x, value sum) {
  if (x & 1) return add(sum, x);
  if (x == NIL) return sum;
  sum = total(car(x), sum);
  return total(cdr(x), sum);
}

int main(void) {
  Pair *heap = malloc(HEAP_SIZE);
  heap_end = heap + HEAP_SIZE / sizeof(Pair);
  word n = input, sum = 0;
  for (word i = 0; i < n; i++) {
    heap_next = heap;
    value numbers = range(FIXNUM(i), FIXNUM(i + 1500), NIL);
    value squares = odd_squares(numbers, NIL);
    sum = sum * 31 + total(zip(numbers, squares, NIL), FIXNUM(0));
  }
  printf("%lu\n", sum);
  return 0;
}
