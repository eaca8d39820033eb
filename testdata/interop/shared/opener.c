// Opens, calls and closes a plain and a threaded library, twice.
#include <dlfcn.h>
#include <stdio.h>

long from_host(void) { return 7; }

int main(int argc, char **argv) {
  for (int round = 0; round < 2 && argc == 3; round++) {
    void *plain = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL), *threaded = dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL);
    if (!plain || !threaded) return puts(dlerror());
    long (*answer)(void) = dlsym(plain, "answer"), (*sum_to)(long) = dlsym(threaded, "sum_to");
    printf("%ld %ld %s\n", answer(), sum_to(100), dlsym(threaded, "table") ? "shown" : "private");
    dlclose(plain);
    dlclose(threaded);
  }
  return 0;
}
