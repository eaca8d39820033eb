/* Debian package libstb-dev: stb_sprintf formats integers, floats and strings. */
#include "driver.h"
#define STB_SPRINTF_IMPLEMENTATION
#include <stb/stb_sprintf.h>

int main(void) {
  static const char *const words[] = {"north", "by", "north-west", "and a longer run of plain text"};
  char line[256];
  uint64_t sum = 0;
  for (int i = 0; i < 1000000; i++) {
    uint32_t r = draw();
    double x = (int32_t)r / (double)(1 + i % 9973);
    int n = stbsp_snprintf(line, sizeof line, "row %d: %-12s|%08x|%'llu\n", i, words[r & 3], r, r * 977ull);
    sum = sum * 31 + n + line[r % n];
    n = stbsp_sprintf(line, "%.3f %g %12.5e %c %+5d%%", x, x / 1000, x * x, 'a' + r % 26, (int)(r % 200) - 100);
    sum = sum * 31 + n + line[r % n];
  }
  printf("%llx\n", (unsigned long long)sum);
}
