// What portable.cmm needs besides the rest. It goes through the C library, since LLVM IR cannot return from a signal.
#pragma once

#ifdef OS_WITH_HANDLERS
#define UCONTEXT_BYTES 8192
#define Ucontext_stack(context)       W_[(context) + 16]
#define Ucontext_stack_bytes(context) W_[(context) + 32]

#define OS_RUN_ON_NEW_STACK(function, bytes, guard) foreign "C" run_on_new_stack(function, bytes, guard)

static section "bss" {
  align 16;
  new_context: bits8[UCONTEXT_BYTES];
  fault_action: W_[SIGACTION_WORDS];
  fault_reporter: W_;
}

static foreign "C" run_on_new_stack(W_ function, W_ bytes, W_ guard) {
  (W_ start) = OS_MAP(guard + bytes);
  if (OS_FAILED(start)) { return (); }
  OS_FORBID(start, guard);
  foreign "C" getcontext(new_context);
  Ucontext_stack(new_context) = start + guard;
  Ucontext_stack_bytes(new_context) = bytes;
  foreign "C" makecontext(new_context, function, 0);
  foreign "C" setcontext(new_context);
  return ();
}

static os_report_faults(W_ reporter) {
  W_[fault_reporter] = reporter;
  Action_handler(fault_action) = pass_fault_on;
  Action_flags(fault_action) = SA_SIGINFO | SA_ONSTACK;
  foreign "C" sigaction(SIGSEGV, fault_action, 0);
  foreign "C" sigaction(SIGBUS, fault_action, 0);
  return ();
}

static foreign "C" pass_fault_on(bits32 signal, W_ info, W_ context) {
  foreign "C" (W_[fault_reporter])(SIGNAL_ADDRESS(info));
  return ();
}
#endif
