/* LZ77 compression with hash chains, and decompression. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 170; /* rounds */

#define SIZE 131072

const char *words[] = {"the ", "quick ", "brown ", "foxes ", "jump over ", "a lazy ", "dog, ", "again. "};

static word hash3(const uint8_t *p) { return (((word)p[0] * 251 + p[1]) * 251 + p[2]) & 4095; }

static word match_length(const uint8_t *a, const uint8_t *b, word most) {
  word n = 0;
  while (n < most && a[n] == b[n]) n++;
  return n;
}

static word compress(uint8_t *out, const uint8_t *in, uint32_t *heads, uint32_t *chain) {
  for (word i = 0; i < 4096; i++) heads[i] = 0;
  word size = 0;
  for (word i = 0; i < SIZE;) {
    word h = hash3(in + i), at = heads[h], most = SIZE - i > 127 ? 127 : SIZE - i, best = 0, distance = 0;
    chain[i] = at;
    heads[h] = i;
    for (word tries = 24; at && i - at < 65536 && tries; at = chain[at], tries--) {
      word length = match_length(in + at, in + i, most);
      if (length > best) best = length, distance = i - at;
    }
    if (best < 4) {
      out[size++] = in[i++];
      continue;
    }
    out[size] = 128 + best;
    out[size + 1] = distance;
    out[size + 2] = distance >> 8;
    size += 3;
    i += best;
  }
  return size;
}

static void expand(uint8_t *out, const uint8_t *in, word size) {
  for (const uint8_t *end = in + size; in < end;) {
    word c = *in;
    if (c < 128) {
      *out++ = *in++;
      continue;
    }
    const uint8_t *from = out - (in[1] | in[2] << 8);
    for (in += 3; c > 128; c--) *out++ = *from++;
  }
}

int main(void) {
  uint8_t *text = calloc(SIZE + 32, 1), *packed = malloc(SIZE);
  uint32_t *heads = malloc(4096 * 4), *chain = malloc(SIZE * 4);
  word n = input, seed = n, sum = 0;
  for (word r = 0; r < n; r++) {
    word length = 0;
    do {
      seed = seed * 6364136223846793005 + 1442695040888963407;
      for (const char *s = words[seed >> 61]; *s; s++) text[length++] = *s;
    } while (length < SIZE);
    word size = compress(packed, text, heads, chain);
    expand(text, packed, size);
    sum = sum * 31 + size + text[SIZE - 1 - r];
  }
  printf("%lu\n", sum);
  return 0;
}
