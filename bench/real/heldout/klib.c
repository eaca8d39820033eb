/* Debian package libhts-dev: khash counts the k-mers of DNA reads, and ksort ranks them in three ways. */
#include "../driver.h"
#include <htslib/khash.h>
#include <htslib/ksort.h>

typedef struct { uint64_t kmer; int count; } tally;

#define commoner(a, b) ((a).count != (b).count ? (a).count > (b).count : (a).kmer < (b).kmer)
KHASH_MAP_INIT_INT64(counts, int)
KSORT_INIT_STATIC(tally, tally, commoner)

enum { GENOME = 60000, READ = 100, K = 15 };

static unsigned char genome[GENOME];

static void count_read(khash_t(counts) *counts, const unsigned char *read) {
  uint64_t kmer = 0;
  for (int i = 0; i < READ; i++) {
    int base = draw() % 500 ? read[i] : draw() & 3, absent;
    kmer = (kmer << 2 | base) & ((1ull << 2 * K) - 1);
    if (i < K - 1) continue;
    khint_t at = kh_put(counts, counts, kmer, &absent);
    kh_value(counts, at) = absent ? 1 : kh_value(counts, at) + 1;
  }
}

int main(void) {
  uint64_t sum = 0;
  for (int round = 0; round < 15; round++) {
    for (int i = 0; i < GENOME; i++) genome[i] = draw() & 3;
    khash_t(counts) *counts = kh_init(counts);
    for (int i = 0; i < 10000; i++) count_read(counts, genome + draw() % (GENOME - READ));
    tally *all = malloc(kh_size(counts) * sizeof *all);
    size_t n = 0;
    for (khint_t at = kh_begin(counts); at != kh_end(counts); at++) {
      if (!kh_exist(counts, at)) continue;
      if (kh_value(counts, at) == 1) kh_del(counts, counts, at);
      else all[n++] = (tally){kh_key(counts, at), kh_value(counts, at)};
    }
    switch (round % 3) {
    case 0: ks_introsort(tally, n, all); break;
    case 1: ks_mergesort(tally, n, all, NULL); break;
    case 2: ks_heapmake(tally, n, all); ks_heapsort(tally, n, all); break;
    }
    for (size_t i = 0; i < n; i += 7) sum = sum * 31 + all[i].kmer + all[i].count;
    free(all);
    kh_destroy(counts, counts);
  }
  printf("%llx\n", (unsigned long long)sum);
}
