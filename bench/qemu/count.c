/* A plugin for qemu 7 and 8 that writes the number of instructions executed to the file that its
   argument names. Debian ships no header for plugins, so this declares the little that it uses. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct block;
enum { NO_REGISTERS };
size_t qemu_plugin_tb_n_insns(const struct block *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, void (*)(unsigned, void *), int flags, void *);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t, void *), void *);

int qemu_plugin_version = 1;

static unsigned long long executed;

static void count(unsigned cpu, void *instructions) { executed += (uintptr_t)instructions; }

static void translate(uint64_t id, struct block *block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, count, NO_REGISTERS, (void *)qemu_plugin_tb_n_insns(block));
}

static void report(uint64_t id, void *file) {
  fprintf(file, "%llu", executed);
  fclose(file);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
  FILE *file = argc == 1 ? fopen(strchr(argv[0], '=') + 1, "w") : NULL;
  if (!file) return 1;
  qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
  qemu_plugin_register_atexit_cb(id, report, file);
  return 0;
}
