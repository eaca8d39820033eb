//go:build linux

// The code of the function values that Lookup returns. Go calls it by its register convention:
// R26 is the function. See entry_amd64.s, which this follows.

#include "textflag.h"
#include "funcdata.h"
#include "go_asm.h"

// The assembler has no IC, which is SYS with these fields: op1, CRn, CRm and op2.
#define IC_IVAU (3<<16 | 7<<12 | 5<<8 | 1<<5)

// FRAME is the distance from a goFrame up to the stack pointer on entry.
#define FRAME (goFrame__size + const_frameGap)
#define INT(n) (goFrame_ints + 8*n)(R19)
#define FLOAT(n) (goFrame_floats + 8*n)(R19)
// During a quick call R19 is BaseReg, placed so that the handler finds the goFrame's anchor.
#define BASE (const_recordOffset - goFrame_anchor)
#define ANCHOR(field) (const_recordOffset + field)(R19)
// The word below the caller's stack pointer holds its saved frame pointer.
#define SAVED(n) (const_recordOffset + anchor__size + 8*n)(R19)
#define STACK_GUARD goroutineHead_stackGuard(g)

#define STORE_INTS \
	STP (R0, R1), INT(0); STP (R2, R3), INT(2); \
	STP (R4, R5), INT(4); STP (R6, R7), INT(6); \
	STP (R8, R9), INT(8); STP (R10, R11), INT(10); \
	STP (R12, R13), INT(12); STP (R14, R15), INT(14);

#define STORE_FLOATS \
	FSTPD (F0, F1), FLOAT(0); FSTPD (F2, F3), FLOAT(2); \
	FSTPD (F4, F5), FLOAT(4); FSTPD (F6, F7), FLOAT(6); \
	FSTPD (F8, F9), FLOAT(8); FSTPD (F10, F11), FLOAT(10); \
	FSTPD (F12, F13), FLOAT(12); FSTPD (F14, F15), FLOAT(14);

#define LOAD_REGISTERS \
	LDP INT(0), (R0, R1); LDP INT(2), (R2, R3); \
	LDP INT(4), (R4, R5); LDP INT(6), (R6, R7); \
	LDP INT(8), (R8, R9); LDP INT(10), (R10, R11); \
	LDP INT(12), (R12, R13); LDP INT(14), (R14, R15); \
	FLDPD FLOAT(0), (F0, F1); FLDPD FLOAT(2), (F2, F3); \
	FLDPD FLOAT(4), (F4, F5); FLDPD FLOAT(6), (F6, F7); \
	FLDPD FLOAT(8), (F8, F9); FLDPD FLOAT(10), (F10, F11); \
	FLDPD FLOAT(12), (F12, F13); FLDPD FLOAT(14), (F14, F15)

#define RETURN_RESULTS FIND_FRAME; LOAD_REGISTERS; RET

#define SHUFFLE(n, register) \
	MOVD (function_sources + 8*n)(R26), R16; \
	MOVD (R19)(R16), R16; \
	MOVD (function_argMasks + 8*n)(R26), R17; \
	AND  R16, R17, register

#define RESULT(n, from, to) \
	MOVD (function_resultMasks + 8*n)(R26), R16; \
	AND  R16, from, to

#define BACK_TO_GO \
	MOVD SAVED(0), R29; MOVD SAVED(1), R30; MOVD SAVED(2), g; MOVD SAVED(3), R26; \
	ADD  $(FRAME + BASE), R19, R16; \
	MOVD R16, RSP

// The assembler adds 24 bytes to a frame, and puts the link register at the bottom.
#define FIND_FRAME ADD $(const_frameBytes + 24 - FRAME), RSP, R19

DATA ·entryPoint(SB)/8, $entry<>(SB)
GLOBL ·entryPoint(SB), RODATA, $8

TEXT entry<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVD function_room(R26), R16
	CBZ  R16, slow
	MOVD RSP, R19
	SUB  R16, R19, R16
	MOVD STACK_GUARD, R17
	CMP  R17, R16
	BLS  slow
	MOVD function_module(R26), R16
	MOVWU Module_closed(R16), R16
	CBNZ R16, slow

	SUB  $FRAME, R19
	MOVD function_spill(R26), R20
	MOVD function_target(R26), R21
	MOVBU function_shuffles(R26), R16
	CBNZ R16, shuffle
	MOVD R0, R22; MOVD R1, R23; MOVD R2, R24; MOVD R3, R25

enter:
	SUB  $BASE, R19
	MOVD R29, SAVED(0); MOVD R30, SAVED(1); MOVD g, SAVED(2); MOVD R26, SAVED(3)
	MOVD R4, R26
	MOVD R5, R27
	FMOVD F0, F8; FMOVD F1, F9; FMOVD F2, F10; FMOVD F3, F11; FMOVD F4, F12; FMOVD F5, F13
	MVN  R19, R0
	MOVD R0, ANCHOR(anchor_self)
	MOVD $quickFault<>(SB), R0
	MOVD R0, ANCHOR(anchor_stop)
	MOVD RSP, R0
	SUB  R20, R0
	AND  $-16, R0
	MOVD R0, ANCHOR(anchor_machSp)
	MOVD R0, RSP
	ADD  $(const_recordOffset - 8), R19, R20
	MOVD $quickReturn<>(SB), R0
	MOVD R0, (R20)
	JMP  (R21)

