/* Debian package libbsd-dev: a table of sessions, in a splay tree by name and a red-black tree by deadline. */
#include "../driver.h"
#include <bsd/sys/tree.h>

struct session {
  uint32_t name;
  uint64_t deadline;
  SPLAY_ENTRY(session) by_name;
  RB_ENTRY(session) by_deadline;
};

static int compare_names(struct session *a, struct session *b) { return (a->name > b->name) - (a->name < b->name); }

static int compare_deadlines(struct session *a, struct session *b) {
  if (a->deadline != b->deadline) return a->deadline < b->deadline ? -1 : 1;
  return compare_names(a, b);
}

static SPLAY_HEAD(names, session) names;
static RB_HEAD(deadlines, session) deadlines;
SPLAY_PROTOTYPE(names, session, by_name, compare_names)
SPLAY_GENERATE(names, session, by_name, compare_names)
RB_GENERATE(deadlines, session, by_deadline, compare_deadlines)

int main(void) {
  uint64_t sum = 0;
  for (uint64_t now = 0; now < 900000; now++) {
    uint32_t limit = 1 + draw() % 20000;
    struct session wanted = {draw() % limit}, *s = SPLAY_FIND(names, &names, &wanted);
    if (s) {
      RB_REMOVE(deadlines, &deadlines, s);
    } else {
      s = malloc(sizeof *s);
      s->name = wanted.name;
      SPLAY_INSERT(names, &names, s);
    }
    s->deadline = now + 5000 + draw() % 5000;
    RB_INSERT(deadlines, &deadlines, s);
    while ((s = RB_MIN(deadlines, &deadlines))->deadline <= now) {
      sum = sum * 31 + s->name;
      RB_REMOVE(deadlines, &deadlines, s);
      SPLAY_REMOVE(names, &names, s);
      free(s);
    }
  }
  printf("%llx\n", (unsigned long long)sum);
}
