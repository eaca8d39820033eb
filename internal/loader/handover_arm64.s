//go:build linux

#include "textflag.h"
#include "go_asm.h"

#define SYS_exit 93
#define SYS_futex 98
#define SYS_rt_sigprocmask 135
#define SYS_gettid 178
#define SIG_SETMASK 2
#define LAUNCH(field) ·theLaunch+field(SB)

DATA ·onHandoverSignal(SB)/8, $onSignal<>(SB)
GLOBL ·onHandoverSignal(SB), RODATA, $8

// The return from a signal restores every register.
TEXT onSignal<>(SB), NOSPLIT|NOFRAME, $0
	MOVD R30, R19
	BL   runtime·load_g(SB)
	MOVD R19, R30
	CBNZ g, ours
	B    awaitRelease<>(SB)

ours:
	MOVD $LAUNCH(launch_arrived), R0

count:
	LDAXRW (R0), R1
	ADDW   $1, R1
	STLXRW R1, (R0), R2
	CBNZW  R2, count
	MOVD   $const_futexWake, R1
	MOVD   $1, R2
	MOVD   $SYS_futex, R8
	SVC
	B      ·leaveGo(SB)

TEXT awaitRelease<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $LAUNCH(launch_released), R9

again:
	MOVD  R9, R0
	MOVD  $const_futexWait, R1
	MOVD  ZR, R2
	MOVD  ZR, R3
	MOVD  $SYS_futex, R8
	SVC
	LDARW (R9), R0
	CBZW  R0, again
	RET

TEXT ·leaveGo(SB), NOSPLIT|NOFRAME, $0-0
	MOVD $SYS_gettid, R8
	SVC
	MOVD LAUNCH(launch_pid), R1
	CMP  R0, R1
	BEQ  main
	MOVD ZR, R0
	MOVD $SYS_exit, R8
	SVC

main:
	BL   awaitRelease<>(SB)
	MOVD LAUNCH(launch_stack), R6
	AND  $~15, R6, R0
	MOVD R0, RSP
	MOVD $SIG_SETMASK, R0
	MOVD $LAUNCH(launch_mask), R1
	MOVD ZR, R2
	MOVD $8, R3
	MOVD $SYS_rt_sigprocmask, R8
	SVC
	MOVD LAUNCH(launch_main), R0
	MOVD LAUNCH(launch_argc), R1
	MOVD LAUNCH(launch_argv), R2
	MOVD $noConstructors<>(SB), R3
	MOVD ZR, R4
	MOVD ZR, R5
	MOVD LAUNCH(launch_startMain), R7
	CALL (R7)
	UNDEF

// Those of the Go executable have run already.
TEXT noConstructors<>(SB), NOSPLIT|NOFRAME, $0
	RET
