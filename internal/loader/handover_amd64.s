//go:build linux

#include "textflag.h"
#include "go_asm.h"

#define SYS_rt_sigprocmask 14
#define SYS_exit 60
#define SYS_gettid 186
#define SYS_futex 202
#define SIG_SETMASK 2
#define LAUNCH(field) ·theLaunch+field(SB)

DATA ·onHandoverSignal(SB)/8, $onSignal<>(SB)
GLOBL ·onHandoverSignal(SB), RODATA, $8

TEXT onSignal<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ (TLS), AX
	TESTQ AX, AX
	JNE  ours
	JMP  awaitRelease<>(SB)

ours:
	LEAQ LAUNCH(launch_arrived), DI
	LOCK
	INCL (DI)
	MOVL $const_futexWake, SI
	MOVL $1, DX
	MOVL $SYS_futex, AX
	SYSCALL
	JMP  ·leaveGo(SB)

TEXT awaitRelease<>(SB), NOSPLIT|NOFRAME, $0
again:
	LEAQ LAUNCH(launch_released), DI
	MOVL $const_futexWait, SI
	XORL DX, DX
	XORL R10, R10
	MOVL $SYS_futex, AX
	SYSCALL
	CMPL (DI), $0
	JEQ  again
	RET

TEXT ·leaveGo(SB), NOSPLIT|NOFRAME, $0-0
	MOVL $SYS_gettid, AX
	SYSCALL
	CMPQ AX, LAUNCH(launch_pid)
	JEQ  main
	XORL DI, DI
	MOVL $SYS_exit, AX
	SYSCALL

main:
	CALL awaitRelease<>(SB)
	MOVQ LAUNCH(launch_stack), BX
	LEAQ -16(BX), AX
	ANDQ $-16, AX
	MOVQ AX, SP
	MOVQ BX, (AX)
	MOVL $SIG_SETMASK, DI
	LEAQ LAUNCH(launch_mask), SI
	XORL DX, DX
	MOVL $8, R10
	MOVL $SYS_rt_sigprocmask, AX
	SYSCALL
	MOVQ LAUNCH(launch_main), DI
	MOVQ LAUNCH(launch_argc), SI
	MOVQ LAUNCH(launch_argv), DX
	LEAQ noConstructors<>(SB), CX
	XORL R8, R8
	XORL R9, R9
	MOVQ LAUNCH(launch_startMain), AX
	CALL AX
	UNDEF

// Those of the Go executable have run already.
TEXT noConstructors<>(SB), NOSPLIT|NOFRAME, $0
	RET
