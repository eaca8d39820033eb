/* Debian package uthash-dev: a table of words is filled, searched, sorted and emptied. */
#include "driver.h"
#include <uthash.h>

struct entry {
  char word[16];
  int count;
  UT_hash_handle hh;
};

static int by_count(const struct entry *a, const struct entry *b) { return b->count - a->count; }

int main(void) {
  uint64_t sum = 0;
  for (int round = 0; round < 40; round++) {
    struct entry *table = NULL, *e, *after;
    for (int i = 0; i < 150000; i++) {
      char word[16] = "key-";
      uint32_t limit = 1 + draw() % 8000;
      for (uint32_t n = draw() % limit, at = 4; n; n /= 7) word[at++] = 'a' + n % 7;
      HASH_FIND_STR(table, word, e);
      if (!e) {
        e = calloc(1, sizeof *e);
        memcpy(e->word, word, sizeof word);
        HASH_ADD_STR(table, word, e);
      }
      e->count++;
    }
    HASH_SORT(table, by_count);
    HASH_ITER(hh, table, e, after) {
      sum = sum * 31 + e->count + e->word[5];
      HASH_DEL(table, e);
      free(e);
    }
  }
  printf("%llx\n", (unsigned long long)sum);
}
