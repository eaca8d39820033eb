/* Byte codecs: Base64 both ways, a copy, Adler-32, and sums of big-endian words. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 4500; /* rounds */

word size = 49152;
static const uint8_t alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
uint8_t ranks[256];

static word encode(uint8_t *out, const uint8_t *in, word n) {
  word j = 0;
  for (word i = 0; i < n; i += 3, j += 4) {
    uint32_t v = in[i] << 16 | in[i + 1] << 8 | in[i + 2];
    out[j] = alphabet[v >> 18 & 63];
    out[j + 1] = alphabet[v >> 12 & 63];
    out[j + 2] = alphabet[v >> 6 & 63];
    out[j + 3] = alphabet[v & 63];
  }
  return j;
}

static void decode(uint8_t *out, const uint8_t *in, word n) {
  for (const uint8_t *end = in + n; in < end; in += 4, out += 3) {
    uint32_t v = ranks[in[0]] << 18 | ranks[in[1]] << 12 | ranks[in[2]] << 6 | ranks[in[3]];
    out[0] = v >> 16;
    out[1] = v >> 8;
    out[2] = v;
  }
}

static void copy(uint8_t *to, const uint8_t *from, word n) {
  for (word i = 0; i < n; i++) to[i] = from[i];
}

static uint32_t adler(const uint8_t *p, word n) {
  uint32_t a = 1, b = 0;
  while (n) {
    word run = n > 5552 ? 5552 : n;
    n -= run;
    do {
      a += *p++;
      b += a;
    } while (--run);
    a %= 65521;
    b %= 65521;
  }
  return b << 16 | a;
}

static uint32_t read_big_endian(const uint8_t *p) { return (uint32_t)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]; }

static uint32_t mix_words(const uint8_t *p, word n) {
  uint32_t h = 0;
  for (word i = 0; i < n; i += 4) h = (h << 5 | h >> 27) ^ read_big_endian(p + i);
  return h;
}

int main(void) {
  word n = input, length = size, seed = n, sum = 0;
  uint8_t *data = malloc(length + 1), *text = malloc(length * 2), *back = malloc(length);
  for (word i = 0; i < 64; i++) ranks[alphabet[i]] = i;
  for (word i = 0; i < length; i++) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    data[i] = seed >> 56;
  }
  for (word i = 0; i < n; i++) {
    word letters = encode(text, data, length);
    decode(back, text, letters);
    copy(data + 1, back, length);
    sum = sum * 31 + (adler(data, length) ^ mix_words(text, letters));
  }
  printf("%lu\n", sum);
  return 0;
}
