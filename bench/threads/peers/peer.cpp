// Runs one workload of ../README.md on Boost.Context fibers: peer WORKLOAD N.
// Boost.Context has no scheduler, so a small one comes first. Stacks cannot grow.
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

namespace {
namespace ctx = boost::context;

struct Thread { ctx::fiber k; Thread *next = nullptr; long value = 0; };

struct Queue {
  Thread *head = nullptr, *tail = nullptr;
  void push(Thread *t) { t->next = nullptr; (head ? tail->next : head) = t; tail = t; }
  void push_front(Thread *t) { if (!head) tail = t; t->next = head; head = t; }
  Thread *pop() { Thread *t = head; head = t->next; return t; }
};

ctx::pooled_fixedsize_stack stacks(2304); // not a power of two, to spread over cache sets
Queue ready;
Thread *current, *previous;

void enter(ctx::fiber &&k) {
  ctx::fiber from = std::move(k).resume();
  if (from) previous->k = std::move(from);
}

// Runs the next ready thread. The caller has put itself on some queue.
void block() {
  previous = current;
  current = ready.pop();
  if (current != previous) enter(std::move(current->k));
}

void yield() { ready.push(current); block(); }

// The child runs at once; the parent goes on when the child first blocks or yields.
template <class F, class Stack = decltype(stacks) &> void fork(F f, Stack &&stack = stacks) {
  ready.push_front(current);
  enter(ctx::fiber(std::allocator_arg, stack, [f](ctx::fiber &&parent) {
    current->k = std::move(parent);
    Thread self;
    current = &self;
    f();
    current = ready.pop();
    return std::move(current->k);
  }));
}

struct MVar {
  bool full = false;
  long value = 0;
  Queue waiting; // takers if empty, putters if full
  void put(long v) {
    if (full) { current->value = v; waiting.push(current); block(); }
    else if (waiting.head) { Thread *t = waiting.pop(); t->value = v; ready.push(t); }
    else { value = v; full = true; }
  }
  long take() {
    if (!full) { waiting.push(current); block(); return current->value; }
    long v = value;
    if (waiting.head) { Thread *t = waiting.pop(); value = t->value; ready.push(t); }
    else full = false;
    return v;
  }
};

long total;
long finish() { while (ready.head) yield(); return total; }

long switches(long n) {
  long v = 0, sum = 0;
  ctx::fiber k([&](ctx::fiber &&main) {
    for (long i = 1; i <= n; i++) { v = i; main = std::move(main).resume(); }
    return std::move(main);
  });
  while ((k = std::move(k).resume())) sum += v;
  return sum;
}

long yields(long n) {
  for (long id = 1; id <= 10000; id++)
    fork([=] {
      long sum = 0;
      for (long i = 0; i < n; i++) { yield(); sum += id; }
      total += sum;
    });
  return finish();
}

long ring(long n) {
  static MVar box[503], done;
  for (int i = 0; i < 503; i++)
    fork([i, from = &box[i], to = &box[(i + 1) % 503]] {
      while (long t = from->take()) to->put(t - 1);
      done.put(i + 1);
    });
  box[0].put(n);
  return done.take();
}

long spawn(long n) {
  MVar gate;
  for (long id = 1; id <= n; id++) fork([&gate, id] { gate.take(); total += id; });
  for (long i = 0; i < n; i++) gate.put(0);
  return finish();
}

long sky(long first, long size) {
  if (size <= 1) return first;
  MVar box[10];
  long part = size / 10, sum = 0;
  for (int i = 0; i < 10; i++) fork([=, b = &box[i]] { b->put(sky(first + i * part, part)); });
  for (MVar &b : box) sum += b.take();
  return sum;
}

long skynet(long n) { fork([=] { total = sky(0, n); }); return finish(); }

long down(long n) { return n == 0 ? 0 : (3 * down(n - 1) + n) & 0x3fffffff; }

long deep(long n) { // the whole stack is reserved beforehand
  fork([=] { total = down(n); }, ctx::fixedsize_stack(64 * n + 65536));
  return finish();
}
} // namespace

int main(int argc, char **argv) {
  std::map<std::string, long (*)(long)> workloads = {{"switch", switches}, {"yield", yields},
      {"ring", ring}, {"spawn", spawn}, {"skynet", skynet}, {"deep", deep}};
  char *end = nullptr;
  long n = argc == 3 ? std::strtol(argv[2], &end, 10) : -1;
  if (n < 0 || end == argv[2] || *end || !workloads.count(argv[1])) {
    std::fputs("usage: peer-cpp switch|yield|ring|spawn|skynet|deep N\n", stderr);
    return 2;
  }
  Thread self;
  current = &self;
  std::printf("%ld\n", workloads[argv[1]](n));
}
