// A C program links no unwinder, yet the stack of a call that ends its thread is used again.
#include <pthread.h>
#include <stdio.h>

void deep(void (*)(void));
void *thread_stack_top(void) { return NULL; }

static void exits(void) { pthread_exit(NULL); }
static void *run(void *unused) { deep(exits); return unused; }

int main(void) {
  for (int i = 0; i < 5; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
    pthread_join(thread, NULL);
  }
  FILE *maps = fopen("/proc/self/maps", "r");
  unsigned long from, to;
  int n = 0;
  while (fscanf(maps, "%lx-%lx%*[^\n]", &from, &to) == 2) n += (to - from) >> 20 == 256;
  printf("%d stack\n", n);
}