shuffle:
	STORE_INTS
	SHUFFLE(0, R22); SHUFFLE(1, R23); SHUFFLE(2, R24); SHUFFLE(3, R25); SHUFFLE(4, R4); SHUFFLE(5, R5)
	JMP  enter

slow:
	JMP  slowCall<>(SB)

TEXT quickReturn<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVD R26, R4
	MOVD R27, R5
	BACK_TO_GO
	RESULT(0, R22, R0); RESULT(1, R23, R1); RESULT(2, R24, R2)
	RESULT(3, R25, R3); RESULT(4, R4, R4); RESULT(5, R5, R5)
	MOVD ZR, R6
	MOVD ZR, R7
	FMOVD F8, F0; FMOVD F9, F1; FMOVD F10, F2; FMOVD F11, F3; FMOVD F12, F4; FMOVD F13, F5
	MOVBU function_boolResult(R26), R16
	CBNZ R16, bool
	RET

bool:
	CMP  $0, R0
	CSET NE, R0
	RET

TEXT quickFault<>(SB), NOSPLIT|NOFRAME, $0-0
	BACK_TO_GO
	JMP  reportFault<>(SB)

TEXT reportFault<>(SB), NOSPLIT, $const_frameBytes-0
	NO_LOCAL_POINTERS
	FIND_FRAME
	STP  (R26, R19), 8(RSP)
	CALL ·dispatchFault(SB)
	RETURN_RESULTS

TEXT slowCall<>(SB), NOSPLIT, $const_frameBytes-0
	NO_LOCAL_POINTERS
	FIND_FRAME
	STORE_INTS
	STORE_FLOATS
	STP  (R26, R19), 8(RSP)
	STP  (ZR, ZR), 24(RSP); STP (ZR, ZR), 40(RSP); STP (ZR, ZR), 56(RSP)
	STP  (ZR, ZR), 72(RSP); STP (ZR, ZR), 88(RSP); STP (ZR, ZR), 104(RSP)
	MOVD function_pointerCount(R26), R0
	ADD  $function_pointers, R26, R1
	ADD  $24, RSP, R2

next:
	CBZ  R0, call
	MOVD.P 8(R1), R3
	MOVD (R19)(R3), R3
	MOVD.P R3, 8(R2)
	SUB  $1, R0
	JMP  next

call:
	CALL ·dispatchPointers(SB)
	RETURN_RESULTS

// The frame holds maxGoStack bytes of arguments, and room for the callee to spill the rest.
TEXT ·callClosure(SB), 0, $776-64
	NO_LOCAL_POINTERS
	MOVD frame+8(FP), R19
	MOVD stackBytes+16(FP), R0
	ADD  $const_stackArgsAt, R19, R1
	ADD  $8, RSP, R2
	JMP  test

copy:
	MOVD.P 8(R1), R3
	MOVD.P R3, 8(R2)
	SUB  $8, R0

test:
	CMP  $0, R0
	BGT  copy
	LOAD_REGISTERS
	MOVD closure+0(FP), R26
	MOVD (R26), R16
	CALL (R16)
	MOVD frame+8(FP), R19
	STORE_INTS
	STORE_FLOATS
	MOVD mask+32(FP), R0
	MOVD pointers+40(FP), R1
	ADD  $goFrame_ints, R19, R2

keep:
	CBZ  R0, error
	MOVD.P 8(R2), R3
	TBZ  $0, R0, skip
	MOVD R3, (R1)

skip:
	ADD  $8, R1
	LSR  $1, R0
	JMP  keep

error:
	MOVD errorAt+24(FP), R2
	MOVD ZR, R0
	MOVD ZR, R1
	TBNZ $63, R2, done
	ADD  R19, R2
	LDP  (R2), (R0, R1)

done:
	MOVD R0, ret_itable+48(FP)
	MOVD R1, ret_data+56(FP)
	RET

TEXT ·readGoroutine(SB), NOSPLIT, $0-16
	MOVD head+0(FP), R0
	LDP  (g), (R1, R2)
	STP  (R1, R2), goroutineHead_stackLow(R0)
	MOVD STACK_GUARD, R1
	MOVD R1, goroutineHead_stackGuard(R0)
	MOVD goroutineHead_osThread(g), R1
	MOVD R1, goroutineHead_osThread(R0)
	MOVD RSP, R1
	MOVD R1, sp+8(FP)
	RET

// flushCode cleans the data cache and invalidates the instruction cache, by the line sizes that
// CTR_EL0 gives.
TEXT ·flushCode(SB), NOSPLIT, $0-16
	MOVD start+0(FP), R0
	MOVD size+8(FP), R1
	ADD  R0, R1
	MRS  CTR_EL0, R2
	MOVD $4, R5
	UBFX $16, R2, $4, R3
	LSL  R3, R5, R3
	MOVD R0, R4

clean:
	CMP  R1, R4
	BHS  cleaned
	DC   CVAU, R4
	ADD  R3, R4
	JMP  clean

cleaned:
	DSB  $11 // ISH
	AND  $15, R2, R3
	LSL  R3, R5, R3

invalidate:
	CMP  R1, R0
	BHS  done
	SYS  $IC_IVAU, R0
	ADD  R3, R0
	JMP  invalidate

done:
	DSB  $11
	ISB  $15
	RET
