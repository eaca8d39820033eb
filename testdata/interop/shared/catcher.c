// The library leaves this program's handler alone until it is asked, and then passes on the faults that are not its own.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

void catch_null_accesses(void);
long read_word(long *address);

static void on_fault(int number) {
  puts("the host's fault");
  fflush(stdout);
  _exit(0);
}

int main(void) {
  long word = 42;
  long *volatile null = 0;
  signal(SIGSEGV, on_fault);
  printf("%ld\n", read_word(&word));
  puts(signal(SIGSEGV, on_fault) == on_fault ? "kept" : "taken");
  catch_null_accesses();
  printf("%ld\n", read_word(null));
  return *null;
}
