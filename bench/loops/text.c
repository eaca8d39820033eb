/* Text, codecs and bit sets. */
#include "driver.h"

static void lower_case(u8 *out, const u8 *a, const void *b, long n) {
  for (long i = 0; i < n; i++) out[i] = a[i] >= 'A' && a[i] <= 'Z' ? a[i] + 32 : a[i];
}

static void count_characters(i64 *out, const i8 *a, const void *b, long n) {
  long count = 0;
  for (long i = 0; i < n; i++) count += (a[i] & 0xc0) != 0x80;
  *out = count;
}

static void unpack_fields(u32 *out, const u32 *a, const u32 *b, int n) {
  for (int i = 0; i < n; i++) out[i] = a[i] >> (b[i] & 15) & 0xfff;
}

static void zigzag(u32 *out, const i32 *a, const void *b, int n) {
  for (int i = 0; i < n; i++) out[i] = (u32)a[i] << 1 ^ a[i] >> 31;
}

static void common_bits(i64 *out, const u64 *a, const u64 *b, long n) {
  long count = 0;
  for (long i = 0; i < n; i++) count += __builtin_popcountll(a[i] & b[i]);
  *out = count;
}

static void swap_bytes(u32 *out, const u32 *a, const void *b, long n) {
  for (long i = 0; i < n; i++) out[i] = __builtin_bswap32(a[i]);
}

static void short_keys(u8 *out, const u8 *a, const u8 *b, int n) {
  int length = n % 64 + 8;
  for (int row = 0; row < 30; row++, out += 80, a += 80)
    for (int i = 0; i < length; i++) out[i] = a[i] ^ b[i];
}

int main(void) {
  RUN(lower_case, TEXT, TEXT);
  RUN(count_characters, BITS, BITS);
  RUN(unpack_fields, BITS, BITS);
  RUN(zigzag, BITS, BITS);
  RUN(common_bits, BITS, BITS);
  RUN(swap_bytes, BITS, BITS);
  RUN(short_keys, BITS, BITS);
}
