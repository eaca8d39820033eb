// Makes the first calls of a threaded library from many OS threads at once, and then forks.
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tally.h"

enum { CALLERS = 8, LENGTH = 50000 };

static void *call_often(void *wrong) {
  for (uint64_t n = LENGTH; n < LENGTH + 10; n++) *(int *)wrong += sum_to(n) != n * (n + 1) / 2;
  return NULL;
}

int main(void) {
  pthread_t callers[CALLERS];
  int wrong[CALLERS] = {0}, total = 0, status;
  for (int i = 0; i < CALLERS; i++) pthread_create(&callers[i], NULL, call_often, &wrong[i]);
  for (int i = 0; i < CALLERS; i++) {
    pthread_join(callers[i], NULL);
    total += wrong[i];
  }
  printf("%d wrong, C's time %s\n", total, time(NULL) > 0 ? "works" : "fails");

  start_clock();
  while (ticks() < 5) usleep(1000);
  puts("the clock runs between calls");
#ifndef EMULATED // qemu cannot start an OS thread in the child of a parent that has several
  fflush(stdout);
  if (fork() == 0) _exit(sum_to(LENGTH) % 251);
  wait(&status);
  if (WEXITSTATUS(status) != 1ul * LENGTH * (LENGTH + 1) / 2 % 251) printf("the child gave %#x\n", status);
#endif
  return 0;
}
