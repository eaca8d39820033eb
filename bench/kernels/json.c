/* A recursive-descent JSON parser made of small procedures that share a cursor. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 2000; /* passes over the text */

#define TEXT_SIZE 200000

const char *records[] = {
  "{\"id\": 12345, \"tags\": [\"red\", \"green\"], \"ok\": true},",
  "[1, 22, -333, 4444, [55555, 666666]],",
  "{\"name\": \"a \\\"quoted\\\" word\", \"parent\": null},",
  "  {\"point\": {\"x\": -17, \"y\": 2048}, \"seen\": false},\n",
};

typedef struct { const uint8_t *cursor; word hash; } Parser;

static word peek(Parser *p) { return *p->cursor; }
static void advance(Parser *p, word n) { p->cursor += n; }
static void note(Parser *p, word x) { p->hash = p->hash * 31 + x; }

static word next_token(Parser *p) {
  word c;
  while ((c = peek(p)) == ' ' || c == '\n' || c == '\t') advance(p, 1);
  return c;
}

static int accept(Parser *p, word wanted) {
  if (next_token(p) != wanted) return 0;
  advance(p, 1);
  return 1;
}

static void parse_string(Parser *p) {
  word length = 0;
  for (advance(p, 1);; length++) {
    word c = peek(p);
    advance(p, 1);
    if (c == '"') break;
    if (c == '\\') advance(p, 1);
  }
  note(p, length);
}

static void parse_number(Parser *p) {
  word value = 0, c;
  int negative = accept(p, '-');
  for (; (c = peek(p)) >= '0' && c <= '9'; advance(p, 1)) value = value * 10 + (c - '0');
  note(p, negative ? -value : value);
}

static void parse_value(Parser *p);

static void parse_items(Parser *p, word close) {
  advance(p, 1);
  do {
    parse_value(p);
    if (close == '}') {
      if (!accept(p, ':')) abort();
      parse_value(p);
    }
  } while (accept(p, ','));
  if (!accept(p, close)) abort();
  note(p, close);
}

static void parse_value(Parser *p) {
  word c = next_token(p);
  switch (c) {
    case '"': parse_string(p); break;
    case '[': case '{': parse_items(p, c + 2); break;
    case 'n': case 't': advance(p, 4); note(p, c); break;
    case 'f': advance(p, 5); note(p, c); break;
    default: parse_number(p);
  }
}

int main(void) {
  uint8_t *text = calloc(TEXT_SIZE + 128, 1);
  Parser *p = calloc(1, sizeof *p);
  word n = input, seed = n, size = 1;
  text[0] = '[';
  do {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    for (const char *s = records[seed >> 62]; *s; s++) text[size++] = *s;
  } while (size < TEXT_SIZE);
  text[size] = '0';
  text[size + 1] = ']';
  for (word i = 0; i < n; i++) {
    p->cursor = text;
    parse_value(p);
  }
  printf("%lu\n", p->hash);
  return 0;
}
