/* A plugin for qemu 7 and 8 that writes the number of instructions executed to the file that its
   first argument names. With a second argument, it also writes the number so far whenever an arm64 program
   calls sched_yield. Debian ships no header for plugins, so this declares the little that it uses. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct block;
enum { NO_REGISTERS };
enum { SCHED_YIELD = 124 };
size_t qemu_plugin_tb_n_insns(const struct block *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, void (*)(unsigned, void *), int flags, void *);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id, void (*)(uint64_t, unsigned, int64_t, int64_t));
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t, void *), void *);

int qemu_plugin_version = 1;

static unsigned long long executed;
static FILE *file;

static void count(unsigned cpu, void *instructions) { executed += (uintptr_t)instructions; }

static void translate(uint64_t id, struct block *block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, count, NO_REGISTERS, (void *)qemu_plugin_tb_n_insns(block));
}

static void mark(uint64_t id, unsigned cpu, int64_t call, int64_t result) {
  if (call == SCHED_YIELD) fprintf(file, "%llu\n", executed);
}

static void report(uint64_t id, void *unused) {
  fprintf(file, "%llu", executed);
  fclose(file);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
  file = argc > 0 ? fopen(strchr(argv[0], '=') + 1, "w") : NULL;
  if (!file) return 1;
  qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
  if (argc > 1) qemu_plugin_register_vcpu_syscall_ret_cb(id, mark);
  qemu_plugin_register_atexit_cb(id, report, NULL);
  return 0;
}
