#include "textflag.h"

// func hasLZCNT() bool
TEXT ·hasLZCNT(SB), NOSPLIT, $0-1
	MOVL $0x80000001, AX // every x86-64 has this leaf
	CPUID
	BTL  $5, CX
	SETCS ret+0(FP)
	RET
