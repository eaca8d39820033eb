// Opens, calls and closes a plain and a threaded library, twice, and then reloads the plain one often.
#include <dlfcn.h>
#include <stdio.h>

long from_host(void) { return 7; }

static int count_mappings(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  int count = 0;
  for (int c; (c = getc(maps)) != EOF;) count += c == '\n';
  fclose(maps);
  return count;
}

int main(int argc, char **argv) {
  for (int round = 0; round < 2 && argc == 3; round++) {
    void *plain = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL), *threaded = dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL);
    if (!plain || !threaded) return puts(dlerror());
    long (*answer)(void) = dlsym(plain, "answer"), (*sum_to)(long) = dlsym(threaded, "sum_to");
    printf("%ld %ld %s\n", answer(), sum_to(100), dlsym(threaded, "table") ? "shown" : "private");
    dlclose(plain);
    dlclose(threaded);
  }
  int before = count_mappings();
  for (int round = 0; round < 100; round++) {
    void *plain = dlopen(argv[1], RTLD_NOW);
    ((long (*)(void))dlsym(plain, "answer"))();
    dlclose(plain);
  }
  if (count_mappings() > before + 20) puts("reloading leaks");
  return 0;
}
