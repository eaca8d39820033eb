/* Finance, maps, genomes and instruments. */
#include "driver.h"

static void daily_returns(double *out, const double *a, const void *b, long n) {
  for (long i = 1; i < n; i++) out[i] = (a[i] - a[i - 1]) * 100;
}

static void owed_in_total(i64 *out, const i32 *a, const i32 *b, int n) {
  i64 sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] < b[i] ? b[i] - a[i] : 0;
  *out = sum;
}

static void inside_box(i32 *out, const float *a, const void *b, int n) {
  int count = 0;
  for (int i = 0; i < n; i++)
    if (a[2 * i] > -1 && a[2 * i] < 1 && a[2 * i + 1] > 0 && a[2 * i + 1] < 1.5f) count++;
  *out = count;
}

static void tile_numbers(u8 *out, const float *a, const void *b, int n) {
  for (int i = 0; i < n; i++) {
    int tile = a[i] * 90 + 128;
    out[i] = tile < 0 ? 0 : tile > 255 ? 255 : tile;
  }
}

static void calibrate(float *out, const u8 *a, const float *b, int n) {
  for (int i = 0; i < n; i++) out[i] = (a[i] - 128) * b[i];
}

static void alignment_row(i16 *out, const i16 *a, const u8 *b, int n) {
  for (int i = 0; i < n; i++) {
    i16 diagonal = a[i] + (b[i] == 'A' ? 2 : -1), gap = a[i + 1] - 2;
    i16 best = diagonal > gap ? diagonal : gap;
    out[i] = best > 0 ? best : 0;
  }
}

static void mismatched_bits(i32 *out, const u8 *a, const u8 *b, int n) {
  int count = 0;
  for (int i = 0; i < n; i++) count += __builtin_popcount(a[i] ^ b[i]);
  *out = count;
}

static void loudest(i32 *out, const i16 *a, const void *b, int n) {
  int peak = 0;
  for (int i = 0; i < n; i++) {
    int level = a[i] < 0 ? -a[i] : a[i];
    if (level > peak) peak = level;
  }
  *out = peak;
}

static void interleave_channels(i16 *out, const i16 *a, const i16 *b, long n) {
  for (long i = 0; i < n; i++) out[2 * i] = a[i], out[2 * i + 1] = b[i];
}

static void premultiply(u8 *out, const u8 *a, const void *b, long n) {
  for (long i = 0; i < n; i++) {
    u8 r = a[4 * i], g = a[4 * i + 1], blue = a[4 * i + 2], alpha = a[4 * i + 3];
    out[4 * i] = r * alpha >> 8, out[4 * i + 1] = g * alpha >> 8, out[4 * i + 2] = blue * alpha >> 8, out[4 * i + 3] = alpha;
  }
}

static void is_sorted(i32 *out, const i32 *a, const void *b, int n) {
  int sorted = 1;
  for (int i = 1; i < n; i++) sorted &= a[i - 1] <= a[i];
  *out = sorted;
}

static void whole_minutes(i32 *out, const i32 *a, const void *b, int n) {
  for (int i = 0; i < n; i++) out[i] = a[i] / 60;
}

int main(void) {
  RUN(daily_returns, DOUBLES, DOUBLES);
  RUN(owed_in_total, SMALL32, SMALL32);
  RUN(inside_box, FLOATS, FLOATS);
  RUN(tile_numbers, FLOATS, FLOATS);
  RUN(calibrate, BITS, FLOATS);
  RUN(alignment_row, BITS, TEXT);
  RUN(mismatched_bits, BITS, BITS);
  RUN(loudest, BITS, BITS);
  RUN(interleave_channels, BITS, BITS);
  RUN(premultiply, BITS, BITS);
  RUN(is_sorted, BITS, BITS);
  RUN(whole_minutes, BITS, BITS);
}
