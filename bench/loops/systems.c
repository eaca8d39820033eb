/* Networks, games and the insides of a runtime. */
#include "driver.h"

static void internet_checksum(u32 *out, const u16 *a, const void *b, int n) {
  u32 sum = 0;
  for (int i = 0; i < n; i++) sum += a[i];
  *out = sum;
}

static void in_subnet(u8 *out, const u32 *a, const u32 *b, long n) {
  u32 network = b[0] & 0xc0000000;
  for (long i = 0; i < n; i++) out[i] = (a[i] & 0xc0000000) == network;
}

static void hex_digits(u8 *out, const u8 *a, const void *b, long n) {
  for (long i = 0; i < n; i++) {
    u8 high = a[i] >> 4, low = a[i] & 15;
    out[2 * i] = high + (high > 9 ? 'a' - 10 : '0'), out[2 * i + 1] = low + (low > 9 ? 'a' - 10 : '0');
  }
}

static void oldest_timer(u64 *out, const u64 *a, const void *b, long n) {
  u64 least = UINT64_MAX;
  for (long i = 0; i < n; i++) least = a[i] < least ? a[i] : least;
  *out = least;
}

static void relocate(u64 *out, const u64 *a, const u64 *b, long n) {
  u64 start = b[0] / 4, size = b[1] / 2;
  for (long i = 0; i < n; i++) out[i] = a[i] - start < size ? a[i] + 4096 : a[i];
}

static void bounce(float *out, const float *a, const float *b, int n) {
  for (int i = 0; i < n; i++) {
    float x = a[i] + 0.25f * b[i];
    if (x < -1) x = -2 - x;
    if (x > 1) x = 2 - x;
    out[i] = x;
  }
}

static void screen_columns(i16 *out, const float *a, const void *b, int n) {
  for (int i = 0; i < n; i++) out[i] = (i32)(a[i] * 320 + 640);
}

static void draw_sprite(u32 *out, const u32 *a, const void *b, int n) {
  for (int i = 0; i < n; i++)
    if (a[i] >> 24 > 127) out[i] = a[i];
}

static void heaviest_hit(i32 *out, const i32 *a, const i32 *b, int n) {
  i32 most = 0;
  for (int i = 0; i < n; i++)
    if (a[i] & 4 && b[i] > most) most = b[i];
  *out = most;
}

static void last_free(i32 *out, const i32 *a, const void *b, int n) {
  int last = -1;
  for (int i = 0; i < n; i++)
    if (a[i] < 10) last = i;
  *out = last;
}

static void line_length(i64 *out, const u8 *a, const void *b, long n) {
  long i = 0;
  while (i < n && a[i] != '\n') i++;
  *out = i;
}

int main(void) {
  RUN(internet_checksum, BITS, BITS);
  RUN(in_subnet, BITS, BITS);
  RUN(hex_digits, BITS, BITS);
  RUN(oldest_timer, BITS, BITS);
  RUN(relocate, BITS, BITS);
  RUN(bounce, FLOATS, FLOATS);
  RUN(screen_columns, FLOATS, FLOATS);
  RUN(draw_sprite, BITS, BITS);
  RUN(heaviest_hit, SMALL32, SMALL32);
  RUN(last_free, SMALL32, SMALL32);
  RUN(line_length, TEXT, TEXT);
}
