/* Debian package libjsmn-dev: jsmn splits a JSON document into tokens. */
#include "driver.h"
#define JSMN_PARENT_LINKS
#define JSMN_STRICT
#include <jsmn.h>

static char text[1 << 21];
static jsmntok_t tokens[1 << 18];

int main(void) {
  int n = sprintf(text, "[");
  for (int i = 0; i < 6000; i++) {
    uint32_t r = draw();
    n += sprintf(text + n, "{\"id\": %u, \"name\": \"item \\u00e9%x\\n%.*s\",\n  \"at\": [%d.5, -%u], \"next\": %s},\n", r >> r % 29, r,
                 (int)(r % 31), "a description of varying length", i, r % 1000, r & 64 ? "null" : "{\"ok\": true}");
  }
  n += sprintf(text + n, "0]");
  uint64_t sum = 0;
  for (int round = 0; round < 600; round++) {
    jsmn_parser parser;
    jsmn_init(&parser);
    int count = jsmn_parse(&parser, text, n, tokens, sizeof tokens / sizeof *tokens);
    if (count < 0) return 1;
    for (int i = round; i < count; i += 97) sum = sum * 31 + tokens[i].type + tokens[i].end + tokens[i].size;
  }
  printf("%llx\n", (unsigned long long)sum);
}
