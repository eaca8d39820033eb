// NEEDS: third
#include <stdio.h>

int from_third(void);
int both(void) { return 2; }
int rand(void) { return 4; }
int from_second(void) { return from_third() + 1; }

__attribute__((destructor)) static void finish(void) { puts("second ends"); }
