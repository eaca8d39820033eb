// The kernels of examples/vectors, by the same methods, in the intrinsics of AVX2.
#include <immintrin.h>

#include "shared.c"

#define LOAD(p) _mm256_loadu_si256((const __m256i *)(p))
#define TABLE(p) _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(p)))
#define BYTES _mm256_set1_epi8

static inline uint64_t trailing_zeros(uint64_t bits) { return _tzcnt_u64(bits); }

static inline uint64_t bits_of(__m256i low, __m256i high) {
  return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

static inline __m256i is_either(__m256i x, uint8_t one, uint8_t other) {
  return _mm256_cmpeq_epi8(x, BYTES(one)) | _mm256_cmpeq_epi8(x, BYTES(other));
}

static inline uint64_t equal_bits(const uint8_t *block, uint8_t one, uint8_t other) {
  return bits_of(is_either(LOAD(block), one, other), is_either(LOAD(block + 32), one, other));
}

static inline __m256i is_punctuation(__m256i x) {
  return _mm256_cmpeq_epi8(_mm256_shuffle_epi8(TABLE(candidates), x), x | BYTES(32)) & _mm256_cmpgt_epi8(x, BYTES(31));
}

static inline uint64_t punctuation_bits(const uint8_t *block) {
  return bits_of(is_punctuation(LOAD(block)), is_punctuation(LOAD(block + 32)));
}

static inline uint64_t parities(uint64_t bits) {
  return _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128(bits), _mm_set1_epi8(-1), 0));
}

static inline __m256i mistakes(__m256i before, __m256i bytes) {
  __m256i middle = _mm256_permute2x128_si256(before, bytes, 0x21), first = _mm256_alignr_epi8(bytes, middle, 15);
  __m256i found = _mm256_shuffle_epi8(TABLE(by_first_high), _mm256_srli_epi16(first, 4) & BYTES(15)) &
                  _mm256_shuffle_epi8(TABLE(by_first_low), first & BYTES(15)) &
                  _mm256_shuffle_epi8(TABLE(by_second_high), _mm256_srli_epi16(bytes, 4) & BYTES(15));
  __m256i is_late = _mm256_subs_epu8(_mm256_alignr_epi8(bytes, middle, 14), BYTES(0x60)) |
                    _mm256_subs_epu8(_mm256_alignr_epi8(bytes, middle, 13), BYTES(0x70));
  return found ^ (is_late & BYTES(-128));
}

uint64_t utf8_is_valid(void *start, uint64_t length) {
  uint8_t *text = start, *end = text + (length & -32), spare[32];
  __m256i before = _mm256_setzero_si256(), all = before;
  for (; text < end; text += 32) {
    __m256i bytes = LOAD(text);
    all |= mistakes(before, bytes);
    before = bytes;
  }
  all |= mistakes(before, LOAD(padded(text, length % 32, spare, 32, 0)));
  return _mm256_testz_si256(all, all);
}

static inline void encode_block(const uint8_t *bytes, uint8_t *out) {
  __m256i groups = _mm256_shuffle_epi8(_mm256_loadu2_m128i((const __m128i *)(bytes + 12), (const __m128i *)bytes), TABLE(groups_of_three));
  __m256i digits = _mm256_mulhi_epu16(groups & _mm256_set1_epi32(0x0fc0fc00), _mm256_set1_epi32(0x04000040)) |
                   _mm256_mullo_epi16(groups & _mm256_set1_epi32(0x003f03f0), _mm256_set1_epi32(0x01000010));
  __m256i kind = _mm256_sub_epi8(_mm256_subs_epu8(digits, BYTES(51)), _mm256_cmpgt_epi8(digits, BYTES(25)));
  _mm256_storeu_si256((__m256i *)out, _mm256_add_epi8(digits, _mm256_shuffle_epi8(TABLE(to_letters), kind)));
}

uint64_t crc32c(void *start, uint64_t length) {
  uint8_t *bytes = start, *end = bytes + length, *words_end = bytes + (length & -8);
  uint64_t crc = 0xffffffff, word;
  for (; bytes < words_end; bytes += 8) crc = _mm_crc32_u64(crc, *(uint64_t *)memcpy(&word, bytes, 8));
  for (; bytes < end; bytes++) crc = _mm_crc32_u8(crc, *bytes);
  return (uint32_t)~crc;
}

float dot_floats(void *one, void *other, uint64_t count) {
  float *x = one, *y = other;
  __m256 sums[4] = {0};
  size_t i = 0;
  for (; i < (count & -32); i += 32) {
    for (int k = 0; k < 4; k++) sums[k] = _mm256_fmadd_ps(_mm256_loadu_ps(x + i + 8 * k), _mm256_loadu_ps(y + i + 8 * k), sums[k]);
  }
  __m256 all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  __m128 half = _mm256_castps256_ps128(all) + _mm256_extractf128_ps(all, 1);
  half += _mm_movehl_ps(half, half);
  float sum = half[0] + half[1];
  for (; i < count; i++) sum += x[i] * y[i];
  return sum;
}

int32_t dot_shorts(void *one, void *other, uint64_t count) {
  int16_t *x = one, *y = other;
  __m256i sums[2] = {0};
  size_t i = 0;
  for (; i < (count & -32); i += 32) {
    for (int k = 0; k < 2; k++) sums[k] = _mm256_add_epi32(sums[k], _mm256_madd_epi16(LOAD(x + i + 16 * k), LOAD(y + i + 16 * k)));
  }
  __m256i all = _mm256_add_epi32(sums[0], sums[1]);
  __m128i half = _mm_add_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
  half = _mm_add_epi32(half, _mm_srli_si128(half, 8));
  uint32_t sum = _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_srli_si128(half, 4)));
  for (; i < count; i++) sum += x[i] * y[i];
  return sum;
}

void matrix_product(void *one, void *other, void *result, uint64_t size) {
  float *x = one, *y = other, *product = result;
  for (size_t row = 0; row < size; row += 4) {
    for (size_t column = 0; column < size; column += 16) {
      __m256 tile[4][2] = {0};
      for (size_t k = 0; k < size; k++) {
        __m256 low = _mm256_loadu_ps(y + k * size + column), high = _mm256_loadu_ps(y + k * size + column + 8);
        for (int r = 0; r < 4; r++) {
          __m256 factor = _mm256_set1_ps(x[(row + r) * size + k]);
          tile[r][0] = _mm256_fmadd_ps(factor, low, tile[r][0]);
          tile[r][1] = _mm256_fmadd_ps(factor, high, tile[r][1]);
        }
      }
      for (int r = 0; r < 4; r++) {
        _mm256_storeu_ps(product + (row + r) * size + column, tile[r][0]);
        _mm256_storeu_ps(product + (row + r) * size + column + 8, tile[r][1]);
      }
    }
  }
}
