/* Linear algebra, signals and simulation. */
#include "driver.h"

static void axpy(double *out, const double *a, const double *b, int n) {
  double k = b[0];
  for (int i = 0; i < n; i++) out[i] += k * a[i];
}

static void rectify(float *out, const float *a, const float *b, int n) {
  for (int i = 0; i < n; i++) out[i] = a[i] + b[i] > 0 ? a[i] + b[i] : 0;
}

static void heat(double *out, const double *a, const void *b, long n) {
  for (long i = 1; i < n - 1; i++) out[i] = a[i] + 0.1 * (a[i - 1] - 2 * a[i] + a[i + 1]);
}

static void complex_product(float *out, const float *a, const float *b, long n) {
  for (long i = 0; i < n; i++) {
    float x = a[2 * i], y = a[2 * i + 1], u = b[2 * i], v = b[2 * i + 1];
    out[2 * i] = x * u - y * v, out[2 * i + 1] = x * v + y * u;
  }
}

static void squared_lengths(float *out, const float *a, const void *b, long n) {
  for (long i = 0; i < n; i++) out[i] = a[3 * i] * a[3 * i] + a[3 * i + 1] * a[3 * i + 1] + a[3 * i + 2] * a[3 * i + 2];
}

static void matrix_product(float *out, const float *a, const float *b, int n) {
  int size = n / 72;
  for (int i = 0; i < size; i++)
    for (int k = 0; k < size; k++)
      for (int j = 0; j < size; j++) out[i * size + j] += a[i * size + k] * b[k * size + j];
}

static void dot_shorts(i32 *out, const i16 *a, const i16 *b, int n) {
  u32 sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  *out = sum;
}

static void samples_to_floats(float *out, const i16 *a, const void *b, int n) {
  for (int i = 0; i < n; i++) out[i] = a[i] * (1.0f / 32768);
}

int main(void) {
  RUN(axpy, DOUBLES, DOUBLES);
  RUN(rectify, FLOATS, FLOATS);
  RUN(heat, DOUBLES, DOUBLES);
  RUN(complex_product, FLOATS, FLOATS);
  RUN(squared_lengths, FLOATS, FLOATS);
  RUN(matrix_product, FLOATS, FLOATS);
  RUN(dot_shorts, BITS, BITS);
  RUN(samples_to_floats, BITS, BITS);
}
