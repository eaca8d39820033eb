// Compares each kernel with plain C, on inputs of every short length that end at an unmapped page:
//
//	cmmc compile -c --header kernels.h *.cmm -o kernels.o && cc check.c kernels.o -lm && ./a.out
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "kernels.h"

enum { LONGEST = 200, ROOM = 1 << 16, SIZE = 32 };

static int wrong;

static void check(int holds, const char *kernel, int length) {
  if (!holds && wrong++ < 10) printf("%s is wrong at length %d\n", kernel, length);
}

static uint8_t *before_a_hole(void) {
  uint8_t *start = mmap(0, 2 * ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(start + ROOM, ROOM, PROT_NONE);
  return start + ROOM;
}

static void check_scanners(uint8_t *text, int n) {
  static const char alphabet[] = "\"\\\\,\n:[]{}ab\x1a\x0c\xfb";
  uint32_t csv[LONGEST + 4], json[LONGEST + 4], found[LONGEST + 4];
  unsigned in_csv = 0, in_json = 0, quoted = 0, inside = 0, escaped = 0;
  for (int i = 0; i < n; i++) {
    int c = text[i] = alphabet[rand() % (sizeof alphabet - 1)], is_quote = c == '"' && !escaped;
    quoted ^= c == '"';
    if (!quoted && (c == ',' || c == '\n')) csv[in_csv++] = i;
    inside ^= is_quote;
    escaped = c == '\\' && !escaped;
    if (inside ? is_quote : !!strchr("[]{}:,", c)) json[in_json++] = i;
  }
  check(csv_separators(text, n, found) == in_csv && !memcmp(found, csv, 4 * in_csv), "csv", n);
  check(json_structure(text, n, found) == in_json && !memcmp(found, json, 4 * in_json), "json", n);
}

static unsigned is_utf8(const uint8_t *text, int n) {
  static const int least[] = {0, 0x80, 0x800, 0x10000};
  for (int i = 0; i < n;) {
    int first = text[i++], more = (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0), code = first & 0x7f >> more;
    if (first >> 6 == 2 || first >= 0xf8 || i + more > n) return 0;
    for (int k = 0; k < more; k++) {
      if (text[i] >> 6 != 2) return 0;
      code = code << 6 | (text[i++] & 63);
    }
    if (code < least[more] || code > 0x10ffff || code >> 11 == 0xd800 >> 11) return 0;
  }
  return 1;
}

static void check_utf8(uint8_t *text, int n) {
  static const char *characters[] = {"a", "\xc2\x80", "\xe0\xa0\x80", "\xed\x9f\xbf", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"};
  for (int i = 0; i < n;) {
    for (const char *c = characters[rand() % 6]; *c && i < n; c++) text[i++] = *c;
  }
  if (n > 0 && rand() % 2) text[rand() % n] += rand() % 2 ? rand() : rand() % 3 - 1;
  check(utf8_is_valid(text, n) == is_utf8(text, n), "utf8", n);
}

static void check_codes(uint8_t *bytes, int n, uint8_t *end) {
  static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  char text[2 * LONGEST];
  unsigned length = 0, crc = -1, waiting = 0, bits = 0;
  for (int i = 0; i < n; i++) {
    crc ^= bytes[i] = rand();
    for (int k = 0; k < 8; k++) crc = crc >> 1 ^ (crc & 1) * 0x82f63b78;
    for (waiting = waiting << 8 | bytes[i], bits += 8; bits >= 6; bits -= 6) text[length++] = letters[waiting >> (bits - 6) & 63];
  }
  if (bits > 0) text[length++] = letters[waiting << (6 - bits) & 63];
  while (length % 4 != 0) text[length++] = '=';
  check(crc32c(bytes, n) == ~crc, "crc32c", n);
  check(base64_encode(bytes, n, end - length) == length && !memcmp(end - length, text, length), "base64", n);
}

// The floats are small whole numbers, so their sums are exact in any order.
static void check_products(uint8_t *one, uint8_t *other, int n) {
  float *x = (float *)one - n, *y = (float *)other - n, sum = 0;
  for (int i = 0; i < n; i++) sum += (x[i] = rand() % 99) * (y[i] = rand() % 99 - 50);
  check(dot_floats(x, y, n) == sum, "dot_floats", n);

  int16_t *a = (int16_t *)one - n, *b = (int16_t *)other - n;
  uint32_t total = 0;
  for (int i = 0; i < n; i++) total += (a[i] = rand()) * (b[i] = rand());
  check((uint32_t)dot_shorts(a, b, n) == total, "dot_shorts", n);
}

static void check_matrices(void) {
  static float x[SIZE][SIZE], y[SIZE][SIZE], product[SIZE][SIZE];
  for (int i = 0; i < SIZE * SIZE; i++) x[i / SIZE][i % SIZE] = rand() % 99, y[i / SIZE][i % SIZE] = rand() % 99;
  matrix_product(x, y, product, SIZE);
  for (int i = 0; i < SIZE * SIZE; i++) {
    float sum = 0;
    for (int k = 0; k < SIZE; k++) sum += x[i / SIZE][k] * y[k][i % SIZE];
    check(product[i / SIZE][i % SIZE] == sum, "matrix_product", SIZE);
  }
}

int main(void) {
  uint8_t *one = before_a_hole(), *other = before_a_hole();
  for (int round = 0; round < 20 * LONGEST; round++) {
    int n = round % LONGEST;
    check_scanners(one - n, n);
    check_utf8(one - n, n);
    check_codes(one - n, n, other);
    check_products(one, other, n);
  }
  check_matrices();
  printf("%d wrong\n", wrong);
  return wrong != 0;
}
