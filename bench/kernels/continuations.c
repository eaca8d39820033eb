/* Continuation-passing style: every call is a tail call, and continuations are closures in an arena. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;
word input = 400; /* rounds */

typedef struct closure closure;
struct closure {
  word (*code)(closure *self, word value, closure *top);
  closure *next;
  word saved;
};

static word after_first(closure *, word, closure *), after_second(closure *, word, closure *);
static word after_inner(closure *, word, closure *);

static word fib(word n, closure *k, closure *top) {
  if (n < 2) return k->code(k, n, top);
  *top = (closure){after_first, k, n};
  return fib(n - 1, top, top + 1);
}

static word after_first(closure *self, word a, closure *top) {
  *top = (closure){after_second, self->next, a};
  return fib(self->saved - 2, top, top + 1);
}

static word after_second(closure *self, word b, closure *top) {
  return self->next->code(self->next, self->saved + b, top);
}

static word ackermann(word m, word n, closure *k, closure *top) {
  if (m == 0) return k->code(k, n + 1, top);
  if (n == 0) return ackermann(m - 1, 1, k, top);
  *top = (closure){after_inner, k, m};
  return ackermann(m, n - 1, top, top + 1);
}

static word after_inner(closure *self, word n, closure *top) { return ackermann(self->saved - 1, n, self->next, top); }

static word done(closure *self, word value, closure *top) { return value; }

int main(void) {
  closure *arena = malloc(1 << 26);
  *arena = (closure){done, 0, 0};
  word n = input, sum = 0;
  for (word i = 0; i < n; i++) {
    word a = fib(22 + (i & 3), arena, arena + 1);
    word b = ackermann(3, 5 + (i & 1), arena, arena + 1);
    sum = sum * 31 + a + b;
  }
  printf("%lu\n", sum);
  return 0;
}
