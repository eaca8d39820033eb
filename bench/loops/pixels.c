/* Images and video. */
#include "driver.h"

static void grey(u8 *out, const u8 *a, const void *b, int n) {
  for (int i = 0; i < n; i++) out[i] = (77 * a[3 * i] + 150 * a[3 * i + 1] + 29 * a[3 * i + 2]) >> 8;
}

static void swap_red_blue(u8 *out, const u8 *a, const void *b, long n) {
  for (long i = 0; i < n; i++) {
    u8 r = a[3 * i], g = a[3 * i + 1], blue = a[3 * i + 2];
    out[3 * i] = blue, out[3 * i + 1] = g, out[3 * i + 2] = r;
  }
}

static void brighten(u8 *out, const u8 *a, const u8 *b, int n) {
  for (int i = 0; i < n; i++) {
    int sum = a[i] + b[i];
    out[i] = sum > 255 ? 255 : sum;
  }
}

static void cross_fade(u8 *out, const u8 *a, const u8 *b, int n) {
  for (int i = 0; i < n; i++) out[i] = (a[i] * 90 + b[i] * 166 + 128) >> 8;
}

static void block_difference(u32 *out, const u8 *a, const u8 *b, int n) {
  u32 sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] > b[i] ? a[i] - b[i] : b[i] - a[i];
  *out = sum;
}

static void box_blur(u8 *out, const u8 *a, const void *b, int n) {
  int width = n / 16;
  for (int y = 1; y < 15; y++)
    for (int x = 1; x < width - 1; x++)
      out[y * width + x] = (a[(y - 1) * width + x] + a[y * width + x - 1] + a[y * width + x + 1] + a[(y + 1) * width + x]) / 4;
}

static void to_565(u16 *out, const u32 *a, const void *b, int n) {
  for (int i = 0; i < n; i++) out[i] = (a[i] >> 8 & 0xf800) | (a[i] >> 5 & 0x7e0) | (a[i] >> 3 & 0x1f);
}

int main(void) {
  RUN(grey, BITS, BITS);
  RUN(swap_red_blue, BITS, BITS);
  RUN(brighten, BITS, BITS);
  RUN(cross_fade, BITS, BITS);
  RUN(block_difference, BITS, BITS);
  RUN(box_blur, BITS, BITS);
  RUN(to_565, BITS, BITS);
}
