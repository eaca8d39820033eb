#include "textflag.h"
#include "go_asm.h"

// Returns AX from the latest switchToNative for the record in BX.
#define RETURN_TO_GO \
	MOVQ (record_goState + 0)(BX), SP; \
	MOVQ (record_goState + 8)(BX), BP; \
	MOVL AX, left+16(FP); \
	RET

TEXT ·switchToNative(SB), NOSPLIT|NOFRAME, $0-20
	MOVQ r+0(FP), BX
	MOVQ enter+8(FP), AX
	MOVQ SP, (record_goState + 0)(BX)
	MOVQ BP, (record_goState + 8)(BX)
	TESTQ AX, AX
	JEQ  handler
	LEAQ -const_recordOffset(BX), DI
	LEAQ const_borrowedStack(DI), SP
	CALL AX
	RETURN_TO_GO

handler:
	MOVQ record_handlerSp(BX), SP
	MOVQ -8(SP), BX; MOVQ -16(SP), BP; MOVQ -24(SP), R12
	MOVQ -32(SP), R13; MOVQ -40(SP), R14; MOVQ -48(SP), R15
	RET

DATA ·handOverPoint(SB)/8, $handOver<>(SB)
GLOBL ·handOverPoint(SB), RODATA, $8

// All signals are blocked, so nothing disturbs the words below the handler's stack pointer.
TEXT handOver<>(SB), NOSPLIT|NOFRAME, $0-20
	MOVQ BX, -8(SP); MOVQ BP, -16(SP); MOVQ R12, -24(SP)
	MOVQ R13, -32(SP); MOVQ R14, -40(SP); MOVQ R15, -48(SP)
	MOVQ DI, BX
	MOVQ SP, record_handlerSp(BX)
	MOVL $const_leftInterrupted, AX
	RETURN_TO_GO
