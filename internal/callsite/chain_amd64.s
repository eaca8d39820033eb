#include "textflag.h"

#define LINK(n) TESTQ AX, AX; JEQ done; MOVQ 8(AX), CX; MOVQ CX, (8*n)(DI); MOVQ (AX), AX

TEXT ·readChain(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ c+0(FP), DI
	MOVQ BP, AX
	LINK(0); LINK(1); LINK(2); LINK(3)

done:
	RET
