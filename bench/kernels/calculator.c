/* A recursive-descent calculator, with a procedure for each level of precedence and its state in globals. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;
word input = 60000; /* passes over the text */

static unsigned char *cursor;
static word token, number, seed = 1;

static void advance(void) {
  while (*cursor == ' ') cursor++;
  token = *cursor++;
  if (token - '0' < 10) {
    number = token - '0';
    while ((word)*cursor - '0' < 10) number = number * 10 + (*cursor++ - '0');
    token = '0';
  }
}

static word accept(word wanted) {
  if (token != wanted) return 0;
  advance();
  return 1;
}

static word expression(void);

static word primary(void) {
  word value = number;
  if (accept('0')) return value;
  if (!accept('(')) abort();
  value = expression();
  if (!accept(')')) abort();
  return value;
}

static word unary(void) {
  if (accept('-')) return -unary();
  return primary();
}

static word product(void) {
  word value = unary();
  while (accept('*')) value *= unary();
  return value;
}

static word sum(void) {
  word value = product();
  for (;;) {
    if (accept('+')) value += product();
    else if (accept('-')) value -= product();
    else return value;
  }
}

static word expression(void) {
  word value = sum();
  while (accept('^')) value ^= sum();
  return value;
}

static word draw(void) {
  seed = seed * 6364136223846793005 + 1442695040888963407;
  return seed >> 33;
}

static unsigned char *generate(unsigned char *p, word depth) {
  word r = draw();
  if (depth == 0) {
    *p++ = '1' + (r & 7);
    if (r & 8) *p++ = '0' + (r >> 4 & 7);
    return p;
  }
  if ((r & 15) == 0) *p++ = '-';
  if ((r & 48) == 0) *p++ = '(';
  p = generate(p, depth - 1);
  *p++ = ' ';
  *p++ = "+*-^"[r >> 8 & 3];
  p = generate(p, depth - 1);
  if ((r & 48) == 0) *p++ = ')';
  return p;
}

int main(void) {
  unsigned char *text = calloc(1 << 16, 1);
  generate(text, 9);
  word n = input, total = 0;
  for (word i = 0; i < n; i++) {
    cursor = text;
    advance();
    total = total * 31 + expression();
  }
  printf("%lu\n", total);
  return 0;
}
