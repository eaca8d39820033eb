/* Neural networks and statistics. */
#include "driver.h"

static void leaky_slope(float *out, const float *a, const float *b, long n) {
  for (long i = 0; i < n; i++) out[i] = a[i] > 0 ? b[i] : 0.01f * b[i];
}

static void clipped_step(float *out, const float *a, const float *b, int n) {
  for (int i = 0; i < n; i++) {
    float gradient = b[i] < -1 ? -1 : b[i] > 1 ? 1 : b[i];
    out[i] = a[i] - 0.125f * gradient;
  }
}

static void to_bfloat(u16 *out, const u32 *a, const void *b, long n) {
  for (long i = 0; i < n; i++) out[i] = (a[i] + 0x7fff + (a[i] >> 16 & 1)) >> 16;
}

static void rescale_layer(i8 *out, const i32 *a, const i32 *b, int n) {
  for (int i = 0; i < n; i++) {
    i32 x = ((a[i] - b[i]) * 37 + 64) >> 7;
    out[i] = x < -128 ? -128 : x > 127 ? 127 : x;
  }
}

static void pool_pairs(float *out, const float *a, const void *b, long n) {
  for (long i = 0; i < n; i++) out[i] = a[2 * i] > a[2 * i + 1] ? a[2 * i] : a[2 * i + 1];
}

static void bin_numbers(i32 *out, const double *a, const void *b, long n) {
  for (long i = 0; i < n; i++) out[i] = (i32)((a[i] + 2) * 12.5);
}

static void activations_to_bytes(u8 *out, const float *a, const void *b, int n) {
  for (int i = 0; i < n; i++) out[i] = (i32)((a[i] < 0 ? 0 : a[i] > 6 ? 6 : a[i]) * 42.5f);
}

static void moments(i64 *out, const i32 *a, const void *b, long n) {
  i64 first = 0, second = 0;
  for (long i = 0; i < n; i++) first += a[i], second += (i64)a[i] * a[i];
  out[0] = first, out[1] = second;
}

static void true_positives(i32 *out, const float *a, const u8 *b, int n) {
  int count = 0;
  for (int i = 0; i < n; i++) count += (a[i] > 0.5f) & (b[i] & 1);
  *out = count;
}

int main(void) {
  RUN(leaky_slope, FLOATS, FLOATS);
  RUN(clipped_step, FLOATS, FLOATS);
  RUN(to_bfloat, FLOATS, BITS);
  RUN(rescale_layer, SMALL32, SMALL32);
  RUN(pool_pairs, FLOATS, FLOATS);
  RUN(bin_numbers, DOUBLES, DOUBLES);
  RUN(activations_to_bytes, FLOATS, FLOATS);
  RUN(moments, SMALL32, BITS);
  RUN(true_positives, FLOATS, BITS);
}
