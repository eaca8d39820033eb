//go:build linux

// See cgocall_amd64.s, which this follows. A mode is FPCR, whose default is 0.

#include "textflag.h"
#include "go_asm.h"

#define PUT_MODE_ASIDE(place, done) \
	MRS  FPCR, R9; \
	MOVD R9, place; \
	CBZ  R9, done; \
	MSR  ZR, FPCR

#define TAKE_MODE_BACK(place, done) \
	MOVD place, R9; \
	CBZ  R9, done; \
	MSR  R9, FPCR

DATA ·cgocallPoint(SB)/8, $fromCgocall<>(SB)
GLOBL ·cgocallPoint(SB), RODATA, $8

TEXT fromCgocall<>(SB), NOSPLIT|NOFRAME, $0-0
	MRS  TPIDR_EL0, R1
	MOVD (const_recordOffset + record_enter)(R0), R2
	MOVD (const_recordOffset + record_flags)(R0), R3
	TST  $const_keepOSThread, R3
	BNE  unknownC
	JMP  (R2)

unknownC:
	SUB  $16, RSP
	STP  (R30, R0), (RSP)
	TAKE_MODE_BACK((const_recordOffset + record_floatMode)(R0), enter)

enter:
	CALL (R2)
	LDP  (RSP), (R30, R1)
	PUT_MODE_ASIDE((const_recordOffset + record_floatMode)(R1), leave)

leave:
	ADD  $16, RSP
	RET

DATA ·crossCall(SB)/8, $toGo<>(SB)
GLOBL ·crossCall(SB), RODATA, $8

TEXT toGo<>(SB), NOSPLIT|NOFRAME, $0-0
	SUB  $16, RSP
	MOVD R30, (RSP)
	PUT_MODE_ASIDE(8(RSP), enter)

enter:
	MOVD ·cgoCrossCall(SB), R9
	CALL (R9)
	TAKE_MODE_BACK(8(RSP), leave)

leave:
	MOVD (RSP), R30
	ADD  $16, RSP
	RET
