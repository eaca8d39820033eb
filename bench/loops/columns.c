/* Scans of the columns of a database. */
#include "driver.h"

static void widening_sum(i64 *out, const i32 *a, const void *b, long n) {
  i64 sum = 0;
  for (long i = 0; i < n; i++) sum += a[i];
  *out = sum;
}

static void count_between(i64 *out, const i32 *a, const i32 *b, long n) {
  i64 count = 0;
  for (long i = 0; i < n; i++)
    if (a[i] >= 100 && a[i] < 700 && b[i] < 240) count++;
  *out = count;
}

static void revenue(i64 *out, const i32 *a, const i32 *b, long n) {
  i64 sum = 0;
  for (long i = 0; i < n; i++)
    if (a[i] > 300 && b[i] < 500) sum += (i64)a[i] * b[i];
  *out = sum;
}

static void nullable_sum(i64 *out, const i64 *a, const u64 *b, long n) {
  i64 sum = 0;
  for (long w = 0; w < n / 64; w++)
    for (long i = 0; i < 64; i++) sum += a[64 * w + i] & -(b[w] >> i & 1);
  *out = sum;
}

static void filter_to_bitmap(u64 *out, const i32 *a, const i32 *b, long n) {
  for (long w = 0; w < n / 64; w++) {
    u64 bits = 0;
    for (int i = 0; i < 64; i++) bits |= (u64)(a[64 * w + i] < 400) << i;
    out[w] = bits;
  }
}

static void extremes(i64 *out, const i64 *a, const void *b, long n) {
  i64 low = INT64_MAX, high = INT64_MIN;
  for (long i = 0; i < n; i++) {
    if (a[i] < low) low = a[i];
    if (a[i] > high) high = a[i];
  }
  out[0] = low, out[1] = high;
}

static void update_where(i32 *out, const i32 *a, const i32 *b, long n) {
  for (long i = 0; i < n; i++)
    if (a[i] < 500) out[i] = a[i] + 7;
}

static void hash_keys(u32 *out, const u32 *a, const void *b, long n) {
  for (long i = 0; i < n; i++) {
    u32 h = a[i] * 0x9e3779b1u;
    h ^= h >> 15;
    h *= 0x2c1b3c6du;
    out[i] = h ^ h >> 13;
  }
}

int main(void) {
  RUN(widening_sum, BITS, BITS);
  RUN(count_between, SMALL32, SMALL32);
  RUN(revenue, SMALL32, SMALL32);
  RUN(nullable_sum, SMALL64, BITS);
  RUN(filter_to_bitmap, SMALL32, SMALL32);
  RUN(extremes, BITS, BITS);
  RUN(update_where, SMALL32, SMALL32);
  RUN(hash_keys, BITS, BITS);
}
