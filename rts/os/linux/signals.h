// Signals, and the contexts that they interrupt.
#pragma once

#define SIGILL  4
#define SIGTRAP 5
#define SIGABRT 6
#define SIGBUS  7
#define SIGFPE  8
#define SIGKILL 9
#define SIGSEGV 11
#define SIGSTOP 19
#define SIGURG  23
#define SIGPROF 27
#define OS_SPARE_SIGNAL 16 // SIGSTKFLT
#define LAST_SIGNAL 64

#define SIG_DFL 0
#define SIG_IGN 1

#define SIG_BLOCK   0
#define SIG_UNBLOCK 1
#define SIG_SETMASK 2

// The C library's sigset_t, of which Linux uses the first word, and its struct sigaction.
#define SIGSET_WORDS    16
#define SIGACTION_WORDS 19
#define Action_handler(action) W_[action]
#define Action_mask(action)    W_[(action) + 8]
#define Action_flags(action)   bits32[(action) + 136]

#define SA_SIGINFO  4
#define SA_RESTORER 0x04000000
#define SA_ONSTACK  0x08000000
#define SA_RESTART  0x10000000
#define OS_NESTING  0x40000000 // SA_NODEFER

// Fields of siginfo_t.
#define SIGINFO_BYTES 128
#define SIGNAL_NUMBER(info)  bits32[info]
#define SIGNAL_CODE(info)    %sx64(bits32[info + 8])
#define SIGNAL_ADDRESS(info) W_[info + 16]
#define SIGNAL_VALUE(info)   W_[info + 24]
#define SIGNAL_IS_FAULT(info)      %gt(SIGNAL_CODE(info), 0) // and was not sent by a process
#define SIGNAL_HAS_VALUE(info)     %lt(SIGNAL_CODE(info), 0)
#define SIGNAL_IS_FROM_TIMER(info) (SIGNAL_CODE(info) == -2)
#define SIGNAL_IS_FOR_THREAD(info) (SIGNAL_CODE(info) == -6)  // as from raise or pthread_kill
#define SIGNAL_IS_INTEGER_DIVISION(info) (SIGNAL_CODE(info) == 1) // of a SIGFPE
#define SIGNAL_IS_FORBIDDEN(info)  (SIGNAL_CODE(info) == 2)   // a SIGSEGV at a page that is mapped
#define SIGNAL_LACKS_ADDRESS(info) (SIGNAL_CODE(info) == 128) // amd64 gives none that no page could have

#if defined(TARGET_amd64)
#define CONTEXT_BASEREG(context)    W_[context + 80]
#define CONTEXT_C_ARGUMENT(context) W_[context + 104]
#define CONTEXT_SP(context)         W_[context + 120]
#define CONTEXT_MACHSP(context)     W_[context + 160]
#define CONTEXT_PC(context)         W_[context + 168]
#define CONTEXT_MASK_PLACE(context) (context + 296)
// On entry to a C function, the C stack pointer is its caller's MachSp, and this its return address.
#define CONTEXT_RETURN(context)     W_[CONTEXT_MACHSP(context)]
#define FORGET_C_RETURN()           W_[MachSp] = 0
#define FOLLOWS_POINTER_CALL(pc)    (bits16[pc - 2] & 0xf8ff == 0xd0ff)
// Whether a SIGSEGV came from fetching an instruction: a bit of the page fault's error code.
#define IS_FETCH(info, context)     (W_[context + 192] & 16 != 0)
#elif defined(TARGET_arm64)
#define CONTEXT_X(context, n)       W_[context + 184 + 8 * n]
#define CONTEXT_BASEREG(context)    CONTEXT_X(context, 19)
#define CONTEXT_C_ARGUMENT(context) CONTEXT_X(context, 0)
#define CONTEXT_SP(context)         CONTEXT_X(context, 20)
#define CONTEXT_MACHSP(context)     W_[context + 432]
#define CONTEXT_PC(context)         W_[context + 440]
#define CONTEXT_MASK_PLACE(context) (context + 40)
#define CONTEXT_RETURN(context)     CONTEXT_X(context, 30)
#define FORGET_C_RETURN()
#define FOLLOWS_POINTER_CALL(pc)    (bits32[pc - 4] & 0xfffffc1f == 0xd63f0000)
#define IS_FETCH(info, context)     (SIGNAL_ADDRESS(info) == CONTEXT_PC(context))
#endif
#define CONTEXT_MASK(context) W_[CONTEXT_MASK_PLACE(context)]

#define OS_BLOCK_SIGNALS(signals) prim %syscall(SYS_rt_sigprocmask, SIG_BLOCK, signals, 0, 8)
#define OS_UNBLOCK_SIGNALS(signals) prim %syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, signals, 0, 8)
#define OS_SIGNAL_THREAD(process, thread, signal) prim %syscall(SYS_tgkill, process, thread, signal)

#define SS_DISABLE 2
#define OS_NO_SIGNAL_STACK W_ 0; W_ SS_DISABLE; W_ 0
#define OS_SET_SIGNAL_STACK(description) prim %syscall(SYS_sigaltstack, description, 0)

#define SI_QUEUE (-1)
#define OS_QUEUE_SIGNAL(process, thread, signal, value, info) \
  SIGNAL_NUMBER(info) = signal;                               \
  bits32[info + 8] = SI_QUEUE;                                \
  SIGNAL_VALUE(info) = value;                                 \
  prim %syscall(SYS_rt_tgsigqueueinfo, process, thread, signal, info)

// Those by which the Go library stops code, which its OS threads therefore never block.
#define OS_STOPPING_SIGNALS \
  ((1 << SIGPROF | 1 << SIGSEGV | 1 << SIGBUS | 1 << SIGFPE | 1 << SIGILL | 1 << SIGTRAP) >> 1)

#ifdef OS_WITH_HANDLERS
static os_use_signal_stack(W_ stack, W_ bytes) {
  W_ fields;
  reserve 3 = fields {
    W_[fields] = stack;
    W_[fields + 8] = 0;
    W_[fields + 16] = bytes;
    OS_SET_SIGNAL_STACK(fields);
  }
  return ();
}

static os_handle_signal(W_ signal, W_ handler, W_ flags) {
  W_ action;
  reserve 4 = action {
    W_[action] = handler;
    W_[action + 8] = SA_SIGINFO | SA_ONSTACK | flags;
    W_[action + 24] = 0;
#ifdef TARGET_amd64
    W_[action + 8] = W_[action + 8] | SA_RESTORER;
    W_[action + 16] = return_from_signal;
#endif
    prim %syscall(SYS_rt_sigaction, signal, action, 0, 8);
  }
  return ();
}

#ifdef TARGET_amd64
static return_from_signal {
  prim %syscall(SYS_rt_sigreturn);
  prim %trap();
}
#endif
#endif

#ifdef OS_WITH_THREADS
// Going through C spares the signals that C needs itself.
static os_change_mask(W_ how, W_ signals) {
  W_ sets, former;
  reserve 2 * SIGSET_WORDS = sets {
#ifdef IN_GO
    signals = signals & ~OS_STOPPING_SIGNALS;
#endif
    W_[sets] = signals;
    foreign "C" pthread_sigmask(how, sets, sets + 8 * SIGSET_WORDS);
    former = W_[sets + 8 * SIGSET_WORDS];
  }
  return (former);
}
#endif
