#include <pthread.h>
#include <stdio.h>

__thread long from_c = 1;
extern __thread long from_cmm;
long step(void);

static void *run(void *unused) {
  from_c++;
#ifndef OWN_LIBRARY
  from_cmm += 5;
  step();
  from_cmm -= 5;
#else
  step();
#endif
  printf("%ld ", step());
  return unused;
}

int main(void) {
  pthread_t thread;
  run(NULL);
  pthread_create(&thread, NULL, run, NULL);
  pthread_join(thread, NULL);
  run(NULL);
}
