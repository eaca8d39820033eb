//go:build linux

#include "textflag.h"
#include "go_asm.h"

#define SYS_rt_sigreturn 15

// A call that was paused comes back to the first switchToNative's return address, and with its BX.
// Those are the same each time, and the record has the latest state of Go.
TEXT ·switchToNative(SB), NOSPLIT|NOFRAME, $0-28
	MOVQ r+0(FP), BX
	MOVQ stub+8(FP), AX
	MOVQ stack+16(FP), CX
	MOVQ SP, (record_goState + 0)(BX)
	MOVQ BP, (record_goState + 8)(BX)
	LEAQ -const_recordOffset(BX), DI
	LEAQ (DI)(CX*1), SP
	MOVQ 0(FS), SI // the thread pointer
	MOVQ ·threadIDOffset(SB), CX
	TESTQ CX, CX
	JEQ  enter
	MOVQ (TLS), SI
	MOVQ goroutineHead_osThread(SI), SI
	MOVQ (SI)(CX*1), SI

enter:
	CALL AX
	MOVQ (record_goState + 0)(BX), SP
	MOVQ (record_goState + 8)(BX), BP
	MOVL AX, left+24(FP)
	RET

DATA ·sigreturnPoint(SB)/8, $sigreturn<>(SB)
GLOBL ·sigreturnPoint(SB), RODATA, $8

TEXT sigreturn<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ DI, SP
	MOVQ SI, DI
	MOVQ DX, SI
	REP; MOVSB
	MOVL $SYS_rt_sigreturn, AX
	SYSCALL
	INT  $3
