/* Formats log lines: decimal, padded and hexadecimal numbers, dates and strings. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 5000000; /* lines */

const char *levels[] = {"debug", "info", "warning", "error"};

static uint8_t *put_string(uint8_t *out, const char *s) {
  while (*s) *out++ = *s++;
  return out;
}

static uint8_t *put_decimal(uint8_t *out, int64_t number) {
  word x = number;
  if (number < 0) *out++ = '-', x = -x;
  uint8_t *end = out;
  do *end++ = '0' + x % 10; while (x /= 10);
  for (uint8_t *p = end - 1; out < p; out++, p--) {
    uint8_t t = *out;
    *out = *p;
    *p = t;
  }
  return end;
}

static uint8_t *put_pair(uint8_t *out, int x, int after) {
  out[0] = '0' + x / 10;
  out[1] = '0' + x % 10;
  out[2] = after;
  return out + 3;
}

static uint8_t *put_time(uint8_t *out, int seconds) {
  out = put_pair(out, seconds / 3600 % 24, ':');
  out = put_pair(out, seconds / 60 % 60, ':');
  return put_pair(out, seconds % 60, ' ');
}

static uint8_t *put_hex(uint8_t *out, word x) {
  for (word i = 0; i < 8; i++) {
    word d = x >> (28 - i * 4) & 15;
    out[i] = d < 10 ? '0' + d : 'a' - 10 + d;
  }
  return out + 8;
}

int main(void) {
  uint8_t *line = malloc(128);
  word n = input, seed = n, sum = 0;
  for (word i = 0; i < n; i++) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    uint8_t *out = put_time(line, seed >> 35);
    out = put_string(out, levels[i >> 3 & 3]);
    out = put_hex(put_string(out, " id="), seed >> 20);
    out = put_decimal(put_string(out, " delta="), (int64_t)seed >> 34);
    for (uint8_t *p = line; p < out; p++) sum = sum * 33 + *p;
  }
  printf("%lu\n", sum);
  return 0;
}
