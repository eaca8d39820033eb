// Needs a function of second.c, without naming that library.
#include <stdio.h>

int from_second(void);
int both(void) { return 1; }
int from_first(void) { return from_second() + 1; }

static int chosen(void) { return 9; }
static void *choose(void) { return chosen; }
int indirect(void) __attribute__((ifunc("choose")));

__attribute__((destructor)) static void finish(void) { puts("first ends"); }
