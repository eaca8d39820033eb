// The kernels of examples/vectors, by the same methods, in the intrinsics of NEON.
#include <arm_acle.h>
#include <arm_neon.h>

#include "shared.c"

#define BYTES vdupq_n_u8

static inline uint64_t trailing_zeros(uint64_t bits) { return __clzll(__rbitll(bits)); }

static inline uint64_t bits_of(uint8x16_t masks[4]) {
  const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  uint8x16_t sum = vpaddq_u8(vpaddq_u8(masks[0] & weights, masks[1] & weights), vpaddq_u8(masks[2] & weights, masks[3] & weights));
  return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sum, sum)), 0);
}

static inline uint64_t equal_bits(const uint8_t *block, uint8_t one, uint8_t other) {
  uint8x16_t masks[4];
  for (int k = 0; k < 4; k++) masks[k] = vceqq_u8(vld1q_u8(block + 16 * k), BYTES(one)) | vceqq_u8(vld1q_u8(block + 16 * k), BYTES(other));
  return bits_of(masks);
}

static inline uint64_t punctuation_bits(const uint8_t *block) {
  uint8x16_t masks[4];
  for (int k = 0; k < 4; k++) {
    uint8x16_t x = vld1q_u8(block + 16 * k);
    masks[k] = vceqq_u8(vqtbl1q_u8(vld1q_u8(candidates), x & BYTES(15)), x | BYTES(32)) & vcgtq_u8(x, BYTES(31));
  }
  return bits_of(masks);
}

static inline uint64_t parities(uint64_t bits) { return vmull_p64(bits, -1); }

static inline uint8x16_t mistakes(uint8x16_t before, uint8x16_t bytes) {
  uint8x16_t first = vextq_u8(before, bytes, 15);
  uint8x16_t found = vqtbl1q_u8(vld1q_u8(by_first_high), first >> 4) & vqtbl1q_u8(vld1q_u8(by_first_low), first & BYTES(15)) &
                     vqtbl1q_u8(vld1q_u8(by_second_high), bytes >> 4);
  uint8x16_t is_late = vqsubq_u8(vextq_u8(before, bytes, 14), BYTES(0x60)) | vqsubq_u8(vextq_u8(before, bytes, 13), BYTES(0x70));
  return found ^ (is_late & BYTES(128));
}

uint64_t utf8_is_valid(void *start, uint64_t length) {
  uint8_t *text = start, *end = text + (length & -16), spare[16];
  uint8x16_t before = BYTES(0), all = before;
  for (; text < end; text += 16) {
    uint8x16_t bytes = vld1q_u8(text);
    all |= mistakes(before, bytes);
    before = bytes;
  }
  return vmaxvq_u8(all | mistakes(before, vld1q_u8(padded(text, length % 16, spare, 16, 0)))) == 0;
}

// NEON shifts each lane by a count of its own, where AVX2 must multiply.
static inline void encode_block(const uint8_t *bytes, uint8_t *out) {
  const int16x8_t down = {-10, -6, -10, -6, -10, -6, -10, -6}, up = {4, 8, 4, 8, 4, 8, 4, 8};
  for (int k = 0; k < 2; k++) {
    uint32x4_t groups = (uint32x4_t)vqtbl1q_u8(vld1q_u8(bytes + 12 * k), vld1q_u8(groups_of_three));
    uint8x16_t digits = (uint8x16_t)(vshlq_u16((uint16x8_t)(groups & 0x0fc0fc00), down) | vshlq_u16((uint16x8_t)(groups & 0x003f03f0), up));
    uint8x16_t kind = vqsubq_u8(digits, BYTES(51)) - vcgtq_u8(digits, BYTES(25));
    vst1q_u8(out + 16 * k, digits + vqtbl1q_u8(vld1q_u8(to_letters), kind));
  }
}

uint64_t crc32c(void *start, uint64_t length) {
  uint8_t *bytes = start, *end = bytes + length, *words_end = bytes + (length & -8);
  uint32_t crc = -1;
  for (uint64_t word; bytes < words_end; bytes += 8) crc = __crc32cd(crc, *(uint64_t *)memcpy(&word, bytes, 8));
  for (; bytes < end; bytes++) crc = __crc32cb(crc, *bytes);
  return ~crc;
}

float dot_floats(void *one, void *other, uint64_t count) {
  float *x = one, *y = other;
  float32x4_t sums[4] = {0};
  size_t i = 0;
  for (; i < (count & -16); i += 16) {
    for (int k = 0; k < 4; k++) sums[k] = vfmaq_f32(sums[k], vld1q_f32(x + i + 4 * k), vld1q_f32(y + i + 4 * k));
  }
  float sum = vaddvq_f32((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; i < count; i++) sum += x[i] * y[i];
  return sum;
}

int32_t dot_shorts(void *one, void *other, uint64_t count) {
  int16_t *x = one, *y = other;
  int32x4_t sums[2] = {0};
  size_t i = 0;
  for (; i < (count & -16); i += 16) {
    for (int k = 0; k < 2; k++) {
      int16x8_t a = vld1q_s16(x + i + 8 * k), b = vld1q_s16(y + i + 8 * k);
      sums[k] = vmlal_high_s16(vmlal_s16(sums[k], vget_low_s16(a), vget_low_s16(b)), a, b);
    }
  }
  uint32_t sum = vaddvq_s32(vaddq_s32(sums[0], sums[1]));
  for (; i < count; i++) sum += x[i] * y[i];
  return sum;
}

void matrix_product(void *one, void *other, void *result, uint64_t size) {
  float *x = one, *y = other, *product = result;
  for (size_t row = 0; row < size; row += 4) {
    for (size_t column = 0; column < size; column += 16) {
      float32x4_t tile[4][4] = {0};
      for (size_t k = 0; k < size; k++) {
        for (int i = 0; i < 16; i++) {
          tile[i / 4][i % 4] = vfmaq_n_f32(tile[i / 4][i % 4], vld1q_f32(y + k * size + column + i % 4 * 4), x[(row + i / 4) * size + k]);
        }
      }
      for (int i = 0; i < 16; i++) vst1q_f32(product + (row + i / 4) * size + column + i % 4 * 4, tile[i / 4][i % 4]);
    }
  }
}
