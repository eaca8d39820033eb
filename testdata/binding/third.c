// VERSIONS: OLD { }; NEW { };
#include <stdio.h>

int from_third(void) { return 30; }
__attribute__((symver("revised@OLD"))) int old_one(void) { return 1; }
__attribute__((symver("revised@@NEW"))) int new_one(void) { return 2; }

__attribute__((destructor)) static void finish(void) { puts("third ends"); }
