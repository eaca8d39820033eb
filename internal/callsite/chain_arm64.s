#include "textflag.h"

#define LINK(n) CBZ R0, done; LDP (R0), (R0, R2); MOVD R2, (8*n)(R1)

TEXT ·readChain(SB), NOSPLIT|NOFRAME, $0-8
	MOVD c+0(FP), R1
	MOVD R29, R0
	LINK(0); LINK(1); LINK(2); LINK(3)

done:
	RET
