// Stores the position of each set bit of a word, and returns the end of the list. It writes four at a time, so that
// the loop is easy to predict, and may write three words too many.
static store_positions(W_ out, W_ set, W_ start) inline multiversion {
  W_ end;
  end = out + 4 * %popcnt(set);
four:
  if (set != 0) {
    I32[out] = start + %ctz(set);
    set = set & (set - 1);
    I32[out + 4] = start + %ctz(set);
    set = set & (set - 1);
    I32[out + 8] = start + %ctz(set);
    set = set & (set - 1);
    I32[out + 12] = start + %ctz(set);
    set = set & (set - 1);
    out = out + 16;
    goto four;
  }
  return (end);
}

// A word with a bit for each of 64 bytes, from two masks.
#define BITS(low, high) (%signs(low) | %signs(high) << 32)

// Loads the 64 bytes from i, with spaces for those past the end.
#define LOAD_BLOCK(low, high, text, i, length) \
  if (length - i >= 64) (likely: True) { \
    low = bits8x32[text + i]; \
    high = bits8x32[text + i + 32]; \
  } else { \
    low = %load_first(text + i, length - i, bits8x32(32)); \
    high = %load_first(text + i + 32, %select(length - i > 32, length - i - 32, 0), bits8x32(32)); \
  }
