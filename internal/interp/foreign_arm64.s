//go:build linux

#include "go_asm.h"
#include "textflag.h"

GLOBL ·callCAddress(SB), NOPTR|RODATA, $8
DATA ·callCAddress(SB)/8, $callC<>(SB)
GLOBL ·enterFromCAddress(SB), NOPTR|RODATA, $8
DATA ·enterFromCAddress(SB)/8, $enterFromC<>(SB)
GLOBL ·onSignalAddress(SB), NOPTR|RODATA, $8
DATA ·onSignalAddress(SB)/8, $onSignal<>(SB)

#define SIGBUS 7
#define SIGSEGV 11
#define INFO_ADDRESS 16
#define CONTEXT_R0 184
#define CONTEXT_SP 432
#define CONTEXT_PC 440

TEXT callC<>(SB), NOSPLIT|NOFRAME, $0
	STP.W (R29, R30), -32(RSP)
	MOVD R19, 16(RSP)
	MOVD RSP, R29
	MOVD R0, R19
	MOVD cFrame_stackWords(R19), R9
	MOVD cFrame_stack(R19), R10
	SUB R9<<3, R29, R11
	AND $~15, R11
	MOVD R11, RSP
	CBZ R9, copied
copy:
	MOVD.P 8(R10), R12
	MOVD.P R12, 8(R11)
	SUB $1, R9
	CBNZ R9, copy
copied:
	LDP (cFrame_ints+0)(R19), (R0, R1)
	LDP (cFrame_ints+16)(R19), (R2, R3)
	LDP (cFrame_ints+32)(R19), (R4, R5)
	LDP (cFrame_ints+48)(R19), (R6, R7)
	FLDPD (cFrame_floats+0)(R19), (F0, F1)
	FLDPD (cFrame_floats+16)(R19), (F2, F3)
	FLDPD (cFrame_floats+32)(R19), (F4, F5)
	FLDPD (cFrame_floats+48)(R19), (F6, F7)
	ADD $cFrame_uppers, R19, R10
	VLD1.P 8(R10), V0.D[1]
	VLD1.P 8(R10), V1.D[1]
	VLD1.P 8(R10), V2.D[1]
	VLD1.P 8(R10), V3.D[1]
	VLD1.P 8(R10), V4.D[1]
	VLD1.P 8(R10), V5.D[1]
	VLD1.P 8(R10), V6.D[1]
	VLD1.P 8(R10), V7.D[1]
	MOVD cFrame_resultAddress(R19), R8
	MOVD cFrame_function(R19), R16
	MOVD RSP, R9
	MOVD R9, cFrame_machSp(R19)
	CALL (R16)
	MOVD ZR, cFrame_machSp(R19)
	STP (R0, R1), (cFrame_ints+0)(R19)
	FSTPD (F0, F1), (cFrame_floats+0)(R19)
	FSTPD (F2, F3), (cFrame_floats+16)(R19)
	VMOV V0.D[1], R10
	MOVD R10, (cFrame_uppers+0)(R19)
	MOVD R29, RSP
	MOVD 16(RSP), R19
	LDP.P 32(RSP), (R29, R30)
	RET

// The frame pointer, the link register and a cFrame, rounded up to a multiple of 16.
#define FRAME ((16+cFrame__size+15)&~15)

TEXT enterFromC<>(SB), NOSPLIT|NOFRAME, $0
	MOVD RSP, R10
	STP.W (R29, R30), -FRAME(RSP)
	MOVD RSP, R29
	ADD $16, R29, R9
	MOVD R10, cFrame_stack(R9)
	MOVD R8, cFrame_resultAddress(R9)
	STP (R0, R1), (cFrame_ints+0)(R9)
	STP (R2, R3), (cFrame_ints+16)(R9)
	STP (R4, R5), (cFrame_ints+32)(R9)
	STP (R6, R7), (cFrame_ints+48)(R9)
	FSTPD (F0, F1), (cFrame_floats+0)(R9)
	FSTPD (F2, F3), (cFrame_floats+16)(R9)
	FSTPD (F4, F5), (cFrame_floats+32)(R9)
	FSTPD (F6, F7), (cFrame_floats+48)(R9)
	ADD $cFrame_uppers, R9, R10
	VST1.P V0.D[1], 8(R10)
	VST1.P V1.D[1], 8(R10)
	VST1.P V2.D[1], 8(R10)
	VST1.P V3.D[1], 8(R10)
	VST1.P V4.D[1], 8(R10)
	VST1.P V5.D[1], 8(R10)
	VST1.P V6.D[1], 8(R10)
	VST1.P V7.D[1], 8(R10)
	MOVD R9, R0
	MOVD 16(R16), R1
	MOVD 8(R16), R17
	CALL (R17)
	ADD $16, R29, R9
	LDP (cFrame_ints+0)(R9), (R0, R1)
	FLDPD (cFrame_floats+0)(R9), (F0, F1)
	FLDPD (cFrame_floats+16)(R9), (F2, F3)
	MOVD (cFrame_uppers+0)(R9), R10
	VMOV R10, V0.D[1]
	LDP.P FRAME(RSP), (R29, R30)
	RET

TEXT onSignal<>(SB), NOSPLIT|NOFRAME, $0
	CMPW $SIGSEGV, R0
	BEQ fault
	CMPW $SIGBUS, R0
	BNE forward
fault:
	MOVD $·lastCall(SB), R9
	MOVD (R9), R9
	MOVD cFrame_machSp(R9), R10
	MOVD CONTEXT_SP(R2), R11
	SUB R11, R10
	CMP $const_cStackReach, R10
	BHS forward
	MOVD INFO_ADDRESS(R1), R10
	MOVD R10, cFrame_ints(R9)
	STP (R9, ZR), CONTEXT_R0(R2)
	MOVD $·callbackAddress(SB), R9
	MOVD (R9), R9
	MOVD R9, CONTEXT_PC(R2)
	RET
forward:
	MOVD $·nextHandlers(SB), R9
	MOVWU R0, R10
	MOVD (R9)(R10<<3), R9
	JMP (R9)
