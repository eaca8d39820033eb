// Uses the program's symbols, from its constructor and its destructor too.
#include <stdio.h>

int strong(int), weak(void) __attribute__((weak)), absent(void) __attribute__((weak));
extern long shared;

__attribute__((constructor)) static void start(void) { printf("constructor %d\n", strong(1)); }
__attribute__((destructor)) static void finish(void) { printf("destructor %d\n", strong(3)); }

void call_hooks(void) { printf("%d %d %d %ld\n", strong(2), weak ? weak() : -1, absent ? absent() : -1, shared); }
