// Two coroutines take turns on one C stack by copying it, and each is suspended in an exported procedure.
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

void direct(void (*)(void));
void *thread_stack_top(void) { return NULL; }

static char stack[256 << 10], saved[2][sizeof stack];
static ucontext_t scheduler, coroutines[2];
static int current;

static void suspend(void) { swapcontext(&coroutines[current], &scheduler); }
static void body(void) { direct(suspend); }

int main(void) {
  for (current = 0; current < 2; current++) {
    getcontext(&coroutines[current]);
    coroutines[current].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutines[current].uc_link = &scheduler;
    makecontext(&coroutines[current], body, 0);
    swapcontext(&scheduler, &coroutines[current]);
    memcpy(saved[current], stack, sizeof stack);
  }
  for (current = 0; current < 2; current++) {
    memcpy(stack, saved[current], sizeof stack);
    swapcontext(&scheduler, &coroutines[current]);
    printf("%d finished\n", current);
    fflush(stdout);
  }
}
