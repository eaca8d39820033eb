/* What every program asks of its system. A failure gives minus an errno, and errno itself is left as it was. */
#include <errno.h>
#include <unistd.h>

static void (*cmmc_os_reporter)(u64 address);

CMM_INLINE u64 cmmc_os_outcome(s64 result, int errno_before) {
  if (result == -1) result = -errno;
  errno = errno_before;
  return (u64)result;
}

#define CMMC_OS_RETURN(call) \
  int before = errno;        \
  return cmmc_os_outcome((s64)(call), before)

CMM_INLINE u64 cmmc_os_write(u64 descriptor, u64 bytes, u64 count) {
  CMMC_OS_RETURN(write((int)descriptor, (void *)bytes, (unsigned)count));
}

CMM_INLINE void cmmc_os_exit(u64 status) { _exit((int)status); }

#ifdef _WIN32
#include <windows.h>

CMM_INLINE u64 cmmc_os_allocate(u64 start, u64 bytes, DWORD how) {
  void *given = VirtualAlloc((void *)start, bytes, how, PAGE_READWRITE);
  return given ? (u64)given : (u64)-ENOMEM;
}

CMM_INLINE u64 cmmc_os_map(u64 bytes) { return cmmc_os_allocate(0, bytes, MEM_RESERVE | MEM_COMMIT); }
CMM_INLINE u64 cmmc_os_reserve(u64 bytes) { return cmmc_os_allocate(0, bytes, MEM_RESERVE); }
CMM_INLINE u64 cmmc_os_commit(u64 start, u64 bytes) { return cmmc_os_allocate(start, bytes, MEM_COMMIT) == start ? 0 : (u64)-ENOMEM; }
CMM_INLINE void cmmc_os_forbid(u64 start, u64 bytes) { VirtualFree((void *)start, bytes, MEM_DECOMMIT); }
CMM_INLINE void cmmc_os_munmap(u64 start, u64 bytes) { (void)bytes, VirtualFree((void *)start, 0, MEM_RELEASE); }

CMM_INLINE void cmmc_os_use_signal_stack(u64 stack, u64 bytes) {
  ULONG spare = (ULONG)bytes;
  (void)stack, SetThreadStackGuarantee(&spare);
}

CMM_INLINE LONG CALLBACK cmmc_os_on_fault(EXCEPTION_POINTERS *exception) {
  EXCEPTION_RECORD *record = exception->ExceptionRecord;
  if (record->ExceptionCode == EXCEPTION_ACCESS_VIOLATION) cmmc_os_reporter(record->ExceptionInformation[1]);
  if (record->ExceptionCode == EXCEPTION_STACK_OVERFLOW) cmmc_os_reporter((u64)&record);
  return EXCEPTION_CONTINUE_SEARCH;
}

CMM_INLINE void cmmc_os_report_faults(u64 reporter) {
  cmmc_os_reporter = (void (*)(u64))reporter;
  SetUnhandledExceptionFilter(cmmc_os_on_fault);
}

CMM_INLINE void CALLBACK cmmc_os_start_fiber(void *function) { ((u64(*)(void))(u64)function)(); }

CMM_INLINE void cmmc_os_run_on_new_stack(u64 function, u64 bytes, u64 guard) {
  void *fiber = CreateFiberEx(0, bytes, 0, cmmc_os_start_fiber, (void *)function);
  (void)guard;
  if (fiber && ConvertThreadToFiber(0)) SwitchToFiber(fiber);
}

#else
#include <signal.h>
#include <sys/mman.h>

#ifdef MAP_NORESERVE
#define CMMC_OS_ZEROS (MAP_PRIVATE | MAP_ANON | MAP_NORESERVE)
#else
#define CMMC_OS_ZEROS (MAP_PRIVATE | MAP_ANON)
#endif

CMM_INLINE u64 cmmc_os_map(u64 bytes) { CMMC_OS_RETURN(mmap(0, bytes, PROT_READ | PROT_WRITE, CMMC_OS_ZEROS, -1, 0)); }
CMM_INLINE u64 cmmc_os_reserve(u64 bytes) { CMMC_OS_RETURN(mmap(0, bytes, PROT_NONE, CMMC_OS_ZEROS, -1, 0)); }
CMM_INLINE u64 cmmc_os_commit(u64 start, u64 bytes) { CMMC_OS_RETURN(mprotect((void *)start, bytes, PROT_READ | PROT_WRITE)); }
CMM_INLINE u64 cmmc_os_forbid(u64 start, u64 bytes) { CMMC_OS_RETURN(mprotect((void *)start, bytes, PROT_NONE)); }
CMM_INLINE u64 cmmc_os_munmap(u64 start, u64 bytes) { CMMC_OS_RETURN(munmap((void *)start, bytes)); }

CMM_INLINE void cmmc_os_use_signal_stack(u64 stack, u64 bytes) {
  stack_t place = {.ss_sp = (void *)stack, .ss_size = bytes, .ss_flags = stack ? 0 : SS_DISABLE};
  sigaltstack(&place, 0);
}

CMM_INLINE void cmmc_os_on_fault(int signal, siginfo_t *info, void *context) {
  (void)signal, (void)context;
  cmmc_os_reporter((u64)info->si_addr);
}

CMM_INLINE void cmmc_os_report_faults(u64 reporter) {
  struct sigaction action;
  memset(&action, 0, sizeof action);
  action.sa_sigaction = cmmc_os_on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  cmmc_os_reporter = (void (*)(u64))reporter;
  sigaction(SIGSEGV, &action, 0);
  sigaction(SIGBUS, &action, 0);
}

/* This returns only if it fails. Staying on one OS thread keeps the C library on its faster paths. */
#ifdef __GLIBC__
#include <ucontext.h>

CMM_INLINE void cmmc_os_run_on_new_stack(u64 function, u64 bytes, u64 guard) {
  static ucontext_t context;
  u64 start = cmmc_os_reserve(guard + bytes);
  if (cmmc_os_commit(start + guard, bytes) != 0 || getcontext(&context) != 0) return;
  context.uc_stack.ss_sp = (void *)(start + guard);
  context.uc_stack.ss_size = bytes;
  makecontext(&context, (void (*)(void))function, 0);
  setcontext(&context);
}
#else
#include <pthread.h>

static sigset_t cmmc_os_first_mask;

CMM_INLINE void *cmmc_os_start_deep(void *function) {
  pthread_sigmask(SIG_SETMASK, &cmmc_os_first_mask, 0);
  return (void *)((u64(*)(void))(u64)function)();
}

CMM_INLINE void cmmc_os_run_on_new_stack(u64 function, u64 bytes, u64 guard) {
  pthread_attr_t attributes;
  pthread_t thread;
  sigset_t all;
  sigfillset(&all);
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  pthread_attr_setguardsize(&attributes, guard);
  pthread_sigmask(SIG_SETMASK, &all, &cmmc_os_first_mask);
  if (pthread_create(&thread, &attributes, cmmc_os_start_deep, (void *)function) == 0) {
    pthread_join(thread, 0);
    pthread_exit(0);
  }
  pthread_sigmask(SIG_SETMASK, &cmmc_os_first_mask, 0);
}
#endif
#endif
