/* Statistics, finance and graphs. */
#include "../driver.h"

static void net_price(i64 *out, const i32 *a, const i32 *b, long n) {
  for (long i = 0; i < n; i++) out[i] = (i64)a[i] * (100 - b[i]);
}

static void count_outliers(i32 *out, const double *a, const double *b, int n) {
  int count = 0;
  for (int i = 0; i < n; i++)
    if (a[i] < -1.5 || a[i] > b[i]) count++;
  *out = count;
}

static void latest_of_kind(i64 *out, const i64 *a, const u8 *b, long n) {
  i64 latest = 0;
  for (long i = 0; i < n; i++) {
    i64 time = b[i] & 1 ? a[i] : 0;
    if (time > latest) latest = time;
  }
  *out = latest;
}

static void equal_to_bitmap(u32 *out, const i16 *a, const i16 *b, int n) {
  for (int w = 0; w < n / 32; w++) {
    u32 bits = 0;
    for (int i = 0; i < 32; i++)
      if ((a[32 * w + i] & 3) == (b[32 * w + i] & 3)) bits |= 1u << i;
    out[w] = bits;
  }
}

static void relax_distances(i32 *out, const i32 *a, const i32 *b, int n) {
  int through = b[0] - n;
  for (int i = 0; i < n; i++)
    if (through + a[i] < out[i]) out[i] = through + a[i];
}

static void payoff(double *out, const double *a, const double *b, long n) {
  for (long i = 0; i < n; i++) {
    double held = 0.49 * a[i] + 0.5 * a[i + 1];
    out[i] = held > b[i] ? held : b[i];
  }
}

static void nulls_to_zero(i32 *out, const i32 *a, const u32 *b, int n) {
  for (int w = 0; w < n / 32; w++) {
    u32 valid = b[w];
    for (int i = 0; i < 32; i++) out[32 * w + i] = a[32 * w + i] * (valid >> i & 1);
  }
}

static void sum_of_squares(i64 *out, const i16 *a, const void *b, int n) {
  i64 sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * a[i];
  *out = sum;
}

int main(void) {
  RUN(net_price, SMALL32, SMALL32);
  RUN(count_outliers, DOUBLES, DOUBLES);
  RUN(latest_of_kind, BITS, BITS);
  RUN(equal_to_bitmap, BITS, BITS);
  RUN(relax_distances, SMALL32, SMALL32);
  RUN(payoff, DOUBLES, DOUBLES);
  RUN(nulls_to_zero, BITS, BITS);
  RUN(sum_of_squares, BITS, BITS);
}
