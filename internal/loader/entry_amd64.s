//go:build linux

// The code of the function values that Lookup returns. Go calls it by its register convention:
// DX is the function, R14 the goroutine, and X15 zero.

#include "textflag.h"
#include "funcdata.h"
#include "go_asm.h"

// FRAME is the distance from a goFrame up to the stack pointer on entry.
#define FRAME (goFrame__size + const_frameGap)
#define INT(n) (goFrame_ints + 8*n)(R13)
#define FLOAT(n) (goFrame_floats + 8*n)(R13)
// During a quick call R13 is BaseReg, placed so that the handler finds the goFrame's anchor.
#define BASE (goFrame_anchor - const_recordOffset)
#define ANCHOR(field) (const_recordOffset + field)(R13)
#define SAVED(n) (const_recordOffset + anchor__size + 8*n)(R13)
#define STACK_GUARD goroutineHead_stackGuard(R14)
// A copy of the function's field, in the gap above the goFrame.
#define HAS_FLOATS goFrame__size(R13)

#define EACH_INT(MOVE) \
	MOVE(MOVQ, AX, INT(0)); MOVE(MOVQ, BX, INT(1)); MOVE(MOVQ, CX, INT(2)); \
	MOVE(MOVQ, DI, INT(3)); MOVE(MOVQ, SI, INT(4)); MOVE(MOVQ, R8, INT(5)); \
	MOVE(MOVQ, R9, INT(6)); MOVE(MOVQ, R10, INT(7)); MOVE(MOVQ, R11, INT(8));

#define EACH_FLOAT(MOVE) \
	MOVE(MOVSD, X0, FLOAT(0)); MOVE(MOVSD, X1, FLOAT(1)); MOVE(MOVSD, X2, FLOAT(2)); \
	MOVE(MOVSD, X3, FLOAT(3)); MOVE(MOVSD, X4, FLOAT(4)); MOVE(MOVSD, X5, FLOAT(5)); \
	MOVE(MOVSD, X6, FLOAT(6)); MOVE(MOVSD, X7, FLOAT(7)); MOVE(MOVSD, X8, FLOAT(8)); \
	MOVE(MOVSD, X9, FLOAT(9)); MOVE(MOVSD, X10, FLOAT(10)); MOVE(MOVSD, X11, FLOAT(11)); \
	MOVE(MOVSD, X12, FLOAT(12)); MOVE(MOVSD, X13, FLOAT(13)); MOVE(MOVSD, X14, FLOAT(14));

#define STORE(op, register, memory) op register, memory
#define LOAD(op, register, memory) op memory, register

#define SHUFFLE(n, register) \
	MOVQ (function_sources + 8*n)(DX), register; \
	MOVQ (R13)(register*1), register; \
	ANDQ (function_argMasks + 8*n)(DX), register

#define BACK_TO_GO \
	MOVQ SAVED(0), BP; MOVQ SAVED(1), R14; MOVQ SAVED(2), DX; \
	LEAQ (FRAME - BASE)(R13), SP; \
	XORPS X15, X15

#define RETURN_RESULTS \
	LEAQ (const_frameBytes + 8 - FRAME)(SP), R13; \
	EACH_INT(LOAD); \
	CMPB HAS_FLOATS, $0; \
	JNE  2(PC); \
	RET; \
	EACH_FLOAT(LOAD); \
	RET

DATA ·entryPoint(SB)/8, $entry<>(SB)
GLOBL ·entryPoint(SB), RODATA, $8

// entry makes a quick call if it can. That runs below the stack pointer, where nothing else writes:
// signals have their own stack, and Go preempts neither assembly nor generated code.
TEXT entry<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ function_room(DX), R13
	TESTQ R13, R13
	JEQ  slow
	MOVQ SP, R12
	SUBQ R13, R12
	CMPQ R12, STACK_GUARD
	JLS  slow
	MOVQ function_module(DX), R12
	CMPL Module_closed(R12), $0
	JNE  slow

	LEAQ -FRAME(SP), R13
	MOVQ R14, R15
	CMPB function_shuffles(DX), $0
	JNE  shuffle
	MOVQ R8, R9
	MOVQ SI, R8
	MOVQ CX, SI
	MOVQ BX, R14
	MOVQ AX, BX

enter:
	MOVAPS X5, X6; MOVAPS X4, X5; MOVAPS X3, X4; MOVAPS X2, X3; MOVAPS X1, X2; MOVAPS X0, X1
	ADDQ $BASE, R13
	MOVQ BP, SAVED(0); MOVQ R15, SAVED(1); MOVQ DX, SAVED(2)
	MOVQ R13, AX
	NOTQ AX
	MOVQ AX, ANCHOR(anchor_self)
	LEAQ quickFault<>(SB), AX
	MOVQ AX, ANCHOR(anchor_stop)
	LEAQ ANCHOR(-8), BP
	LEAQ quickReturn<>(SB), AX
	MOVQ AX, (BP)
	MOVQ SP, AX
	SUBQ function_spill(DX), AX
	ANDQ $-16, AX
	MOVQ AX, ANCHOR(anchor_machSp)
	MOVQ AX, SP
	MOVQ function_target(DX), AX
	JMP  AX

