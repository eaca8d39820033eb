/* What the drivers share: random numbers, a checksum and a picture. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t state = 2463534242u;

static uint32_t draw(void) {
  state ^= state << 13;
  state ^= state >> 17;
  return state ^= state << 5;
}

static uint64_t fold(uint64_t sum, const unsigned char *p, size_t n) {
  for (size_t i = 0; i < n; i += 61) sum = sum * 1000003 + p[i];
  return sum + n;
}

/* Gradients, flat tiles and a little grain. */
static void paint(unsigned char *p, int width, int height, int channels) {
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) {
      int flat = (x / 48 + y / 40) % 3 == 0;
      for (int c = 0; c < channels; c++)
        *p++ = c == 3 ? 255 - (y >> 6) : flat ? 40 * c + x / 48 * 9 : (x * (c + 1) + y * (3 - c)) / 4 + (draw() & 3);
    }
}
