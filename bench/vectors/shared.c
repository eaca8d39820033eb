// What the kernels for AVX2 and for NEON share, and include: all that is not done with vectors.
#include <string.h>

#include "kernels.h"

// The caller defines these. The first two give a bit for each of 64 bytes.
static inline uint64_t equal_bits(const uint8_t *block, uint8_t one, uint8_t other);
static inline uint64_t punctuation_bits(const uint8_t *block);
static inline uint64_t parities(uint64_t bits);
static inline uint64_t trailing_zeros(uint64_t bits);

static inline uint32_t *store_positions(uint32_t *out, uint64_t set, uint32_t start) {
  uint32_t *end = out + __builtin_popcountll(set);
  for (; set != 0; out += 4) {
    for (int k = 0; k < 4; k++, set &= set - 1) out[k] = start + trailing_zeros(set);
  }
  return end;
}

// Gives size bytes from p, or if fewer are left a padded copy.
static inline const uint8_t *padded(const uint8_t *p, size_t left, uint8_t *spare, size_t size, int padding) {
  if (__builtin_expect(left >= size, 1)) return p;
  return memcpy(memset(spare, padding, size), p, left);
}

uint64_t csv_separators(void *text, uint64_t length, void *positions) {
  uint8_t spare[64];
  uint32_t *out = positions;
  uint64_t carried = 0;
  for (size_t i = 0; i < length; i += 64) {
    const uint8_t *block = padded((uint8_t *)text + i, length - i, spare, 64, ' ');
    uint64_t quoted = equal_bits(block, '"', '"');
    for (int n = 1; n < 64; n *= 2) quoted ^= quoted << n;
    quoted ^= carried;
    carried = (int64_t)quoted >> 63;
    out = store_positions(out, equal_bits(block, ',', '\n') & ~quoted, i);
  }
  return out - (uint32_t *)positions;
}

static const uint8_t candidates[16] = {[10] = ':', '{', ',', '}'};

uint64_t json_structure(void *text, uint64_t length, void *positions) {
  const uint64_t odd = 0xaaaaaaaaaaaaaaaa;
  uint8_t spare[64];
  uint32_t *out = positions;
  uint64_t carried = 0, escapes_next = 0;
  for (size_t i = 0; i < length; i += 64) {
    const uint8_t *block = padded((uint8_t *)text + i, length - i, spare, 64, ' ');
    uint64_t slashes = equal_bits(block, '\\', '\\'), starts = slashes & ~escapes_next;
    uint64_t runs = ((starts << 1 | odd) - starts) ^ odd;
    uint64_t quotes = equal_bits(block, '"', '"') & ~(runs ^ (slashes | escapes_next));
    escapes_next = (runs & slashes) >> 63;
    uint64_t inside = parities(quotes) ^ carried;
    carried = (int64_t)inside >> 63;
    out = store_positions(out, (punctuation_bits(block) & ~inside) | (quotes & inside), i);
  }
  return out - (uint32_t *)positions;
}

// These are the tables of examples/vectors/utf8.cmm and base64.cmm.
static const uint8_t by_first_high[16] = {2, 2, 2, 2, 2, 2, 2, 2, 128, 128, 128, 128, 33, 1, 21, 73};
static const uint8_t by_first_low[16] = {231, 163, 131, 131, 139, 203, 203, 203, 203, 203, 203, 203, 203, 219, 203, 203};
static const uint8_t by_second_high[16] = {1, 1, 1, 1, 1, 1, 1, 1, 230, 174, 186, 186, 1, 1, 1, 1};
static const uint8_t groups_of_three[16] = {1, 0, 2, 1, 4, 3, 5, 4, 7, 6, 8, 7, 10, 9, 11, 10};
static const uint8_t to_letters[16] = {65, 71, 252, 252, 252, 252, 252, 252, 252, 252, 252, 252, 237, 240};

// The caller defines this too. It reads 28 bytes, and encodes 24.
static inline void encode_block(const uint8_t *bytes, uint8_t *out);

uint64_t base64_encode(void *start, uint64_t length, void *text) {
  uint8_t *bytes = start, *out = text, spare[28], letters[32];
  long left = length;
  for (; left >= 28; bytes += 24, left -= 24, out += 32) encode_block(bytes, out);
  for (; left > 0; bytes += 24, left -= 24, out += 32) {
    encode_block(padded(bytes, left, spare, 28, 0), letters);
    for (long k = 0; k < 32 && k < (left + 2) / 3 * 4; k++) out[k] = k < (left * 4 + 2) / 3 ? letters[k] : '=';
  }
  return (length + 2) / 3 * 4;
}
