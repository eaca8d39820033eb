// Unwinds through each function of through.cmm in each way, and prints what went wrong.
#include <csignal>
#include <cstdio>
#include <cstring>
#include <execinfo.h>
#include <pthread.h>
#include <sys/time.h>
#include <unistd.h>
#include <unwind.h>

struct Pair { double x, y; };
using Callback = void();
using Way = void(Callback *);
extern "C" {
Way direct, deep, wide, leaf, raw, nested;
signed char many(signed char, long, long, long, long, long, long, long, Pair, Callback *);
void spin(volatile long *), nothing();
void *thread_stack_top() { alignas(16) static thread_local char stack[8192]; return stack + sizeof stack; }
}

static void with_many(Callback *f) {
  if (many(-100, 1, 2, 3, 4, 5, 6, 7, {0, 8}, f) != -64) puts("wrong sum");
}

static int destroyed;
struct Guard { ~Guard() { destroyed++; } };

static void throws() { Guard g; throw 7; }
static void exits() { pthread_exit(nullptr); }
static void is_cancelled() { pthread_cancel(pthread_self()); pause(); }

// These values live across the call in the registers that C preserves.
static volatile long seeds[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29};
static bool catches(Way *way) {
  long a = seeds[0], b = seeds[1], c = seeds[2], d = seeds[3], e = seeds[4], f = seeds[5];
  long g = seeds[6], h = seeds[7], i = seeds[8], j = seeds[9];
  double p = seeds[0], q = seeds[1], r = seeds[2], s = seeds[3], t = seeds[4], u = seeds[5], v = seeds[6], w = seeds[7];
  try {
    way(throws);
  } catch (int thrown) {
    return thrown == 7 && a == 2 && b == 3 && c == 5 && d == 7 && e == 11 && f == 13 && g == 17 && h == 19 &&
           i == 23 && j == 29 && p == 2 && q == 3 && r == 5 && s == 7 && t == 11 && u == 13 && v == 17 && w == 19;
  }
  return false;
}

static bool ends_thread(Way *way, Callback *f) {
  struct Job { Way *way; Callback *f; } job{way, f};
  pthread_t thread;
  destroyed = 0;
  pthread_create(&thread, nullptr, [](void *p) -> void * {
    Guard g;
    static_cast<Job *>(p)->way(static_cast<Job *>(p)->f);
    return nullptr;
  }, &job);
  pthread_join(thread, nullptr);
  return destroyed == 1;
}

static void *outermost;
static volatile long traces, lost, enough;
static void trace() {
  void *frames[64];
  int n = backtrace(frames, 64);
  if (!outermost) outermost = frames[n - 1];
  lost += frames[n - 1] != outermost;
}

static void on_tick(int) {
  if (enough) return;
  trace();
  enough = ++traces >= 200;
}

static int count_stacks() {
  FILE *maps = fopen("/proc/self/maps", "r");
  unsigned long from, to;
  int n = 0;
  while (fscanf(maps, "%lx-%lx%*[^\n]", &from, &to) == 2) n += (to - from) >> 20 == 256;
  fclose(maps);
  return n;
}

int main() {
  struct { const char *name; Way *way; } ways[] = {
      {"direct", direct}, {"deep", deep}, {"many", with_many}, {"wide", wide}, {"leaf", leaf}, {"raw", raw}, {"nested", nested},
  };
  trace();
  for (auto [name, way] : ways) {
    if (!catches(way)) printf("%s: an exception was lost\n", name);
    if (!ends_thread(way, exits)) printf("%s: pthread_exit ran no destructor\n", name);
    if (!ends_thread(way, is_cancelled)) printf("%s: pthread_cancel ran no destructor\n", name);
    way(trace);
  }
  printf("%ld backtraces ended early, %d stacks\n", lost, count_stacks());

  // A signal may come at any instruction.
  auto *volatile without_stub = spin; // a linker may give its stubs no tables
  signal(SIGALRM, on_tick);
  itimerval often = {{0, 500}, {0, 500}}, never = {};
  setitimer(ITIMER_REAL, &often, nullptr);
  without_stub(&enough);
  setitimer(ITIMER_REAL, &never, nullptr);
  printf("%ld from signals\n", lost);
}