shuffle:
	EACH_INT(STORE)
	SHUFFLE(0, BX); SHUFFLE(1, R14); SHUFFLE(2, SI); SHUFFLE(3, DI); SHUFFLE(4, R8); SHUFFLE(5, R9)
	JMP  enter

slow:
	JMP  slowCall<>(SB)

TEXT quickReturn<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ BX, AX
	MOVQ R14, BX
	BACK_TO_GO
	MOVQ SI, CX
	MOVQ R8, SI
	MOVQ R9, R8
	ANDQ (function_resultMasks + 0)(DX), AX
	ANDQ (function_resultMasks + 8)(DX), BX
	ANDQ (function_resultMasks + 16)(DX), CX
	ANDQ (function_resultMasks + 24)(DX), DI
	ANDQ (function_resultMasks + 32)(DX), SI
	ANDQ (function_resultMasks + 40)(DX), R8
	XORL R9, R9
	XORL R10, R10
	MOVAPS X1, X0; MOVAPS X2, X1; MOVAPS X3, X2; MOVAPS X4, X3; MOVAPS X5, X4; MOVAPS X6, X5
	CMPB function_boolResult(DX), $0
	JNE  bool
	RET

bool:
	TESTQ AX, AX
	SETNE AX
	RET

TEXT quickFault<>(SB), NOSPLIT|NOFRAME, $0-0
	BACK_TO_GO
	JMP  reportFault<>(SB)

TEXT reportFault<>(SB), NOSPLIT, $const_frameBytes-0
	NO_LOCAL_POINTERS
	MOVQ DX, 0(SP)
	LEAQ (const_frameBytes + 8 - FRAME)(SP), R13
	MOVQ R13, 8(SP)
	MOVB $1, HAS_FLOATS
	CALL ·dispatchFault(SB)
	RETURN_RESULTS

TEXT slowCall<>(SB), NOSPLIT, $const_frameBytes-0
	NO_LOCAL_POINTERS
	LEAQ (const_frameBytes + 8 - FRAME)(SP), R13
	EACH_INT(STORE)
	MOVB function_hasFloats(DX), AX
	MOVB AX, HAS_FLOATS
	TESTB AX, AX
	JEQ  arguments
	EACH_FLOAT(STORE)

arguments:
	MOVQ DX, 0(SP)
	MOVQ R13, 8(SP)
	MOVQ function_pointerCount(DX), CX
	TESTQ CX, CX
	JNE  pointers
	CALL ·dispatch(SB)
	RETURN_RESULTS

pointers:
	MOVUPS X15, 16(SP); MOVUPS X15, 32(SP); MOVUPS X15, 48(SP)
	MOVUPS X15, 64(SP); MOVUPS X15, 80(SP); MOVUPS X15, 96(SP)

next:
	MOVQ (function_pointers - 8)(DX)(CX*8), AX
	MOVQ (R13)(AX*1), AX
	MOVQ AX, 8(SP)(CX*8)
	DECQ CX
	JNE  next
	CALL ·dispatchPointers(SB)
	RETURN_RESULTS

// The frame holds maxGoStack bytes of arguments, and room for the callee to spill the rest.
TEXT ·callClosure(SB), 0, $776-64
	NO_LOCAL_POINTERS
	MOVQ frame+8(FP), R13
	MOVQ stackBytes+16(FP), CX
	XORL BX, BX
	JMP  test

copy:
	MOVQ const_stackArgsAt(R13)(BX*1), AX
	MOVQ AX, (SP)(BX*1)
	ADDQ $8, BX

test:
	CMPQ BX, CX
	JLT  copy
	EACH_INT(LOAD)
	EACH_FLOAT(LOAD)
	XORPS X15, X15
	MOVQ closure+0(FP), DX
	MOVQ (DX), R12
	CALL R12
	MOVQ frame+8(FP), R13
	EACH_INT(STORE)
	EACH_FLOAT(STORE)
	MOVQ mask+32(FP), AX
	MOVQ pointers+40(FP), DI

keep:
	BSFQ AX, CX
	JEQ  error
	BTRQ CX, AX
	MOVQ goFrame_ints(R13)(CX*8), BX
	MOVQ BX, (DI)(CX*8)
	JMP  keep

error:
	MOVQ errorAt+24(FP), AX
	XORL BX, BX
	XORL CX, CX
	TESTQ AX, AX
	JLT  done
	MOVQ (R13)(AX*1), BX
	MOVQ 8(R13)(AX*1), CX

done:
	MOVQ BX, ret_itable+48(FP)
	MOVQ CX, ret_data+56(FP)
	RET

TEXT ·readGoroutine(SB), NOSPLIT, $0-16
	MOVQ head+0(FP), AX
	MOVUPS (R14), X0
	MOVUPS X0, goroutineHead_stackLow(AX)
	MOVQ STACK_GUARD, BX
	MOVQ BX, goroutineHead_stackGuard(AX)
	MOVQ goroutineHead_osThread(R14), BX
	MOVQ BX, goroutineHead_osThread(AX)
	MOVQ SP, sp+8(FP)
	RET
