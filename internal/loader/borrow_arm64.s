//go:build linux

// See borrow_amd64.s, which this follows.

#include "textflag.h"
#include "go_asm.h"

#define SYS_rt_sigreturn 139

TEXT ·switchToNative(SB), NOSPLIT|NOFRAME, $0-28
	MOVD r+0(FP), R19
	MOVD stub+8(FP), R2
	MOVD stack+16(FP), R3
	MOVD RSP, R1
	STP  (R1, R29), (record_goState + 0)(R19)
	STP  (R30, g), (record_goState + 16)(R19)
	SUB  $const_recordOffset, R19, R0
	ADD  R3, R0, R1
	MOVD R1, RSP
	MRS  TPIDR_EL0, R1
	MOVD ·threadIDOffset(SB), R3
	CBZ  R3, enter
	MOVD goroutineHead_osThread(g), R1
	MOVD (R1)(R3), R1

enter:
	CALL (R2)
	LDP  (record_goState + 16)(R19), (R30, g)
	LDP  (record_goState + 0)(R19), (R1, R29)
	MOVD R1, RSP
	MOVW R0, left+24(FP)
	RET

DATA ·sigreturnPoint(SB)/8, $sigreturn<>(SB)
GLOBL ·sigreturnPoint(SB), RODATA, $8

TEXT sigreturn<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVD R0, RSP

copy:
	CBZ  R3, done
	MOVD.P 8(R2), R4
	MOVD.P R4, 8(R1)
	SUB  $8, R3
	JMP  copy

done:
	MOVD $SYS_rt_sigreturn, R8
	SVC
	UNDEF
