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
#define CONTEXT_DI 104
#define CONTEXT_SI 112
#define CONTEXT_SP 160
#define CONTEXT_PC 168

TEXT callC<>(SB), NOSPLIT|NOFRAME, $0
	SUBQ $24, SP
	MOVQ BP, 0(SP)
	MOVQ BX, 8(SP)
	MOVQ SP, BP
	MOVQ DI, BX
	MOVQ cFrame_stackWords(BX), CX
	LEAQ (CX*8), AX
	SUBQ AX, SP
	ANDQ $~15, SP
	MOVQ cFrame_stack(BX), SI
	MOVQ SP, DI
	REP; MOVSQ
	MOVQ (cFrame_ints+0)(BX), DI
	MOVQ (cFrame_ints+8)(BX), SI
	MOVQ (cFrame_ints+16)(BX), DX
	MOVQ (cFrame_ints+24)(BX), CX
	MOVQ (cFrame_ints+32)(BX), R8
	MOVQ (cFrame_ints+40)(BX), R9
	MOVQ (cFrame_floats+0)(BX), X0
	MOVQ (cFrame_floats+8)(BX), X1
	MOVQ (cFrame_floats+16)(BX), X2
	MOVQ (cFrame_floats+24)(BX), X3
	MOVQ (cFrame_floats+32)(BX), X4
	MOVQ (cFrame_floats+40)(BX), X5
	MOVQ (cFrame_floats+48)(BX), X6
	MOVQ (cFrame_floats+56)(BX), X7
	MOVHPS (cFrame_uppers+0)(BX), X0
	MOVHPS (cFrame_uppers+8)(BX), X1
	MOVHPS (cFrame_uppers+16)(BX), X2
	MOVHPS (cFrame_uppers+24)(BX), X3
	MOVHPS (cFrame_uppers+32)(BX), X4
	MOVHPS (cFrame_uppers+40)(BX), X5
	MOVHPS (cFrame_uppers+48)(BX), X6
	MOVHPS (cFrame_uppers+56)(BX), X7
	MOVL $8, AX // a variadic callee is told how many float registers may be in use
	MOVQ cFrame_function(BX), R11
	MOVQ SP, cFrame_machSp(BX)
	CALL R11
	MOVQ $0, cFrame_machSp(BX)
	MOVQ AX, (cFrame_ints+0)(BX)
	MOVQ DX, (cFrame_ints+8)(BX)
	MOVQ X0, (cFrame_floats+0)(BX)
	MOVQ X1, (cFrame_floats+8)(BX)
	MOVHPS X0, (cFrame_uppers+0)(BX)
	MOVQ BP, SP
	MOVQ 0(SP), BP
	MOVQ 8(SP), BX
	ADDQ $24, SP
	RET

// A cFrame, and what makes the stack a multiple of 16.
#define FRAME (cFrame__size|8)

TEXT enterFromC<>(SB), NOSPLIT|NOFRAME, $0
	LEAQ 8(SP), AX
	SUBQ $FRAME, SP
	MOVQ SP, R11
	MOVQ AX, cFrame_stack(R11)
	MOVQ DI, (cFrame_ints+0)(R11)
	MOVQ SI, (cFrame_ints+8)(R11)
	MOVQ DX, (cFrame_ints+16)(R11)
	MOVQ CX, (cFrame_ints+24)(R11)
	MOVQ R8, (cFrame_ints+32)(R11)
	MOVQ R9, (cFrame_ints+40)(R11)
	MOVQ X0, (cFrame_floats+0)(R11)
	MOVQ X1, (cFrame_floats+8)(R11)
	MOVQ X2, (cFrame_floats+16)(R11)
	MOVQ X3, (cFrame_floats+24)(R11)
	MOVQ X4, (cFrame_floats+32)(R11)
	MOVQ X5, (cFrame_floats+40)(R11)
	MOVQ X6, (cFrame_floats+48)(R11)
	MOVQ X7, (cFrame_floats+56)(R11)
	MOVHPS X0, (cFrame_uppers+0)(R11)
	MOVHPS X1, (cFrame_uppers+8)(R11)
	MOVHPS X2, (cFrame_uppers+16)(R11)
	MOVHPS X3, (cFrame_uppers+24)(R11)
	MOVHPS X4, (cFrame_uppers+32)(R11)
	MOVHPS X5, (cFrame_uppers+40)(R11)
	MOVHPS X6, (cFrame_uppers+48)(R11)
	MOVHPS X7, (cFrame_uppers+56)(R11)
	MOVQ SP, DI
	MOVQ 16(R10), SI
	MOVQ 8(R10), AX
	CALL AX
	MOVQ SP, R11
	MOVQ (cFrame_ints+0)(R11), AX
	MOVQ (cFrame_ints+8)(R11), DX
	MOVQ (cFrame_floats+0)(R11), X0
	MOVQ (cFrame_floats+8)(R11), X1
	MOVHPS (cFrame_uppers+0)(R11), X0
	ADDQ $FRAME, SP
	RET

TEXT onSignal<>(SB), NOSPLIT|NOFRAME, $0
	CMPL DI, $SIGSEGV
	JEQ fault
	CMPL DI, $SIGBUS
	JNE forward
fault:
	MOVQ ·lastCall(SB), AX
	MOVQ cFrame_machSp(AX), CX
	SUBQ CONTEXT_SP(DX), CX
	CMPQ CX, $const_cStackReach
	JAE forward
	MOVQ INFO_ADDRESS(SI), CX
	MOVQ CX, cFrame_ints(AX)
	MOVQ AX, CONTEXT_DI(DX)
	MOVQ $0, CONTEXT_SI(DX)
	ANDQ $~15, CONTEXT_SP(DX)
	SUBQ $8, CONTEXT_SP(DX) // as if called
	MOVQ ·callbackAddress(SB), CX
	MOVQ CX, CONTEXT_PC(DX)
	RET
forward:
	MOVL DI, CX
	LEAQ ·nextHandlers(SB), AX
	MOVQ (AX)(CX*8), AX
	JMP AX
