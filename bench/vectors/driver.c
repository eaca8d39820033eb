// Runs one kernel so many times on inputs that fit in the cache, and prints a hash of what it gave.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

enum { LENGTH = 1 << 15, COUNT = 2048, SIZE = 64 };

static _Alignas(64) uint8_t text[LENGTH], out[4 * LENGTH + 64];
static _Alignas(64) float x[SIZE * SIZE], y[SIZE * SIZE];

// Fills the text with random choices among some pieces, and then spaces.
static void fill(const char **pieces, int count) {
  memset(text, ' ', LENGTH);
  for (size_t at = 0; at < LENGTH - 64;) {
    const char *piece = pieces[rand() % count];
    memcpy(text + at, piece, strlen(piece));
    at += strlen(piece);
  }
}

static uint64_t csv(void) { return csv_separators(text, LENGTH, out); }
static uint64_t json(void) { return json_structure(text, LENGTH, out); }
static uint64_t utf8(void) { return utf8_is_valid(text, LENGTH); }
static uint64_t base64(void) { return base64_encode(text, LENGTH, out); }
static uint64_t crc(void) { return crc32c(text, LENGTH); }
static uint64_t floats(void) { return dot_floats(x, y, COUNT); }
static uint64_t shorts(void) { return dot_shorts(text, text + LENGTH / 2, 2 * COUNT); }
static uint64_t matrix(void) { return matrix_product(x, y, out, SIZE), 0; }

static const char *table[] = {"1024,", "17.25,", "2027-01-04\n", "Lisbon,", "\"Smith, Jane\",", "\"a \"\"b\"\" c\",", "pending review,"};
static const char *tree[] = {"{\"name\": \"Jane Smith\", ", "\"tags\": [1, 22, 333], ", "\"note\": \"a \\\"b\\\", c\"}, ", "\"id\": 1234567, "};
static const char *words[] = {"plain ", "naïve ", "κόσμος ", "世界 ", "🙂 "};

static const struct {
  const char *name, **pieces;
  int count;
  uint64_t (*run)(void);
} kernels[] = {
    {"csv", table, 7, csv},    {"json", tree, 4, json},          {"utf8", words, 5, utf8},         {"base64", words, 5, base64},
    {"crc32c", words, 5, crc}, {"dot-floats", words, 5, floats}, {"dot-shorts", words, 5, shorts}, {"matrix", words, 5, matrix},
};

int main(int argc, char **argv) {
  for (size_t k = 0; argc == 3 && k < sizeof kernels / sizeof *kernels; k++) {
    if (strcmp(argv[1], kernels[k].name) != 0) continue;
    fill(kernels[k].pieces, kernels[k].count);
    for (int i = 0; i < SIZE * SIZE; i++) x[i] = rand() % 50, y[i] = rand() % 50;
    uint64_t hash = 0;
    for (long round = atol(argv[2]); round > 0; round--) hash = hash * 31 + kernels[k].run();
    for (size_t i = 0; i < LENGTH; i++) hash = hash * 31 + out[i];
    printf("%lx\n", hash);
    return 0;
  }
  return 2;
}
