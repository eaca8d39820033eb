/* Image filters on bytes: a sharpening stencil, a blend, a histogram and a lookup. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 2000; /* frames */

word width = 320, height = 200;

#define PIXEL(image, x, y) image[(y) * w + (x)]

static int clamp(int v) { return v < 0 ? 0 : v > 255 ? 255 : v; }

static void sharpen(uint8_t *to, const uint8_t *from, word w, word h) {
  for (word y = 1; y < h - 1; y++)
    for (word x = 1; x < w - 1; x++)
      PIXEL(to, x, y) = clamp(PIXEL(from, x, y) * 5 - PIXEL(from, x - 1, y) - PIXEL(from, x + 1, y)
                              - PIXEL(from, x, y - 1) - PIXEL(from, x, y + 1));
}

static void blend(uint8_t *to, const uint8_t *from, word size, uint32_t alpha) {
  for (word i = 0; i < size; i++) to[i] = (to[i] * (256 - alpha) + from[i] * alpha) >> 8;
}

static void equalise(uint8_t *image, word size, uint32_t *counts) {
  for (word i = 0; i < 256; i++) counts[i] = 0;
  for (word i = 0; i < size; i++) counts[image[i]]++;
  uint32_t seen = 0;
  for (word i = 0; i < 256; i++) {
    seen += counts[i];
    counts[i] = seen * 255 / (uint32_t)size;
  }
  for (word i = 0; i < size; i++) image[i] = counts[image[i]];
}

int main(void) {
  word w = width, h = height, n = input, seed = n, sum = 0;
  uint8_t *image = malloc(w * h), *sharp = calloc(w, h);
  uint32_t *counts = malloc(1024);
  for (word i = 0; i < w * h; i++) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    image[i] = seed >> 56;
  }
  for (word i = 0; i < n; i++) {
    sharpen(sharp, image, w, h);
    blend(image, sharp, w * h, i & 63);
    equalise(image, w * h, counts);
    sum = sum * 31 + image[i * 61 % (w * h)];
  }
  printf("%lu\n", sum);
  return 0;
}
