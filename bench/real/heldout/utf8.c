/* Debian package libutf8.h-dev: utf8.h validates, measures, searches and changes the case of mixed text. */
#include "../driver.h"
#include <utf8/utf8.h>

static const char *const words[] = {
    "the ", "Harbour ", "of ", "light ", "Größe ", "façade ", "Ångström ", "λόγος ", "Θάλασσα ", "город ", "Север ", "東京 ", "🌍 ", "and, ",
};

enum { WORDS = sizeof words / sizeof *words, LINES = 2000 };

static char lines[LINES][256];

int main(void) {
  for (int i = 0; i < LINES; i++)
    for (int n = 3 + draw() % 12; n > 0; n--) utf8cat(lines[i], words[draw() % WORDS]);
  uint64_t sum = 0;
  for (int round = 0; round < 80; round++)
    for (int i = 0; i < LINES; i++) {
      char copy[256];
      const char *line = lines[i], *found = utf8casestr(line, words[(i + round) % WORDS]);
      if (utf8valid(line)) return 1;
      utf8cpy(copy, line);
      if (round & 1) utf8upr(copy);
      else utf8lwr(copy);
      sum = sum * 31 + utf8len(line) + (found ? found - line : 0) + utf8cspn(copy, ",ö東") + (utf8casecmp(copy, line) == 0);
    }
  printf("%llx\n", (unsigned long long)sum);
}
