// Calls the exported procedures of library.cmm.
#include <stdio.h>
#include <stdlib.h>

struct point { double x, y; };
struct point scale(struct point, double);
int compare(const void *, const void *);
long apply(long (*)(long), long), twice(long);
extern long total;

int main(void) {
  int numbers[] = {9, 2, 5};
  qsort(numbers, 3, sizeof *numbers, compare);
  struct point p = scale((struct point){1, 2}, 1.5);
  printf("%d %.1f %.1f %ld %ld\n", numbers[1], p.x, p.y, apply(twice, 4), total);
}
