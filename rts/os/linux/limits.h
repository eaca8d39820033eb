// What the process may use.
#pragma once

#ifdef OS_WITH_THREADS
#define RLIMIT_NOFILE 7
#define CGROUP_TEXT_BYTES 2048
#define CGROUP_LIST "/proc/self/cgroup"
#define CGROUP_ROOT "/sys/fs/cgroup"

static os_descriptor_limit() {
  W_ limits, limit;
  reserve 2 = limits {
    W_[limits] = -1;
    prim %syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, limits);
    limit = W_[limits];
  }
  return (limit);
}

// Reads the start of a file as a string, which is empty if there is no such file.
static foreign "C" read_text(W_ path, W_ text, W_ bytes) {
  I8[text] = 0;
  (W_ file) = prim %syscall(SYS_openat, AT_FDCWD, path, O_CLOEXEC, 0);
  if (OS_FAILED(file)) { return (); }
  (W_ count) = prim %syscall(SYS_read, file, text, bytes - 1);
  if (!OS_FAILED(count)) { I8[text + count] = 0; }
  OS_CLOSE(file);
  return ();
}

// The list has a line "N:memory:PATH" if version 1 of control groups limits memory, and otherwise "0::PATH".
static os_memory_limit() {
  W_ list, limit;
  reserve CGROUP_TEXT_BYTES / 4 = list {
    ccall read_text(CGROUP_LIST, list, CGROUP_TEXT_BYTES);
    (W_ line) = ccall strstr(list, ":memory:");
    if (line != 0) {
      (limit) = call least_limit("%s/memory%.*s/memory.limit_in_bytes", line + 8,
          list + CGROUP_TEXT_BYTES);
    } else {
      (line) = ccall strstr(list, "0::");
      (limit) = call least_limit("%s%.*s/memory.max", %select(line != 0, line + 3, ""),
          list + CGROUP_TEXT_BYTES);
    }
  }
  return (limit);
}

// Tries a group and all those above it. A container may see its own as the root, and no others.
static least_limit(W_ format, W_ group, W_ text) {
  W_ least;
  least = -1;
  (W_ length) = ccall strcspn(group, "\n");
try:
  ccall snprintf(text, CGROUP_TEXT_BYTES - 32, format, CGROUP_ROOT, length, group);
  ccall read_text(text, text + CGROUP_TEXT_BYTES - 32, 32);
  (W_ limit) = ccall strtoul(text + CGROUP_TEXT_BYTES - 32, 0, 10);
  if (limit != 0 && limit < least) { least = limit; }
shorten:
  if (length == 0) { return (least); }
  length = length - 1;
  if (I8[group + length] == 0x2f) { goto try; }
  goto shorten;
}
#endif
