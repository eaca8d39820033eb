// Uses names of the C library that the program also has.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

extern char **environ;

void use_libc(void) {
  char *volatile block = malloc(8);
  free(block);
  fprintf(stdout, "%d %d\n", time(NULL) > 1, environ != NULL && getenv("NO SUCH NAME") == NULL);
}
