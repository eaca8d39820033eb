/* Sound, pictures, learning and genes. */
#include "../driver.h"

static void mix_sound(i16 *out, const i16 *a, const i16 *b, int n) {
  for (int i = 0; i < n; i++) {
    int sum = a[i] + b[i];
    out[i] = sum > 32767 ? 32767 : sum < -32768 ? -32768 : sum;
  }
}

static void stereo_to_mono(i16 *out, const i16 *a, const void *b, int n) {
  for (int i = 0; i < n; i++) out[i] = (a[2 * i] + a[2 * i + 1]) >> 1;
}

static void add_alpha(u8 *out, const u8 *a, const void *b, long n) {
  for (long i = 0; i < n; i++) {
    out[4 * i] = a[3 * i], out[4 * i + 1] = a[3 * i + 1];
    out[4 * i + 2] = a[3 * i + 2], out[4 * i + 3] = 255;
  }
}

static void threshold(u8 *out, const u8 *a, const u8 *b, int n) {
  for (int i = 0; i < n; i++) out[i] = a[i] > b[i] && a[i] > 40 ? 255 : 0;
}

static void quantise(i8 *out, const float *a, const void *b, int n) {
  for (int i = 0; i < n; i++) {
    int level = (int)(a[i] * 80);
    out[i] = level > 127 ? 127 : level < -127 ? -127 : level;
  }
}

static void dot_bytes(i32 *out, const i8 *a, const i8 *b, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  *out = sum;
}

static void filter_taps(float *out, const float *a, const float *b, int n) {
  float p = b[0], q = b[1], r = b[2], s = b[3];
  for (int i = 0; i < n; i++) out[i] = p * a[i] + q * a[i + 1] + r * a[i + 2] + s * a[i + 3];
}

static void count_bases(i32 *out, const char *a, const void *b, int n) {
  int count = 0;
  for (int i = 0; i < n; i++) count += a[i] == 'G' || a[i] == 'C';
  *out = count;
}

int main(void) {
  RUN(mix_sound, BITS, BITS);
  RUN(stereo_to_mono, BITS, BITS);
  RUN(add_alpha, BITS, BITS);
  RUN(threshold, BITS, BITS);
  RUN(quantise, FLOATS, FLOATS);
  RUN(dot_bytes, BITS, BITS);
  RUN(filter_taps, FLOATS, FLOATS);
  RUN(count_bases, TEXT, TEXT);
}
