//go:build linux

// The ways between Go and a call that has entered by cgocall. C may change the floating-point mode, which
// Go's code assumes to be the default. So the mode is put aside whenever Go runs.

#include "textflag.h"
#include "go_asm.h"

// A mode is the control bits of MXCSR, under the x87 control word, less the default of both.
#define DEFAULT_MODE 0x037f00001f80
#define MODE_BITS    0xffff0000ffc0

#define LOAD_UNITS(scratch) \
	MOVQ scratch, 8(SP); \
	LDMXCSR 8(SP); \
	FLDCW 12(SP)

// These use the word at 8(SP), R10 and R11.
#define PUT_MODE_ASIDE(place, done) \
	STMXCSR 8(SP); \
	FSTCW 12(SP); \
	MOVL 8(SP), R10; \
	MOVWLZX 12(SP), R11; \
	SHLQ $32, R11; \
	ORQ  R11, R10; \
	MOVQ $MODE_BITS, R11; \
	ANDQ R11, R10; \
	MOVQ $DEFAULT_MODE, R11; \
	XORQ R11, R10; \
	MOVQ R10, place; \
	JEQ  done; \
	LOAD_UNITS(R11)

#define TAKE_MODE_BACK(place, done) \
	MOVQ place, R10; \
	TESTQ R10, R10; \
	JEQ  done; \
	MOVQ $DEFAULT_MODE, R11; \
	XORQ R11, R10; \
	LOAD_UNITS(R10)

#define RECORD(field) (const_recordOffset + field)(DI)

DATA ·cgocallPoint(SB)/8, $fromCgocall<>(SB)
GLOBL ·cgocallPoint(SB), RODATA, $8

TEXT fromCgocall<>(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ 0(FS), SI // the thread pointer
	MOVQ RECORD(record_enter), AX
	TESTQ $const_keepOSThread, RECORD(record_flags)
	JNE  unknownC
	JMP  AX

unknownC:
	ADJSP $24
	MOVQ DI, 0(SP)
	TAKE_MODE_BACK(RECORD(record_floatMode), enter)

enter:
	CALL AX
	MOVQ 0(SP), DI
	PUT_MODE_ASIDE(RECORD(record_floatMode), leave)

leave:
	ADJSP $-24
	RET

DATA ·crossCall(SB)/8, $toGo<>(SB)
GLOBL ·crossCall(SB), RODATA, $8

TEXT toGo<>(SB), NOSPLIT|NOFRAME, $0-0
	ADJSP $24
	PUT_MODE_ASIDE(0(SP), enter)

enter:
	MOVQ ·cgoCrossCall(SB), AX
	CALL AX
	TAKE_MODE_BACK(0(SP), leave)

leave:
	ADJSP $-24
	RET
