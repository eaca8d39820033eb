#include "textflag.h"
#include "go_asm.h"

// Returns R0 from the latest switchToNative for the record in R19. Until RSP has moved, a signal
// may still bring about a later one, with another return address.
#define RETURN_TO_GO \
	LDP  (record_goState + 0)(R19), (R1, R29); \
	MOVD R1, RSP; \
	LDP  (record_goState + 16)(R19), (R30, g); \
	MOVW R0, left+16(FP); \
	RET

// The registers that C preserves, below the address in R1.
#define EACH_PAIR(INTS, FLOATS) \
	INTS(R19, R20, -16); INTS(R21, R22, -32); INTS(R23, R24, -48); \
	INTS(R25, R26, -64); INTS(R27, g, -80); INTS(R29, R30, -96); \
	FLOATS(F8, F9, -112); FLOATS(F10, F11, -128); FLOATS(F12, F13, -144); FLOATS(F14, F15, -160)
#define STORE(a, b, offset) STP (a, b), offset(R1)
#define STORE_FLOATS(a, b, offset) FSTPD (a, b), offset(R1)
#define LOAD(a, b, offset) LDP offset(R1), (a, b)
#define LOAD_FLOATS(a, b, offset) FLDPD offset(R1), (a, b)

TEXT ·switchToNative(SB), NOSPLIT|NOFRAME, $0-20
	MOVD r+0(FP), R19
	MOVD enter+8(FP), R2
	MOVD RSP, R1
	STP  (R1, R29), (record_goState + 0)(R19)
	STP  (R30, g), (record_goState + 16)(R19)
	CBZ  R2, handler
	SUB  $const_recordOffset, R19, R0
	ADD  $const_borrowedStack, R0, R1
	MOVD R1, RSP
	CALL (R2)
	RETURN_TO_GO

handler:
	MOVD record_handlerSp(R19), R1
	MOVD R1, RSP
	EACH_PAIR(LOAD, LOAD_FLOATS)
	RET

DATA ·handOverPoint(SB)/8, $handOver<>(SB)
GLOBL ·handOverPoint(SB), RODATA, $8

// All signals are blocked, so nothing disturbs the words below the handler's stack pointer.
TEXT handOver<>(SB), NOSPLIT|NOFRAME, $0-20
	MOVD RSP, R1
	EACH_PAIR(STORE, STORE_FLOATS)
	MOVD R0, R19
	MOVD R1, record_handlerSp(R19)
	MOVW $const_leftInterrupted, R0
	RETURN_TO_GO
